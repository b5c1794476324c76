//! Reads a script's lines, and says when reading on would mean waiting.

use std::fs::File;
use std::io::Read;
use std::time::Duration;

use crate::model::{Error, Result, parse};
use crate::net::interrupt::{self, Interruptible};

const CHUNK: usize = 64 << 10;
/// Room for the largest value that a server takes.
const LONGEST_LINE: usize = 1 << 30;

pub struct Lines {
    source: Interruptible<File>,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// Up to here the unread bytes are known to hold no newline.
    searched: usize,
    has_ended: bool,
    number: u64,
}

pub enum Next<'a> {
    /// A line with its number.
    Line(u64, &'a [u8]),
    /// Nothing more came within the time given.
    Paused,
    End,
}

impl Lines {
    pub fn new(source: Interruptible<File>) -> Self {
        Self {
            source,
            buffer: vec![0; CHUNK],
            start: 0,
            end: 0,
            searched: 0,
            has_ended: false,
            number: 0,
        }
    }

    /// With no `timeout`, it waits for as long as it takes.
    pub fn next(&mut self, timeout: Option<Duration>) -> Result<Next<'_>> {
        let end = loop {
            match memchr::memchr(b'\n', &self.buffer[self.searched..self.end]) {
                Some(at) => break self.searched + at + 1,
                None if self.has_ended && self.start == self.end => return Ok(Next::End),
                None if self.has_ended => break self.end,
                None if timeout
                    .is_some_and(|timeout| !interrupt::has_input(&self.source.0, timeout)) =>
                {
                    return Ok(Next::Paused);
                }
                None => self.fill()?,
            }
        };
        let line = &self.buffer[self.start..end];
        (self.start, self.searched) = (end, end);
        self.number += 1;
        let number = self.number;
        if number == 1 && is_utf16(line) {
            return Err(Error::usage(
                "the script is saved as UTF-16, which cannot spell every key",
            )
            .try_this("save it as UTF-8"));
        }
        if number == 1 && line.trim_ascii().strip_prefix(b"*").and_then(parse::<u32>).is_some() {
            return Err(Error::usage(
                "the script is in Redis's wire protocol, whose values would be run as commands",
            )
            .try_this("`import` takes such a file; a script has a command on each line"));
        }
        // Any line may have a BOM, where files were joined.
        let line = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line);
        let text = line.trim_ascii();
        if text.starts_with(b"#") && text.contains(&b'\r') {
            return Err(Error::usage(format!(
                "a carriage return stands inside the comment on line {number}, and would hide what follows it"
            ))
            .try_this("end lines with LF or CRLF"));
        }
        if is_memcached_dump(text) {
            return Err(Error::usage(format!(
                "line {number} is in memcached's wire protocol, as in a `memcached-tool dump`, whose values would be run as commands"
            ))
            .try_this("`import` takes such a dump"));
        }
        Ok(Next::Line(number, line))
    }

    fn fill(&mut self) -> Result<()> {
        self.buffer.copy_within(self.start..self.end, 0);
        self.end -= std::mem::take(&mut self.start);
        self.searched = self.end;
        if self.end >= LONGEST_LINE {
            return Err(Error::usage(format!("line {} is longer than 1 GiB", self.number + 1)));
        }
        self.buffer.resize(self.buffer.len().max(self.end + CHUNK), 0);
        let count = self
            .source
            .read(&mut self.buffer[self.end..])
            .map_err(|error| Error::local("read the script", &error))?;
        self.end += count;
        self.has_ended = count == 0;
        Ok(())
    }
}

fn is_utf16(line: &[u8]) -> bool {
    matches!(line, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [_, 0, _, 0, ..] | [0, _, 0, ..])
}

/// Whether the line is a storage command such as `add KEY FLAGS EXPTIME BYTES`, which is never a
/// valid line of a script, or the heading that `memcached-tool dump` writes to stderr.
fn is_memcached_dump(line: &[u8]) -> bool {
    // Its last word is short, which rules out most lines without a search through their values.
    if !line[line.len().saturating_sub(24)..].contains(&b' ') {
        return false;
    }
    let is_number = |word: &[u8]| parse::<i128>(word).is_some();
    let mut words = line.strip_suffix(b" noreply").unwrap_or(line).split(|byte| *byte == b' ');

    let numbers = match words.next().unwrap_or_default() {
        b"add" | b"set" | b"replace" | b"append" | b"prepend" => 3,
        b"cas" => 4,
        _ => return line == b"Dumping memcache contents",
    };
    // A quoted key may hold spaces, and an option may have a number.
    words.next().is_some_and(|key| !matches!(key, [b'"' | b'\'' | b'-', ..]))
        && words.try_fold(0, |count, word| is_number(word).then_some(count + 1)) == Some(numbers)
}
