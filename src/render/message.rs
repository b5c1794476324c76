//! Everything that is not a result, on stderr.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use colored::{ColoredString, Colorize};

use crate::model::Error;
use crate::syntax::{escape_controls, format_duration};

/// `line` is the script's line that failed.
pub fn error(error: &Error, line: Option<u64>) {
    let label = line.map_or("error:".into(), |line| format!("line {line}:"));
    say(label.red().bold(), error.message());
    if let Some(hint) = error.hint() {
        say("  hint:".dimmed(), hint);
    }
}

pub fn warning(text: &str) {
    say("warning:".yellow().bold(), text);
}

pub fn note(text: &str) {
    write(&escape_controls(text.as_bytes()).dimmed(), "\n");
}

pub fn elapsed(time: Duration) {
    note(&format!("({})", format_duration(time)));
}

/// Leaves the cursor on the line, for an answer.
pub fn question(text: &str) {
    write(&escape_controls(text.as_bytes()).bold(), " ");
}

fn say(label: ColoredString, text: &str) {
    write(&label, &format!(" {}\n", escape_controls(text.as_bytes())));
}

/// A failure is ignored, as there is nowhere left to report it.
fn write(painted: &ColoredString, rest: &str) {
    let mut stderr = io::stderr();
    let text = if stderr.is_terminal() {
        format!("{painted}{rest}")
    } else {
        format!("{}{rest}", painted.input)
    };
    let _ = stderr.write_all(text.as_bytes());
}
