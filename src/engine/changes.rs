//! `every --changes`: prints only how a command's result differs from the one before.

use std::io::{Read, Seek};
use std::time::{Duration, SystemTime};

use similar::{Algorithm, ChangeTag};

use crate::model::{Bytes, Error, Reply, Result};
use crate::render::{Feed, Printer};
use crate::syntax::unquoted;
use crate::tools::cells;

/// Two results are held in memory.
const LARGEST_RESULT: u64 = 64 << 20;
/// After this long the difference is still right, but may be longer than necessary.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// The cells of a row, or a line of text.
type Line = Vec<Bytes>;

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
        let feed = Feed::new(out, &["time", "change", "result"]);
        Ok((Self { feed, printed, last: Vec::new() }, printer))
    }

    /// Shows how the output of the latest run differs from that of the run before.
    pub fn show(&mut self) -> Result<()> {
        let lines = lines(&self.take_output()?);
        let time = cells::timestamp(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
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
        self.printed.rewind().map_err(failed)?;
        self.printed.read_to_end(&mut output).map_err(failed)?;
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
