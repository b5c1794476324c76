//! Reads a file's lines and values, and knows which line it is on.

use std::fmt::Display;
use std::io::{BufRead, BufReader, Read};

use crate::model::{Bytes, Error, ErrorKind, Result};

const BUFFER: usize = 256 << 10;
/// For a line that announces a value. Far more than any has.
const LONGEST_LINE: u64 = 64 << 10;
/// Redis's limit for a string.
const LARGEST_VALUE: usize = 512 << 20;

pub struct Scanner {
    input: BufReader<Box<dyn Read + Send>>,
    pub name: String,
    /// Of the next byte, from 1.
    pub line: u64,
    /// The latest line, with its ending.
    text: Bytes,
    /// Where its ending begins.
    length: usize,
}

impl Scanner {
    pub fn new(input: Box<dyn Read + Send>, name: String) -> Self {
        let input = BufReader::with_capacity(BUFFER, input);
        Self { input, name, line: 1, text: Bytes::new(), length: 0 }
    }

    /// The next byte, which stays unread.
    #[inline]
    pub fn peek(&mut self) -> Result<Option<u8>> {
        match self.input.fill_buf() {
            Ok(bytes) => Ok(bytes.first().copied()),
            Err(error) => Err(Error::read_failed(&self.name, &error)),
        }
    }

    /// A line ends at LF, CRLF or CR.
    #[inline]
    pub fn byte(&mut self) -> Result<Option<u8>> {
        let byte = self.peek()?;
        self.input.consume(byte.is_some().into());
        if byte == Some(b'\n') || byte == Some(b'\r') && self.peek()? != Some(b'\n') {
            self.line += 1;
        }
        Ok(byte)
    }

    /// The next line without its ending, and its number. `None` at the end of the file.
    pub fn next_line(&mut self) -> Result<Option<(u64, &[u8])>> {
        let line = self.line;
        self.read_line()?;
        let text = &self.text[..self.length];
        if text.contains(&b'\r') {
            return Err(self.error(line, "the lines end in CR alone, and must end in CRLF"));
        }
        if self.text.len() as u64 == LONGEST_LINE {
            return Err(self.error(line, "the line is longer than 64 KiB"));
        }
        Ok((!self.text.is_empty()).then_some((line, text)))
    }

    /// Reads the value that the latest line announced into `value`, and the line ending after it.
    pub fn value(&mut self, length: usize, value: &mut Bytes) -> Result<()> {
        let (announced_on, follows_crlf) = (self.line - 1, self.ending() == b"\r\n");
        if length > LARGEST_VALUE {
            return Err(self.error(announced_on, "the value is larger than 512 MiB, the limit"));
        }
        value.clear();
        if let Some(buffered) = self.input.buffer().get(..length) {
            value.extend_from_slice(buffered);
            self.input.consume(length);
        } else if let Err(error) = self.input.by_ref().take(length as u64).read_to_end(value) {
            return Err(Error::read_failed(&self.name, &error));
        }
        if value.len() < length {
            let why = format!("the file ends within a value of {length} bytes");
            return Err(self.error(announced_on, why));
        }
        let breaks = memchr::memchr_iter(b'\n', value).count() as u64;
        self.line += breaks;
        self.read_line()?;
        // Where the line endings have been converted, so have those within a value.
        let is_intact = follows_crlf && matches!(self.ending(), b"\r\n" | b"");
        if self.length == 0 && (is_intact || breaks == 0 && !value.ends_with(b"\r")) {
            return Ok(());
        }
        Err(self
            .error(announced_on, format!("no value of {length} bytes and then CRLF follows this line"))
            .try_this("a length counts bytes; it no longer holds once an editor has changed line endings, spaces or the character set"))
    }

    fn read_line(&mut self) -> Result<()> {
        self.text.clear();
        if self.input.buffer().starts_with(b"\r\n") {
            self.text.extend(b"\r\n");
            self.input.consume(2);
        } else if let Err(error) =
            self.input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut self.text)
        {
            return Err(Error::read_failed(&self.name, &error));
        }
        self.line += 1;
        let last = self.text.iter().rposition(|byte| !matches!(byte, b'\r' | b'\n'));
        self.length = last.map_or(0, |last| last + 1);
        Ok(())
    }

    fn ending(&self) -> &[u8] {
        &self.text[self.length..]
    }

    /// Something is wrong with the content of this line.
    pub fn error(&self, line: u64, why: impl Display) -> Error {
        Error::new(ErrorKind::Local, format!("{}, line {line}: {why}", self.name))
    }
}
