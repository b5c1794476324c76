//! Opens the file to import, and tells its format from its first bytes.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::Path;
use std::thread;

use encoding_rs::Encoding;

use super::scanner::Scanner;
use super::{memcached_dump, text};
use crate::archive::decompressed;
use crate::model::{Error, Result};
use crate::net::interrupt::Interruptible;
use crate::rdb;
use crate::tools::Stdin;

/// More than one block of zstd, which yields nothing until it is whole.
const START: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum FileKind {
    #[strum(to_string = "an archive or an RDB file")]
    Keys,
    #[strum(to_string = "in Redis's wire protocol")]
    RedisProtocol,
    #[strum(to_string = "a memcached dump")]
    MemcachedDump,
    /// Possibly CSV, which has no signature.
    #[strum(to_string = "in no known format")]
    Other,
}

pub struct Input {
    pub name: String,
    pub kind: FileKind,
    /// What has been read of `file`.
    start: Vec<u8>,
    file: File,
}

impl Input {
    /// `-` is stdin.
    pub fn open(stdin: Stdin, path: &Path) -> Result<Self> {
        let name = Stdin::name_of(path);
        let (mut file, mut start) = (stdin.open(path)?, Vec::new());
        let mut chunk = vec![0; START];
        loop {
            let count = file.read(&mut chunk).map_err(|error| Error::read_failed(&name, &error))?;
            start.extend(&chunk[..count]);
            let kind = FileKind::of(&preview(&start, None));
            // An archive in a pipe is imported as it arrives.
            if kind == FileKind::Keys || count == 0 || start.len() >= START {
                return Ok(Self { name: name.into(), kind, start, file: file.0 });
            }
        }
    }

    /// The start of what `into_scanner` reads.
    pub fn preview(&self, charset: Option<&'static Encoding>) -> Vec<u8> {
        preview(&self.start, charset)
    }

    /// When the file was last written. `None` for a pipe.
    pub fn modified(&self) -> Option<std::time::SystemTime> {
        self.file.metadata().ok().filter(|file| file.is_file())?.modified().ok()
    }

    /// The file with its start put back.
    pub fn into_file(mut self) -> Result<File> {
        let failed = |error| Error::read_failed(&self.name, &error);
        if self.modified().is_some() {
            self.file.seek_relative(-(self.start.len() as i64)).map_err(failed)?;
            return Ok(self.file);
        }
        let (reader, mut writer) = io::pipe().map_err(failed)?;
        let mut whole = Cursor::new(self.start).chain(self.file);
        // After a failed read the content ends early, which its reader reports.
        thread::Builder::new().spawn(move || io::copy(&mut whole, &mut writer)).map_err(failed)?;
        Ok(std::os::fd::OwnedFd::from(reader).into())
    }

    /// Reads the content once. `charset` applies unless it has a byte order mark.
    pub fn into_scanner(self, charset: Option<&'static Encoding>) -> Result<Scanner> {
        scanner(Cursor::new(self.start).chain(Interruptible(self.file)), self.name, charset)
    }

    /// A pipe is copied to a temporary file for this.
    pub fn into_rereadable(self) -> Result<Rereadable> {
        let name = self.name.clone();
        let failed = |error| Error::local(format_args!("copy {name} to a temporary file"), &error);
        if self.modified().is_some() {
            let mut file = self.into_file()?;
            return Ok(Rereadable { offset: file.stream_position().map_err(failed)?, file, name });
        }
        let mut copy = tempfile::tempfile().map_err(failed)?;
        let mut whole = Cursor::new(self.start).chain(Interruptible(self.file));
        io::copy(&mut whole, &mut copy).map_err(failed)?;
        Ok(Rereadable { file: copy, offset: 0, name })
    }
}

pub struct Rereadable {
    file: File,
    offset: u64,
    name: String,
}

impl Rereadable {
    /// Starts at the beginning. An earlier scanner must not be used again.
    pub fn scanner(&self) -> Result<Scanner> {
        let failed = |error| Error::read_failed(&self.name, &error);
        let mut file = self.file.try_clone().map_err(failed)?;
        file.seek(io::SeekFrom::Start(self.offset)).map_err(failed)?;
        scanner(Interruptible(file), self.name.clone(), None)
    }
}

impl FileKind {
    fn of(content: &[u8]) -> Self {
        let mut lines = content.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
        // An append-only file may begin with a comment.
        let first = lines.find(|line| !line.is_empty() && !line.starts_with(b"#"));
        match first.unwrap_or_default() {
            [b'{', rest @ ..] if matches!(rest.trim_ascii_start(), [] | [b'"', ..]) => Self::Keys,
            _ if rdb::is_rdb(content) && content.get(6).is_some_and(u8::is_ascii_digit) => {
                Self::Keys
            }
            [b'*', b'0'..=b'9', ..] => Self::RedisProtocol,
            line if memcached_dump::starts_with(line) => Self::MemcachedDump,
            _ => Self::Other,
        }
    }
}

fn scanner(
    raw: impl Read + Send + 'static,
    name: String,
    charset: Option<&'static Encoding>,
) -> Result<Scanner> {
    let content = decompressed(raw).and_then(|content| text::as_utf8(content, charset));
    Ok(Scanner::new(content.map_err(|error| Error::read_failed(&name, &error))?, name))
}

/// An error is left for the reader of the whole file, since `start` may end anywhere.
fn preview(start: &[u8], charset: Option<&'static Encoding>) -> Vec<u8> {
    let mut preview = Vec::new();
    let _ = decompressed(Cursor::new(start.to_vec()))
        .and_then(|content| text::as_utf8(content, charset))
        .and_then(|content| content.take(START as u64).read_to_end(&mut preview));
    preview
}
