//! The history file: one line of UTF-8 for each entry, shared by every REPL of the user.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;

use etcetera::BaseStrategy;

use crate::model::{Error, Exit, Reply, Result};
use crate::render::{Printer, message};
use crate::syntax::{format_count, is_unsafe, quote, tokens};

const KEPT_ENTRIES: usize = 10_000;
/// The file is truncated to `KEPT_ENTRIES` lines when it has this many, so it is seldom rewritten.
pub const MAX_ENTRIES: usize = 12_000;
/// A longer line is a value, which would slow every later start.
const LONGEST_SAVED: usize = 16 << 10;
const LISTED_FOR_PEOPLE: usize = 40;
const PRIVATE: u32 = 0o600;

pub struct HistoryFile {
    folder: PathBuf,
    path: PathBuf,
}

/// The line as it is safe to show again, with the same meaning. `None` for a blank line, or one
/// with a control character.
pub fn entry(line: &str) -> Option<String> {
    let is_plain = line.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    let is_control = |character: char| character.is_control() && character != '\t';
    if line.trim().is_empty() || !is_plain && line.contains(is_control) {
        return None;
    }
    let (mut entry, mut copied) = (String::new(), 0);
    for token in tokens(if is_plain { b"" } else { line.as_bytes() }) {
        if line[token.span.clone()].contains(|character| is_unsafe(character) && character != '\t')
        {
            entry.extend([&line[copied..token.span.start], &quote(&token.word.bytes)]);
            copied = token.span.end;
        }
    }
    Some(entry + &line[copied..])
}

impl HistoryFile {
    pub fn locate() -> Result<Self> {
        let state = etcetera::choose_base_strategy().ok().and_then(|folders| folders.state_dir());
        let folder = state
            .ok_or_else(|| Error::usage("there is no home folder to keep the history in"))?
            .join("cachectl");
        Ok(Self { path: folder.join("history"), folder })
    }

    /// The entries, oldest first. A file that has grown long is truncated on the way.
    pub fn load(&self) -> Result<Vec<String>> {
        let entries = self.read().map_err(|error| self.failed("read", &error))?;
        if entries.len() >= MAX_ENTRIES {
            self.truncate().map_err(|error| self.failed("shorten", &error))?;
        }
        Ok(entries)
    }

    pub fn append(&self, lines: &[String]) -> Result<()> {
        let saved = lines.iter().filter(|line| line.len() <= LONGEST_SAVED);
        let text: String = saved.flat_map(|line| [line.as_str(), "\n"]).collect();
        self.append_text(&text).map_err(|error| self.failed("write", &error))
    }

    fn read(&self) -> io::Result<Vec<String>> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read?,
        };
        let lines = bytes.split(|byte| *byte == b'\n').filter_map(|line| str::from_utf8(line).ok());
        let lines = lines.map(|line| line.trim_start_matches('\u{feff}').trim_end_matches('\r'));
        Ok(lines.filter_map(entry).collect())
    }

    fn append_text(&self, text: &str) -> io::Result<()> {
        let _lock = self.lock()?;
        let mut file =
            File::options().read(true).append(true).create(true).mode(PRIVATE).open(&self.path)?;
        let metadata = file.metadata()?;
        // It may be a link to /dev/null.
        if metadata.is_file() && metadata.permissions().mode() & 0o777 != PRIVATE {
            file.set_permissions(Permissions::from_mode(PRIVATE))?;
        }
        let mut last = [b'\n'];
        file.read_at(&mut last, metadata.len().saturating_sub(1))?;
        let gap = if last == [b'\n'] { "" } else { "\n" };
        file.write_all([gap, text].concat().as_bytes())
    }

    fn truncate(&self) -> io::Result<()> {
        let _lock = self.lock()?;
        let (entries, path) = (self.read()?, self.path.canonicalize()?);
        let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&self.folder))?;
        let kept = &entries[entries.len().saturating_sub(KEPT_ENTRIES)..];
        new.write_all((kept.join("\n") + "\n").as_bytes())?;
        new.persist(path)?;
        Ok(())
    }

    /// The lock is a file of its own, since the history is replaced when it is truncated.
    fn lock(&self) -> io::Result<File> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let path = self.path.with_extension("lock");
        let lock = File::options().append(true).create(true).mode(PRIVATE).open(path)?;
        lock.lock()?;
        Ok(lock)
    }

    fn failed(&self, action: &str, error: &io::Error) -> Error {
        Error::local(format_args!("{action} the history in {}", self.path.display()), error)
    }
}

/// The `history` command: the entries that contain `text`, in any letter case.
pub fn list(out: &mut Printer, text: &str) -> Result<Exit> {
    let text = text.to_lowercase();
    let numbered = (1..).zip(HistoryFile::locate()?.load()?);
    let mut found: Vec<_> =
        numbered.filter(|(_, line)| line.to_lowercase().contains(&text)).collect();
    if out.is_for_people() && found.len() > LISTED_FOR_PEOPLE {
        let earlier = found.drain(..found.len() - LISTED_FOR_PEOPLE).count();
        let count = format_count(earlier as u64);
        message::note(&format!(
            "{count} earlier lines are left out; `history TEXT` searches them."
        ));
    }
    let cells =
        found.into_iter().flat_map(|(number, line)| [Reply::Int(number), Reply::text(line)]);
    out.print(Reply::rows(&["number", "line"], cells.collect())).map(|()| Exit::Done)
}
