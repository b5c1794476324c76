//! `every --changes`: prints only how a command's result differs from the one before.

use std::io::{Read, Seek};
use std::time::{Duration, SystemTime};

use similar::{Algorithm, ChangeTag};

use super::plan::PlanStep;
use crate::commands::Options;
use crate::model::{Bytes, Error, Format, Reply, Result, Unit};
use crate::render::{Feed, Printer};
use crate::syntax::{Word, split};

/// Two results are held in memory.
const LARGEST_RESULT: u64 = 64 << 20;
/// After this long the difference is still right, but may be longer than necessary.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// The cells of a row, or a line of text.
type Line = Vec<Bytes>;

/// Removes the option from the words of `every`, and says whether it was there.
pub fn take_option(words: &mut Vec<Word>) -> bool {
    let options = words.iter().enumerate().filter(|(_, word)| word.is_long_option());
    let mut options = options.take_while(|(_, word)| word.bytes != b"--");
    let found = options.find(|(_, word)| word.bytes == b"--changes").map(|(at, _)| at);
    found.map(|at| words.remove(at)).is_some()
}

/// Makes the step print plain lines, and returns the options that it had.
pub fn make_plain(step: &mut PlanStep) -> Options {
    let options = match step {
        PlanStep::Call(call) => call.options.get_or_insert_default(),
        PlanStep::Tool { options, .. } => options,
        PlanStep::Directive(..) | PlanStep::Help(_) => return Options::default(),
    };
    let plain = Options { format: Some(Format::Plain), null: false, ..(**options).clone() };
    std::mem::replace(options, plain)
}

/// Collects what the runs print, and shows their differences.
pub struct Changes<'a> {
    feed: Feed<'a>,
    printed: std::fs::File,
    last: Vec<Line>,
}

impl<'a> Changes<'a> {
    /// The printer is for the runs.
    pub fn new(out: &'a mut Printer) -> Result<(Self, Printer)> {
        let printed = tempfile::tempfile().map_err(failed)?;
        let printer = Printer::to_file(printed.try_clone().map_err(failed)?);
        Ok((
            Self { feed: Feed::new(out, &["time", "change", "result"]), printed, last: Vec::new() },
            printer,
        ))
    }

    /// Shows how the output of the latest run differs from that of the run before.
    pub fn show(&mut self) -> Result<()> {
        let lines = lines(&self.take_output()?);
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let time = Reply::quantity(since_1970.as_micros() as u64, Unit::Timestamp);
        let deadline = Some(std::time::Instant::now() + DIFF_TIMEOUT);
        let steps =
            similar::capture_diff_slices_deadline(Algorithm::Myers, &self.last, &lines, deadline);
        for change in steps.iter().flat_map(|step| step.iter_changes(&self.last, &lines)) {
            let sign = match change.tag() {
                ChangeTag::Equal => continue,
                ChangeTag::Delete => "-",
                ChangeTag::Insert => "+",
            };
            self.feed.push(&mut [time.clone(), Reply::text(sign), result(change.value())])?;
        }
        self.last = lines;
        Ok(())
    }

    /// Forgets the output of a run that failed.
    pub fn discard(&mut self) -> Result<()> {
        self.printed.set_len(0).and_then(|()| self.printed.rewind()).map_err(failed)
    }

    fn take_output(&mut self) -> Result<Bytes> {
        if self.printed.stream_position().map_err(failed)? > LARGEST_RESULT {
            return Err(Error::usage("--changes compares results of up to 64 MiB"));
        }
        let mut output = Vec::new();
        self.printed
            .rewind()
            .and_then(|()| self.printed.read_to_end(&mut output))
            .map_err(failed)?;
        self.discard().map(|()| output)
    }
}

/// Reads plain output back. A text of several lines, such as that of `info`, is compared by line.
fn lines(output: &[u8]) -> Vec<Line> {
    let rows = output.split_inclusive(|byte| *byte == b'\n');
    let rows = rows.map(|row| row.strip_suffix(b"\n").unwrap_or(row));
    let lines = rows.flat_map(|row| {
        let cells: Line =
            row.split(|byte| *byte == b'\t').filter(|_| !row.is_empty()).map(unquoted).collect();
        match &cells[..] {
            [cell] if let Ok(text) = str::from_utf8(cell) => {
                text.split('\n').map(|line| vec![line.into()]).collect()
            }
            _ => vec![cells],
        }
    });
    lines.collect()
}

fn unquoted(cell: &[u8]) -> Bytes {
    let words = cell.starts_with(b"\"").then(|| split(cell).ok()).flatten();
    words.and_then(|mut words| words.pop()).map_or_else(|| cell.into(), |word| word.bytes)
}

/// A line with no cells is a miss.
fn result(mut line: Line) -> Reply {
    match line.len() {
        ..=1 => line.pop().map_or(Reply::Nil, Reply::value),
        _ => Reply::List(line.into_iter().map(Reply::value).collect()),
    }
}

fn failed(error: std::io::Error) -> Error {
    Error::local("keep the result in a temporary file", &error)
}
