//! Runs the user's command and takes its output.

use std::ffi::OsString;
use std::io::{self, PipeReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use super::process_tree::ProcessTree;
use crate::model::{Bytes, Error, Exit, Result, Value};
use crate::net::interrupt::{self, Interruptible};
use crate::render::{Printer, message};
use crate::syntax::quote_if_needed;
use crate::tools::Stdin;

/// Just under the largest value that Redis takes. More than this is not held in memory.
pub const LARGEST_OUTPUT: u64 = 500_000_000;
const CHUNK: usize = 64 << 10;

pub enum Output {
    Whole(Value, Exit),
    /// The start of more than can be cached, and the command that is still writing it.
    TooLarge(Bytes, Program),
}

/// A running command. Dropping it early ends the command and all that it has started.
pub struct Program {
    processes: ProcessTree,
    stdout: Interruptible<PipeReader>,
}

impl Program {
    pub fn run(words: &[OsString], stdin: Stdin) -> Result<Output> {
        let (name, arguments) =
            words.split_first().ok_or_else(|| Error::usage("there is no command"))?;
        interrupt::check()?;
        let (stdout, writer) = io::pipe().map_err(|error| Error::local("open a pipe", &error))?;
        let stdin = if stdin == Stdin::Free { Stdio::inherit() } else { Stdio::null() };
        let started =
            ProcessTree::spawn(Command::new(name).args(arguments).stdin(stdin).stdout(writer));
        match started {
            Ok(processes) => Self { processes, stdout: Interruptible(stdout) }.collect(),
            Err(cause) => Ok(Output::Whole(Value::default(), not_started(name, &cause))),
        }
    }

    fn collect(mut self) -> Result<Output> {
        let mut bytes = Vec::new();
        (&mut self.stdout).take(LARGEST_OUTPUT + 1).read_to_end(&mut bytes).map_err(read_failed)?;
        if bytes.len() as u64 > LARGEST_OUTPUT {
            return Ok(Output::TooLarge(bytes, self));
        }
        Ok(Output::Whole(Value { bytes, flags: None }, self.wait()?))
    }

    /// Prints `start`, and then the rest of the output as it comes.
    pub fn pass_on(mut self, start: Bytes, out: &mut Printer) -> Result<Exit> {
        out.print_bytes(&start)?;
        drop(start);
        let mut piece = vec![0; CHUNK];
        loop {
            match self.stdout.read(&mut piece).map_err(read_failed)? {
                0 => return self.wait(),
                length => out.print_bytes(&piece[..length])?,
            }
        }
    }

    /// The exit code as a shell would report it.
    fn wait(&mut self) -> Result<Exit> {
        let status = self.processes.wait()?;
        Ok(match status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) {
            0 => Exit::Done,
            code => Exit::Child(code as u8),
        })
    }
}

/// Reports it, and gives the exit code that a shell would.
fn not_started(name: &OsString, cause: &io::Error) -> Exit {
    let name = quote_if_needed(name.as_encoded_bytes());
    let hint =
        name.contains(' ').then(|| "no shell is involved; for one, use -- sh -c '...'".into());
    message::error(&Error::local(format_args!("run `{name}`"), cause).with_hint(hint), None);
    Exit::Child(if cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
}

fn read_failed(error: io::Error) -> Error {
    Error::local("read the command's output", &error)
}
