//! What a tool is given to work with.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::Duration;

use crate::backend::Backend;
use crate::model::{Bytes, Error, Result};
use crate::net::interrupt::{self, Interruptible};
use crate::render::{Printer, message};
use crate::target::Target;

/// The largest value that any server takes.
const LARGEST_VALUE: u64 = 1 << 30;

pub struct Context<'a> {
    /// Behind the guards, like every backend that a tool can get.
    pub backend: &'a mut dyn Backend,
    pub out: &'a mut Printer,
    /// Opens a second server, given as a URL or `@profile`.
    pub open: &'a dyn Fn(&str) -> Result<Box<dyn Backend>>,
    /// Opens a variant of the backend's target, behind the guards that it names.
    pub open_target: fn(Target) -> Box<dyn Backend>,
    pub stdin: Stdin,
    /// The user gave `--yes`.
    pub yes: bool,
}

/// Whether stdin is there for a command to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stdin {
    Free,
    HoldsCommands,
}

impl Stdin {
    /// Opens a file, or stdin for `-`. Reading it ends at Ctrl-C.
    pub fn open(self, path: &Path) -> Result<Interruptible<File>> {
        let opened = match (path == Path::new("-"), self) {
            (true, Self::HoldsCommands) => {
                return Err(Error::usage("`-` would read stdin, which holds the commands")
                    .try_this("name a file"));
            }
            (true, Self::Free) => io::stdin().as_fd().try_clone_to_owned().map(File::from),
            (false, _) => File::open(path),
        };
        opened.map(Interruptible).map_err(|error| read_failed(path, &error))
    }

    /// The whole of a file, or of stdin for `-`, as one value.
    pub fn read(self, path: &Path) -> Result<Bytes> {
        let mut bytes = Vec::new();
        self.open(path)?
            .take(LARGEST_VALUE + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| read_failed(path, &error))?;
        if bytes.len() as u64 > LARGEST_VALUE {
            return Err(Error::usage(format!(
                "{} is larger than 1 GiB, the limit for one value",
                path.display()
            )));
        }
        Ok(bytes)
    }
}

fn read_failed(path: &Path, error: &io::Error) -> Error {
    Error::local(format_args!("read {}", path.display()), error)
}

/// Gets the user's consent. `stake` completes "This will", and names the server.
pub fn confirm(yes: bool, stdin: Stdin, stake: impl FnOnce() -> String) -> Result<()> {
    if yes {
        return Ok(());
    }
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Err(
            Error::refused(format!("this would {}", stake())).try_this("add --yes to go ahead")
        );
    }
    if stdin == Stdin::HoldsCommands && interrupt::has_input(&io::stdin(), Duration::ZERO) {
        return Err(Error::refused(format!(
            "this would {}, and a line typed ahead cannot agree to that",
            stake()
        ))
        .try_this("run it again by itself, or add --yes"));
    }
    message::question(&format!("This will {}. Go on? [y/N]", stake()));
    let terminal = Path::new("-");
    let mut answer = Vec::new();
    BufReader::new(Stdin::Free.open(terminal)?)
        .read_until(b'\n', &mut answer)
        .map_err(|error| read_failed(terminal, &error))?;
    match answer.trim_ascii().to_ascii_lowercase().as_slice() {
        b"y" | b"yes" => Ok(()),
        _ => Err(Error::refused("cancelled; nothing was changed")),
    }
}
