//! Reads JSON objects one after another. Each may take several lines, as `jq` prints them.

use std::io::{self, BufRead, BufReader, Read};

use serde::Deserialize;

use super::compression::decompressed;
use crate::model::{Error, ErrorKind, Result};

const BUFFER: usize = 256 << 10;
/// With its newline. Redis's largest string fits, even if every byte of it needs an escape.
pub const LONGEST_RECORD: usize = (1 << 30) + (64 << 20);
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct Objects {
    name: String,
    input: BufReader<Box<dyn Read + Send>>,
    /// Whole lines, of which those before `start` have been parsed.
    buffer: Vec<u8>,
    start: usize,
    /// The number of the first line in `buffer`.
    first_line: usize,
    /// The offset of `buffer` in the decompressed input.
    base: u64,
    /// Where in `buffer` the latest object began.
    latest: usize,
    /// A read failed, and the whole lines before the failure are still to be parsed.
    failure: Option<io::Error>,
}

/// The first object in `json`, and its length.
pub fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> serde_json::Result<(T, usize)> {
    let mut objects = serde_json::Deserializer::from_slice(json).into_iter();
    let object = objects.next().unwrap_or_else(|| serde_json::from_slice(json))?;
    Ok((object, objects.byte_offset()))
}

impl Objects {
    pub fn open(input: impl Read + Send + 'static, name: &str) -> Result<Self> {
        let failed = |error| Error::local(format_args!("read {name}, line 1"), &error);
        let mut input = BufReader::with_capacity(BUFFER, decompressed(input).map_err(failed)?);
        let mut buffer = Vec::new();
        input.by_ref().take(3).read_to_end(&mut buffer).map_err(failed)?;
        let start = if buffer == BYTE_ORDER_MARK { buffer.len() } else { 0 };
        let text = Self {
            name: name.into(),
            input,
            buffer,
            start,
            first_line: 1,
            base: 0,
            latest: 0,
            failure: None,
        };
        match text.buffer[..] {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..] => {
                Err(text.error("the file is in UTF-16").try_this("save it as UTF-8"))
            }
            _ => Ok(text),
        }
    }

    /// The next object as `read` makes it, or `None` at the end of the input.
    pub fn next<T>(
        &mut self,
        read: impl Fn(&[u8]) -> serde_json::Result<(T, usize)>,
    ) -> Result<Option<T>> {
        if !self.skip_space()? {
            return Ok(None);
        }
        if self.buffer[self.start] != b'{' {
            return Err(self.error("this is not a JSON object"));
        }
        loop {
            match read(&self.buffer[self.start..]) {
                Ok((object, length)) => {
                    self.start += length;
                    return Ok(Some(object));
                }
                Err(error) if !error.is_eof() => return Err(self.malformed(&error)),
                Err(_) if self.read_more()? => {}
                Err(_) => return Err(self.error("the archive is truncated within this record")),
            }
        }
    }

    /// Whether anything but white space is left.
    pub fn skip_space(&mut self) -> Result<bool> {
        loop {
            self.start = self.buffer.len() - self.buffer[self.start..].trim_ascii_start().len();
            self.latest = self.start;
            if self.start < self.buffer.len() {
                return Ok(true);
            }
            if !self.read_more()? {
                return Ok(false);
            }
        }
    }

    /// Whether the next object may have to be waited for.
    pub fn is_drained(&self) -> bool {
        self.buffer[self.start..].trim_ascii_start().is_empty()
    }

    /// Reads more lines. `false` at the end of the input.
    fn read_more(&mut self) -> Result<bool> {
        self.first_line = self.line();
        self.base += self.start as u64;
        self.buffer.drain(..self.start);
        (self.start, self.latest) = (0, 0);
        let before = self.buffer.len();
        if before >= LONGEST_RECORD {
            return Err(self.error("the record is longer than 1 GiB, the limit"));
        }
        if self.failure.is_none() {
            self.failure = self.append_lines().err();
        }
        match self.failure.take_if(|_| self.buffer.len() == before) {
            Some(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Err(self.error("the archive is truncated within its compressed data"))
            }
            Some(error) => {
                Err(Error::local(format_args!("read {}, line {}", self.name, self.line()), &error))
            }
            None => Ok(self.buffer.len() > before),
        }
    }

    fn append_lines(&mut self) -> io::Result<()> {
        let mut input = self.input.by_ref().take((LONGEST_RECORD - self.buffer.len()) as u64);
        // An unfinished object is parsed again from its start, so the buffer must double.
        let wanted = if self.buffer.len() > BUFFER { 2 * self.buffer.len() } else { 0 };
        loop {
            let arrived = input.fill_buf()?;
            let count = arrived.len();
            let lines = memchr::memrchr(b'\n', arrived).map(|end| end + 1);
            self.buffer.extend_from_slice(&arrived[..lines.unwrap_or(count)]);
            input.consume(lines.unwrap_or(count));
            if count == 0 || lines.is_some() && self.buffer.len() >= wanted {
                return Ok(());
            }
        }
    }

    /// Where the latest object began in the decompressed input.
    pub fn offset(&self) -> u64 {
        self.base + self.latest as u64
    }

    /// The line on which the latest object began.
    fn line(&self) -> usize {
        self.first_line + memchr::memchr_iter(b'\n', &self.buffer[..self.latest]).count()
    }

    /// An error at the latest object.
    pub fn error(&self, why: impl AsRef<str>) -> Error {
        let message = format!("{}, line {}: {}", self.name, self.line(), why.as_ref());
        Error::new(ErrorKind::Local, message)
    }

    fn malformed(&self, error: &serde_json::Error) -> Error {
        let message = error.to_string();
        // Its position counts from the object's start, and it lists every field that it knows.
        let why = message.rsplit_once(" at line ").map_or(&*message, |(why, _)| why);
        let why = why.split(", expected one of").next().unwrap_or(why);
        let error = self.error(format!("the record is malformed: {why:.200}"));
        error.with_hint(why.contains("unicode").then(|| "the file must be saved as UTF-8".into()))
    }
}
