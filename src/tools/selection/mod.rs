//! `--match` and `--keys-from`: which keys a tool takes, by name.

mod key_file;
mod key_list;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use key_list::{KeyList, KeyListBuilder};

use crate::model::{Exit, Result};
use crate::render::message;
use crate::syntax::{Glob, as_argument, format_keys, quote_if_needed};
use crate::tools::Stdin;

/// On a terminal, more lines would only push the first off the screen.
const MOST_SHOWN: u64 = 100;

#[derive(Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub struct KeyOptions {
    /// Only the keys that match a glob, as in 'session:*'; may be repeated
    #[arg(long = "match", value_name = "PATTERN")]
    patterns: Vec<OsString>,
    /// Only the keys in this file, one on each line as `keys` prints them; - is stdin
    #[arg(long, value_name = "FILE")]
    keys_from: Option<PathBuf>,
}

impl KeyOptions {
    pub fn takes_all(&self) -> bool {
        self.patterns.is_empty() && self.keys_from.is_none()
    }

    pub fn reads_stdin(&self) -> bool {
        self.keys_from.as_deref() == Some(Path::new("-"))
    }

    /// Reads the whole list, so that a bad line is refused before any key is changed.
    pub fn open(&self, stdin: Stdin) -> Result<KeySelection> {
        let pattern = Glob::any(self.patterns.iter().map(|text| text.as_encoded_bytes()));
        let list = self.keys_from.as_ref().map(|path| key_file::read(path, stdin, &pattern));
        Ok(KeySelection { list: list.transpose()?.map(Arc::new), pattern })
    }

    /// Follows "every key".
    pub fn describe(&self) -> String {
        let patterns = self.patterns.iter().map(|text| quote_if_needed(text.as_encoded_bytes()));
        let patterns: Vec<_> = patterns.map(|text| format!("`{text}`")).collect();
        let matching =
            (!patterns.is_empty()).then(|| format!("matching {}", patterns.join(" or ")));
        let listed =
            self.keys_from.as_ref().map(|path| format!("listed in {}", Stdin::name_of(path)));
        listed.into_iter().chain(matching).collect::<Vec<_>>().join(" and ")
    }
}

/// The keys that match the pattern and, if there is a list, are on it. Clones share the list.
#[derive(Clone, Default)]
pub struct KeySelection {
    pub pattern: Glob,
    /// It has only keys that match the pattern.
    pub list: Option<Arc<KeyList>>,
}

impl KeySelection {
    pub fn takes_all(&self) -> bool {
        self.pattern.matches_everything() && self.list.is_none()
    }

    /// As `report_missing`, for a copy that ended with `exit` after `count` keys. A pattern that
    /// matched no key is exit code 1 too.
    pub fn conclude(&self, count: u64, exit: Exit) -> Result<Exit> {
        if count == 0 && exit == Exit::Done && !self.pattern.matches_everything() {
            message::warning("no key matches");
            return self.report_missing().map(|_| Exit::No);
        }
        Ok(exit.max(self.report_missing()?))
    }

    /// Names the listed keys that were not found. Any such key is exit code 1.
    pub fn report_missing(&self) -> Result<Exit> {
        let Some(list) = &self.list else { return Ok(Exit::Done) };
        let mut warnings = KeyWarnings::default();
        for key in list.missing() {
            let key = key?;
            if warnings.shows_next() {
                message::warning(&format!("not found: {}", as_argument(&key)));
            }
        }
        Ok(if warnings.finish("did not find") == 0 { Exit::Done } else { Exit::No })
    }
}

/// Counts warnings of one kind, each about one key.
#[derive(Default)]
pub struct KeyWarnings(u64);

impl KeyWarnings {
    /// Counts one more, and says whether to show it.
    pub fn shows_next(&mut self) -> bool {
        self.0 += 1;
        self.0 <= MOST_SHOWN || !io::stderr().is_terminal()
    }

    /// Tells how many were not shown, after `verb`, and returns the number of all.
    pub fn finish(self, verb: &str) -> u64 {
        if self.0 > MOST_SHOWN && io::stderr().is_terminal() {
            let more = format_keys(self.0 - MOST_SHOWN);
            message::warning(&format!("{verb} {more} more; `2> FILE` lists them all"));
        }
        self.0
    }
}
