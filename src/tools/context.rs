//! What a tool is given to work with.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::Duration;

use crate::backend::Client;
use crate::model::{Bytes, Error, Result};
use crate::net::interrupt::{self, Interruptible};
use crate::render::{Capture, Printer, message};

/// The largest value that any server takes.
const LARGEST_VALUE: u64 = 1 << 30;

pub struct Context<'a> {
    pub backend: &'a mut Client,
    pub out: &'a mut Printer,
    /// Opens a second server, given as a URL or `@profile`.
    pub open: &'a dyn Fn(&str) -> Result<Client>,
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
    /// What messages call a file that `open` takes.
    pub fn name_of(path: &Path) -> Cow<'_, str> {
        if path == Path::new("-") { "stdin".into() } else { path.to_string_lossy() }
    }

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
        opened.map(Interruptible).map_err(|error| Error::read_failed(path.display(), &error))
    }

    /// The whole of a file, or of stdin for `-`, as one value.
    pub fn read(self, path: &Path) -> Result<Bytes> {
        let mut bytes = Vec::new();
        let read = self.open(path)?.take(LARGEST_VALUE + 1).read_to_end(&mut bytes);
        read.map_err(|error| Error::read_failed(path.display(), &error))?;
        if bytes.len() as u64 > LARGEST_VALUE {
            let why = format!("{} is larger than 1 GiB, the limit for one value", path.display());
            return Err(Error::usage(why));
        }
        Ok(bytes)
    }
}

/// Gets the user's consent. `confirm_text` completes "This will", and names the server.
pub fn confirm(yes: bool, stdin: Stdin, confirm_text: impl FnOnce() -> String) -> Result<()> {
    if yes {
        return Ok(());
    }
    let cancelled = || Error::refused("cancelled; nothing was changed");
    if let Some(capture) = Capture::current() {
        let agrees = capture.ask(format!("This will {}.", confirm_text()))?;
        return agrees.then_some(()).ok_or_else(cancelled);
    }
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Err(Error::refused(format!("this would {}", confirm_text()))
            .try_this("add --yes to go ahead"));
    }
    if stdin == Stdin::HoldsCommands && interrupt::has_input(&io::stdin(), Duration::ZERO) {
        let why =
            format!("this would {}, and a line typed ahead cannot agree to that", confirm_text());
        return Err(Error::refused(why).try_this("run it again by itself, or add --yes"));
    }
    message::question(&format!("This will {}. Go on? [y/N]", confirm_text()));
    let terminal = Path::new("-");
    let mut answer = Vec::new();
    BufReader::new(Stdin::Free.open(terminal)?)
        .read_until(b'\n', &mut answer)
        .map_err(|error| Error::read_failed(terminal.display(), &error))?;
    match answer.trim_ascii().to_ascii_lowercase().as_slice() {
        b"y" | b"yes" => Ok(()),
        _ => Err(cancelled()),
    }
}
