//! The options that say which keys a tool works on.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::time::Duration;

use crate::backend::{Details, Scan};
use crate::model::{Error, KeyInfo, KeyType, Result, Ttl};
use crate::syntax::{Glob, did_you_mean, parse_duration, parse_size, quote_if_needed};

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
    /// Only keys that have not been used for this long, such as 7d
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub idle: Option<Duration>,
    /// Handle at most this many keys a second
    #[arg(long, value_name = "N")]
    pub rate: Option<NonZeroU32>,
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

/// A detail that an option cannot do without.
#[derive(Clone, Copy)]
pub enum Need {
    Ttl,
    Size,
    Idle,
}

impl Need {
    pub fn add_to(self, details: &mut Details) {
        *match self {
            Self::Ttl => &mut details.ttl,
            Self::Size => &mut details.bytes,
            Self::Idle => &mut details.idle,
        } = true;
    }

    /// To guess instead would list, or delete, the wrong keys.
    pub fn check(self, info: &KeyInfo, option: &str) -> Result<()> {
        let (is_known, what, hint) = match self {
            Self::Ttl => {
                (info.ttl.is_some(), "expiry", "it takes permission to run PTTL on the key")
            }
            Self::Size => {
                (info.bytes.is_some(), "size", "it takes permission to run MEMORY USAGE on the key")
            }
            Self::Idle => (
                info.idle.is_some(),
                "idle time",
                "it takes permission to run OBJECT IDLETIME, and a maxmemory-policy other than LFU",
            ),
        };
        if is_known {
            return Ok(());
        }
        let key = quote_if_needed(&info.key);
        Err(Error::incomplete(format!(
            "{option} needs the {what} of `{key}`, which the server will not tell"
        ))
        .try_this(hint))
    }
}

impl Filters {
    pub fn narrow(&self) -> bool {
        self.key_type.is_some() || self.needs().next().is_some()
    }

    /// A scan that also finds out what the filters go by.
    pub fn scan(&self, pattern: &Glob, mut details: Details) -> Scan {
        self.needs().for_each(|(need, _)| need.add_to(&mut details));
        Scan { pattern: pattern.clone(), key_type: self.key_type.clone(), details }
    }

    fn needs(&self) -> impl Iterator<Item = (Need, &'static str)> {
        [
            self.no_ttl.then_some((Need::Ttl, "--no-ttl")),
            self.min_size.map(|_| (Need::Size, "--min-size")),
            self.idle.map(|_| (Need::Idle, "--idle")),
        ]
        .into_iter()
        .flatten()
    }

    pub fn apply(&self, page: &mut Vec<KeyInfo>) -> Result<()> {
        for (need, option) in self.needs() {
            page.iter().try_for_each(|info| need.check(info, option))?;
        }
        page.retain(|info| {
            (!self.no_ttl || info.ttl == Some(Ttl::Persistent))
                && info.bytes >= self.min_size
                && info.idle >= self.idle
        });
        Ok(())
    }
}
