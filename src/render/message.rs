//! Everything that is not a result, on stderr.

use std::io::{self, IsTerminal, Write};

use colored::{ColoredString, Colorize};

use super::capture::Capture;
use crate::model::{Error, ErrorKind, Exit};
use crate::syntax::{escape_controls, mask_passwords};

/// `line` is the script's line that failed.
pub fn error(error: &Error, line: Option<u64>) {
    let label = line.map_or("error:".into(), |line| format!("line {line}:"));
    labelled(label.red().bold(), error.message());
    if let Some(hint) = error.hint() {
        labelled("  hint:".dimmed(), hint);
    }
}

/// Shows the error that has ended a command, unless the reader of its output has only gone away.
pub fn failure(failed: Error) -> Exit {
    if failed.kind() != ErrorKind::ClosedPipe {
        error(&failed, None);
    }
    failed.exit()
}

pub fn warning(text: &str) {
    labelled("warning:".yellow().bold(), text);
}

pub fn note(text: &str) {
    write(&safe(text).dimmed(), "\n");
}

/// Leaves the cursor on the line, for an answer.
pub fn question(text: &str) {
    write(&safe(text).bold(), " ");
}

fn labelled(label: ColoredString, text: &str) {
    write(&label, &format!(" {}\n", safe(text)));
}

/// Any message may quote what the user typed or the server sent, so all of them pass through here.
pub fn safe(text: &str) -> String {
    escape_controls(mask_passwords(text).as_bytes())
}

/// A failure is ignored, as there is nowhere left to report it.
fn write(painted: &ColoredString, rest: &str) {
    if let Some(capture) = Capture::current() {
        return capture.add_message(&format!("{painted}{rest}"));
    }
    let mut stderr = io::stderr();
    let text = if stderr.is_terminal() {
        format!("{painted}{rest}")
    } else {
        format!("{}{rest}", painted.input)
    };
    let _ = stderr.write_all(text.as_bytes());
}
