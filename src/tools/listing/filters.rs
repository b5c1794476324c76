//! The options that say which keys a tool works on.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::num::NonZeroU32;
use std::time::Duration;

use crate::backend::Filter;
use crate::model::{Error, KeyType, Result};

use crate::syntax::{Glob, as_argument, did_you_mean, parse_duration, parse_size};

/// Redis makes every module name its types with this many characters.
const MODULE_TYPE_LENGTH: usize = 9;

#[derive(Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Filters {
    /// Only keys of this type: string, hash, list, set, zset, stream, or a module's
    #[arg(long = "type", value_name = "TYPE", value_parser = parse_type)]
    key_type: Option<KeyType>,
    /// Only keys that never expire
    #[arg(long)]
    no_ttl: bool,
    /// Only keys that take at least this much memory, such as 10kb
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    min_size: Option<u64>,
    /// Only keys that are known to be unused for this long, such as 7d
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub idle: Option<Duration>,
    /// Trust Redis's idle times, although it records no reads during a background save
    #[arg(long)]
    ignore_saves: bool,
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

fn parse_type(name: &str) -> Result<KeyType> {
    let known = KeyType::KNOWN;
    match KeyType::named(name.as_bytes()) {
        _ if name.to_lowercase().starts_with("sorted") => Ok(KeyType::SortedSet),
        Some(found) if known.contains(&found) => Ok(found),
        Some(other) if name.len() == MODULE_TYPE_LENGTH || name == "array" => Ok(other),
        _ => Err(Error::usage(did_you_mean(name, known.iter().map(KeyType::name)).unwrap_or_else(
            || "the types are string, hash, list, set, zset, stream and those of modules".into(),
        ))),
    }
}

pub fn glob(pattern: Option<OsString>) -> Glob {
    pattern.map_or_else(Glob::default, |pattern| Glob::new(pattern.into_encoded_bytes()))
}

impl Filters {
    /// The options that narrow the keys, in one spelling.
    pub fn words(&self) -> impl Iterator<Item = String> {
        let words = [
            self.key_type.as_ref().map(|key_type| format!("--type {}", key_type.name())),
            self.no_ttl.then(|| "--no-ttl".into()),
            self.min_size.map(|bytes| format!("--min-size {bytes}")),
            self.idle.map(|idle| format!("--idle {}", idle.as_secs_f64())),
        ];
        words.into_iter().flatten()
    }

    pub fn filter(&self) -> Filter {
        Filter {
            key_type: self.key_type.clone(),
            no_ttl: self.no_ttl,
            min_size: self.min_size,
            min_idle: self.idle,
            ignores_saves: self.ignore_saves,
        }
    }
}
