//! Reads the dumps that servers stream as if they were files.

use std::io::{self, Read};
use std::iter::once;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use super::driver::open_inputs;
use super::dump_file::temporary_copy;
use super::pass::{FileReaders, each_key};
use super::reader::{FileReader, Input};
use crate::backend::{Driver, Dumps};
use crate::model::{Bytes, Error, Result};

pub fn readers(dumps: Dumps) -> FileReaders {
    Box::new(dumps.map(|dump| {
        dump.and_then(|(name, input)| FileReader::dump(input, &name).map(|reader| (name, reader)))
    }))
}

/// Keeps the dumps in temporary files, which can be read any number of times.
pub fn save(dumps: Dumps) -> Result<Box<dyn Driver>> {
    let save =
        |(name, input): (String, Input)| temporary_copy(input, &name).map(|file| (name, file));
    open_inputs(dumps.map(|dump| dump.and_then(save)).collect::<Result<_>>()?)
}

/// Hands over the bytes of the first dump, each time with the number of keys so far, and checks
/// that it is whole. Returns the number of its keys.
pub fn copy(mut dumps: Dumps, mut write: impl FnMut(&[u8], u64) -> Result<()>) -> Result<u64> {
    let (name, input) = dumps.next().ok_or_else(|| Error::incomplete("there is no primary"))??;
    let ((sender, pieces), keys) = (mpsc::sync_channel(4), AtomicU64::new(0));
    let dump = (name, Box::new(Tee { input, sender }) as Input);
    thread::scope(|scope| {
        let check = scope.spawn(|| {
            each_key(readers(Box::new(once(Ok(dump)))), |_, key| {
                keys.fetch_add(key.skip()?.into(), Relaxed);
                Ok(())
            })
        });
        pieces.into_iter().try_for_each(|piece: Bytes| write(&piece, keys.load(Relaxed)))?;
        check.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    Ok(keys.into_inner())
}

struct Tee {
    input: Input,
    sender: SyncSender<Bytes>,
}

impl Read for Tee {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        let sent = self.sender.send(buffer[..count].to_vec());
        sent.map(|()| count).map_err(|_| io::Error::other(Error::interrupted()))
    }
}
