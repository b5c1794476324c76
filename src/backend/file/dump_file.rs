//! One RDB file or archive, compressed or not. Its content decides which.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::reader::{FileReader, Header, Input};
use crate::archive::{self, decompressed};
use crate::model::{Error, ErrorKind, Result};
use crate::net::interrupt::{self, Interruptible};
use crate::rdb;

/// Enough of a file to tell its format.
const SIGNATURE: usize = 6;
/// Reads start this small and then double, as looking up one key needs little of the file.
const FIRST_READ: usize = 4 << 10;

/// It stays open, so a server that saves a newer dump under its name does not change it.
pub struct DumpFile {
    pub name: String,
    pub header: Header,
    content: Content,
}

enum Content {
    Plain(Arc<File>),
    /// With its decompressed copy, once it has one.
    Compressed(Arc<File>, OnceLock<Arc<File>>),
    /// An archive from a pipe, until it is read.
    Piped(Mutex<Option<FileReader>>),
}

/// Reads a shared file from a position of its own, until Ctrl-C.
struct At {
    file: Arc<File>,
    offset: u64,
    step: usize,
}

impl DumpFile {
    /// Reads the header.
    pub fn open(mut file: File, name: &str) -> Result<Self> {
        let failed = |error| read_failed(name, &error);
        let is_regular = file.metadata().map_err(failed)?.is_file();
        if !is_regular || file.stream_position().map_err(failed)? != 0 {
            return Self::open_pipe(file, name);
        }
        let file = Arc::new(file);
        let (stored, _) = signature(at(&file, 0)).map_err(failed)?;
        let (plain, input) = decompressed(at(&file, 0)).and_then(signature).map_err(failed)?;
        let header = reader(&plain, input, name)?.header();
        let content = match stored == plain {
            true => Content::Plain(file),
            false => Content::Compressed(file, OnceLock::new()),
        };
        Ok(Self { name: name.into(), header, content })
    }

    /// A dump goes to a temporary file, since only its end tells whether it is whole, and which
    /// databases it has.
    fn open_pipe(pipe: File, name: &str) -> Result<Self> {
        let failed = |error| read_failed(name, &error);
        let (start, input) =
            decompressed(Interruptible(pipe)).and_then(signature).map_err(failed)?;
        if rdb::is_rdb(&start) {
            return Self::open(temporary_copy(input, name)?, name);
        }
        let reader = reader(&start, input, name)?;
        let (header, content) = (reader.header(), Content::Piped(Mutex::new(Some(reader))));
        Ok(Self { name: name.into(), header, content })
    }

    pub fn reader(&self) -> Result<FileReader> {
        if let Content::Piped(reader) = &self.content {
            let reader = reader.lock().unwrap_or_else(PoisonError::into_inner).take();
            return reader.ok_or_else(|| self.read_already());
        }
        let (start, input) =
            signature(self.input(0)?).map_err(|error| read_failed(&self.name, &error))?;
        reader(&start, input, &self.name)
    }

    /// For the key of this database at this offset.
    pub fn reader_at(&self, database: u32, offset: u64) -> Result<FileReader> {
        FileReader::resume(self.input(offset)?, &self.name, &self.header, (database, offset))
    }

    /// After this, `reader_at` takes no longer for a late offset.
    pub fn make_seekable(&self) -> Result<()> {
        if let Content::Compressed(_, copy) = &self.content
            && copy.get().is_none()
        {
            let file = temporary_copy(self.input(0)?, &self.name)?;
            copy.get_or_init(|| Arc::new(file));
        }
        Ok(())
    }

    /// The decompressed bytes from `offset` on.
    fn input(&self, offset: u64) -> Result<Input> {
        let failed = |error| read_failed(&self.name, &error);
        match &self.content {
            Content::Plain(file) => Ok(at(file, offset)),
            Content::Compressed(file, copy) => match copy.get() {
                Some(copy) => Ok(at(copy, offset)),
                None => {
                    let mut input = decompressed(at(file, 0)).map_err(failed)?;
                    io::copy(&mut input.by_ref().take(offset), &mut io::sink()).map_err(failed)?;
                    Ok(input)
                }
            },
            Content::Piped(_) => Err(self.read_already()),
        }
    }

    fn read_already(&self) -> Error {
        Error::usage(format!("{} is a pipe, and this would read it twice", self.name))
            .try_this("save it as a file first")
    }
}

fn reader(signature: &[u8], input: Input, name: &str) -> Result<FileReader> {
    match rdb::is_rdb(signature) {
        true => FileReader::dump(input, name),
        false => archive::ArchiveReader::open(input, name).map(Box::new).map(FileReader::Archive),
    }
}

/// The first bytes, and the input with them put back.
fn signature(mut input: Input) -> io::Result<(Vec<u8>, Input)> {
    let mut start = Vec::new();
    input.by_ref().take(SIGNATURE as u64).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(io::Cursor::new(start).chain(input))))
}

pub fn temporary_copy(mut input: Input, name: &str) -> Result<File> {
    let failed = |error| Error::local(format_args!("copy {name} to a temporary file"), &error);
    let mut copy = tempfile::tempfile().map_err(failed)?;
    match io::copy(&mut input, &mut copy).and_then(|_| copy.rewind()) {
        // The reader then says where the content is cut off.
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => copy.rewind(),
        copied => copied,
    }
    .map_err(failed)?;
    Ok(copy)
}

pub fn read_failed(name: &str, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => Error::new(
            ErrorKind::Local,
            format!("{name}, offset 0: the file is truncated within its compressed data"),
        ),
        _ => Error::read_failed(name, error),
    }
}

fn at(file: &Arc<File>, offset: u64) -> Input {
    Box::new(At { file: file.clone(), offset, step: FIRST_READ })
}

impl Read for At {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        interrupt::check().map_err(io::Error::other)?;
        let wanted = buffer.len().min(self.step);
        let count = self.file.read_at(&mut buffer[..wanted], self.offset)?;
        self.offset += count as u64;
        self.step = self.step.max(2 * count);
        Ok(count)
    }
}
