//! A cursor over untrusted bytes: reading past the end is a fault, never a panic.

use std::str::FromStr;

use super::error::{Fault, Result};

#[derive(Default)]
pub struct ByteCursor<'a> {
    rest: &'a [u8],
    size: usize,
}

impl<'a> ByteCursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, size: bytes.len() }
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// What has been read since `rest` returned `start`.
    pub fn since(&self, start: &'a [u8]) -> &'a [u8] {
        &start[..start.len() - self.rest.len()]
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest.first().copied()
    }

    pub fn fault(&self, problem: &'static str) -> Fault {
        Fault::At(problem, (self.size - self.rest.len()) as u32)
    }

    #[inline]
    pub fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        let taken = self.rest.split_off(..count);
        taken.ok_or(Fault::At("it ends too early", self.size as u32))
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    /// An unsigned big-endian number of up to 8 bytes.
    pub fn big_endian(&mut self, width: usize) -> Result<u64> {
        Ok(self.take(width)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// A two's complement big-endian number of 1 to 8 bytes.
    pub fn signed(&mut self, width: usize) -> Result<i64> {
        let unused = 64 - 8 * width;
        Ok((self.big_endian(width)? << unused).cast_signed() >> unused)
    }

    /// An unsigned little-endian number of 1 to 8 bytes.
    pub fn little_endian(&mut self, width: usize) -> Result<u64> {
        Ok(self.big_endian(width)?.swap_bytes() >> (64 - 8 * width))
    }

    pub fn little_endian_i32(&mut self) -> Result<i32> {
        Ok(self.little_endian(4)? as i32)
    }

    /// What a reference that was just read points to.
    pub fn referent<'t, T>(&self, table: &'t [T], index: usize) -> Result<&'t T> {
        table.get(index).ok_or_else(|| self.fault("a reference to nothing"))
    }

    /// Bytes that follow their big-endian length.
    pub fn sized(&mut self, width: usize) -> Result<&'a [u8]> {
        let length = self.big_endian(width)?;
        self.take(length as usize)
    }

    /// The bytes before the next `end`, which is consumed too.
    pub fn until(&mut self, end: u8) -> Result<&'a [u8]> {
        // The runs are a few bytes long, which a plain loop does faster than `memchr`.
        let length = self.rest.iter().position(|&byte| byte == end);
        let taken = self.take(length.unwrap_or(self.rest.len()))?;
        self.byte()?;
        Ok(taken)
    }

    /// A number written as text before the next `end`.
    pub fn number_until<T: FromStr>(&mut self, end: u8) -> Result<T> {
        let digits = str::from_utf8(self.until(end)?).ok();
        digits.and_then(|digits| digits.parse().ok()).ok_or_else(|| self.fault("a bad number"))
    }

    /// Consumes `prefix` if it comes next.
    #[inline]
    pub fn skip(&mut self, prefix: &[u8]) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    #[inline]
    pub fn expect(&mut self, expected: &[u8]) -> Result<()> {
        if self.skip(expected) {
            return Ok(());
        }
        let fault = self.fault("an unexpected byte");
        self.take(expected.len()).and(Err(fault))
    }

    pub fn finish(&self) -> Result<()> {
        if self.is_empty() { Ok(()) } else { Err(self.fault("more data after the end")) }
    }
}
