//! Runs a command line of the user's in the foreground, such as a pager.

use std::ffi::{OsStr, OsString};
use std::io;
use std::process::{Child, Command, ExitStatus};
use std::thread;
use std::time::Duration;

use crate::net::interrupt;

const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub fn command(line: &OsStr) -> Command {
    // Ctrl-C is the program's to handle. A shell that traps it waits for the program.
    let mut script = OsString::from("trap : INT; ");
    script.push(line);
    let mut command = Command::new("sh");
    command.arg("-c").arg(script);
    command
}

/// Waits for its end, and forgets each Ctrl-C meanwhile, since a second one would end cachectl.
pub fn wait(child: &mut Child) -> io::Result<ExitStatus> {
    loop {
        let status = child.try_wait()?;
        interrupt::clear();
        match status {
            Some(status) => return Ok(status),
            None => thread::sleep(POLL_INTERVAL),
        }
    }
}
