//! The options that say which keys a tool works on.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::num::NonZeroU32;

use crate::backend::Filter;

use crate::syntax::{Glob, as_argument};

#[derive(Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Filters {
    #[command(flatten)]
    pub filter: Filter,

    /// Handle at most this many keys a second
    #[arg(long, value_name = "N")]
    pub rate: Option<NonZeroU32>,
}

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Patterns {
    /// Redis's glob: *, ?, [a-z], [^a], and \ to escape [default: *]
    pattern: Option<OsString>,
    /// A further glob; may be repeated, and a key must match one of them
    #[arg(long = "match", value_name = "PATTERN")]
    further: Vec<OsString>,
}

impl Patterns {
    fn all(&self) -> impl Iterator<Item = &[u8]> {
        self.pattern.iter().chain(&self.further).map(|text| text.as_encoded_bytes())
    }

    pub fn glob(&self) -> Glob {
        Glob::any(self.all())
    }

    /// The same text for the same patterns, however they were given.
    pub fn words(&self) -> String {
        let words: BTreeSet<_> = self.all().map(as_argument).collect();
        if words.is_empty() { "*".into() } else { Vec::from_iter(words).join(" --match ") }
    }
}

pub fn glob(pattern: Option<OsString>) -> Glob {
    pattern.map_or_else(Glob::default, |pattern| Glob::new(pattern.into_encoded_bytes()))
}
