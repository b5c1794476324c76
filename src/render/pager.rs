//! Shows a result that is taller than the terminal in the user's pager.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::Stdio;
use std::time::Duration;
use std::{env, thread};

use super::terminal::Size;
use super::{shell, styled};
use crate::net::interrupt;

/// Quit if it fits, show colours, and leave the text on the screen.
const LESS_OPTIONS: &str = "-FRX";

pub struct Pager(OsString);

impl Pager {
    /// `None` if `PAGER` is empty, or the terminal is too simple.
    pub fn from_environment() -> Option<Self> {
        let command = env::var_os("PAGER").unwrap_or(format!("less {LESS_OPTIONS}").into());
        let is_dumb = env::var_os("TERM").is_none_or(|name| name == "dumb");
        (!command.is_empty() && !is_dumb).then_some(Self(command))
    }

    /// Whether the text and the next prompt need more rows than there are. A line that was typed
    /// ahead is a command, which the pager would take for its own keys.
    pub(super) fn is_needed(text: &[u8], size: Size) -> bool {
        let lines = styled::lines(&String::from_utf8_lossy(text));
        let rows = lines.iter().map(|line| line.width().div_ceil(size.columns.into()).max(1));
        rows.sum::<usize>() >= size.rows.into()
            && !interrupt::has_input(&io::stdin(), Duration::ZERO)
    }

    /// False if the pager failed, so that the text still has to be shown.
    pub(super) fn show(&self, text: &[u8]) -> bool {
        let mut command = shell::command(&self.0);
        if env::var_os("LESS").is_none() {
            command.env("LESS", LESS_OPTIONS);
        }
        let Ok(mut child) = command.stdin(Stdio::piped()).spawn() else { return false };
        let input = child.stdin.take();
        thread::scope(|scope| {
            // The user may quit before the end, so a failed write is no error.
            scope.spawn(|| input.map(|mut input| input.write_all(text)));
            shell::wait(&mut child).is_ok_and(|status| status.success())
        })
    }
}
