//! The bytes of an RDB file, and the lengths and strings that all else in it is made of.

use std::io::{self, Read};

use crc_fast::{CrcAlgorithm, Digest};

use super::lzf;
use crate::model::{Bytes, Error, ErrorKind, Result};

/// The buffer starts small, as looking up one key needs little of the file.
const FIRST_BUFFER: usize = 4 << 10;
/// Small enough to stay in the processor's cache between the read, the checksum and the parser.
const FULL_BUFFER: usize = 128 << 10;
/// Twice the largest string that Redis takes by default.
const LONGEST_STRING: u64 = 1 << 30;

pub struct Input {
    source: Box<dyn Read + Send>,
    name: String,
    buffer: Vec<u8>,
    /// The unread part of `buffer`.
    start: usize,
    end: usize,
    /// The offset in the file at which `buffer` starts.
    base: u64,
    /// How much of `buffer` has gone into `checksum` and `copy`.
    summed: usize,
    checksum: Digest,
    copy: Option<Bytes>,
}

/// How a string is stored. The bytes follow.
#[derive(Clone, Copy)]
pub enum Stored {
    Plain(u64),
    Integer(i64),
    Compressed { stored: u64, length: u64 },
}

impl Input {
    /// `source` starts at `offset` of the file that errors call `name`.
    pub fn new(source: Box<dyn Read + Send>, name: &str, offset: u64) -> Self {
        Self {
            source,
            name: name.into(),
            buffer: Vec::new(),
            start: 0,
            end: 0,
            base: offset,
            summed: 0,
            checksum: Digest::new(CrcAlgorithm::Crc64Redis),
            copy: None,
        }
    }

    pub fn offset(&self) -> u64 {
        self.base + self.start as u64
    }

    #[cold]
    pub fn fault(&self, why: impl std::fmt::Display) -> Error {
        self.fault_at(self.offset(), why)
    }

    #[cold]
    pub fn fault_at(&self, offset: u64, why: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::Local, format!("{}, offset {offset}: {why}", self.name))
    }

    #[cold]
    pub fn damaged(&self, what: &str) -> Error {
        self.fault(format_args!("the dump is damaged: {what}"))
    }

    /// The checksum of all that has been read.
    pub fn checksum(&mut self) -> u64 {
        self.sum();
        self.checksum.finalize()
    }

    /// Appends to `copy` the bytes that `read` consumes.
    pub fn copying<T>(
        &mut self,
        copy: &mut Bytes,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.sum();
        self.copy = Some(std::mem::take(copy));
        let result = read(self);
        self.sum();
        *copy = self.copy.take().unwrap_or_default();
        result
    }

    /// What is left of the file, or at least `most` bytes of it.
    pub fn rest(&mut self, most: usize) -> Result<&[u8]> {
        while self.end - self.start < most && self.read_more()? {}
        Ok(&self.buffer[self.start..self.end])
    }

    #[inline]
    pub fn peek(&mut self) -> Result<u8> {
        self.require(1)?;
        Ok(self.buffer[self.start])
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Result<u8> {
        self.array().map(|[byte]| byte)
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.take(N)?);
        Ok(array)
    }

    #[inline(always)]
    pub fn take(&mut self, count: usize) -> Result<&[u8]> {
        self.require(count)?;
        self.start += count;
        Ok(&self.buffer[self.start - count..self.start])
    }

    /// Hands over the next `count` bytes as they arrive.
    #[inline(always)]
    fn pieces(&mut self, mut count: u64, mut take: impl FnMut(&[u8])) -> Result<()> {
        while count > (self.end - self.start) as u64 {
            count -= (self.end - self.start) as u64;
            take(&self.buffer[self.start..self.end]);
            self.start = self.end;
            self.require(1)?;
        }
        self.take(count as usize).map(take)
    }

    #[inline]
    pub fn skip(&mut self, count: u64) -> Result<()> {
        self.pieces(count, |_| {})
    }

    /// A Unix time in milliseconds.
    #[inline(always)]
    pub fn millis(&mut self) -> Result<i64> {
        self.array().map(i64::from_le_bytes)
    }

    #[inline]
    pub fn length(&mut self) -> Result<u64> {
        let first = self.byte()?;
        self.length_from(first)
    }

    pub fn skip_lengths(&mut self, count: usize) -> Result<()> {
        (0..count).try_for_each(|_| self.length().map(drop))
    }

    #[inline(always)]
    fn length_from(&mut self, first: u8) -> Result<u64> {
        Ok(match first {
            0x00..0x40 => first.into(),
            0x40..0x80 => u16::from_be_bytes([first & 0x3f, self.byte()?]).into(),
            0x80 => u32::from_be_bytes(self.array()?).into(),
            0x81 => u64::from_be_bytes(self.array()?),
            _ => return Err(self.damaged("a length has an unknown encoding")),
        })
    }

    #[inline(always)]
    pub fn stored(&mut self) -> Result<Stored> {
        Ok(match self.byte()? {
            0xc0 => Stored::Integer(i8::from_le_bytes(self.array()?).into()),
            0xc1 => Stored::Integer(i16::from_le_bytes(self.array()?).into()),
            0xc2 => Stored::Integer(i32::from_le_bytes(self.array()?).into()),
            0xc3 => Stored::Compressed { stored: self.length()?, length: self.length()? },
            first => Stored::Plain(self.length_from(first)?),
        })
    }

    /// Passes over a string without decompressing it, and returns its length.
    #[inline]
    pub fn skip_string(&mut self) -> Result<u64> {
        let stored = self.stored()?;
        self.skip_stored(stored)
    }

    #[inline(always)]
    pub fn skip_stored(&mut self, stored: Stored) -> Result<u64> {
        match stored {
            Stored::Integer(number) => Ok(itoa::Buffer::new().format(number).len() as u64),
            Stored::Plain(length) => self.skip(length).map(|()| length),
            Stored::Compressed { stored, length } if lzf::can_expand(stored, length) => {
                self.skip(stored).map(|()| length)
            }
            Stored::Compressed { .. } => Err(self.damaged(lzf::INVALID)),
        }
    }

    #[inline]
    pub fn string(&mut self) -> Result<Bytes> {
        let mut string = Bytes::new();
        self.string_into(&mut string).map(|()| string)
    }

    /// Replaces what `out` holds. It grows only by bytes that have arrived.
    #[inline(always)]
    pub fn string_into(&mut self, out: &mut Bytes) -> Result<()> {
        out.clear();
        match self.stored()? {
            Stored::Integer(number) => out.extend(itoa::Buffer::new().format(number).as_bytes()),
            Stored::Plain(length) | Stored::Compressed { length, .. }
                if length > LONGEST_STRING =>
            {
                return Err(self.fault("a string is longer than 1 GiB, the limit"));
            }
            Stored::Plain(length) => self.pieces(length, |piece| out.extend_from_slice(piece))?,
            Stored::Compressed { stored, length } => {
                if stored > length.saturating_mul(2)
                    || lzf::decompress(self.take(stored as usize)?, length as usize, out).is_none()
                {
                    return Err(self.damaged(lzf::INVALID));
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn require(&mut self, count: usize) -> Result<()> {
        if self.end - self.start < count { self.fill(count) } else { Ok(()) }
    }

    #[cold]
    fn fill(&mut self, count: usize) -> Result<()> {
        if self.rest(count)?.len() < count { Err(self.truncated()) } else { Ok(()) }
    }

    fn truncated(&self) -> Error {
        self.fault_at(self.base + self.end as u64, "the dump is truncated")
    }

    /// Whether there was more.
    fn read_more(&mut self) -> Result<bool> {
        self.sum();
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
        }
        self.base += self.start as u64;
        (self.start, self.summed, self.end) = (0, 0, self.end - self.start);
        if self.end == self.buffer.len() || self.buffer.len() < FULL_BUFFER {
            self.buffer.resize((self.buffer.len() * 2).max(FIRST_BUFFER), 0);
        }
        loop {
            match self.source.read(&mut self.buffer[self.end..]) {
                Ok(count) => {
                    self.end += count;
                    return Ok(count > 0);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    return Err(self.truncated());
                }
                Err(error) => {
                    let place = format!("{}, offset {}", self.name, self.base + self.end as u64);
                    return Err(Error::read_failed(place, &error));
                }
            }
        }
    }

    fn sum(&mut self) {
        let read = &self.buffer[self.summed..self.start];
        self.checksum.update(read);
        if let Some(copy) = &mut self.copy {
            copy.extend_from_slice(read);
        }
        self.summed = self.start;
    }
}
