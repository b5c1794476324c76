//! The conditions that a key must meet, besides its name.

use std::time::Duration;

use super::Details;
use crate::model::{Error, IdleDoubt, KeyInfo, KeyType, Result, Ttl};
use crate::syntax::{did_you_mean, parse_duration, parse_size, quote_if_needed};

/// Redis makes every module name its types with this many characters.
const MODULE_TYPE_LENGTH: usize = 9;

#[derive(Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Filter {
    /// Only keys of this type: string, hash, list, set, zset, stream, or a module's
    #[arg(long = "type", value_name = "TYPE", value_parser = parse_type)]
    pub key_type: Option<KeyType>,
    /// Only keys that never expire
    #[arg(long)]
    pub no_ttl: bool,
    /// Only keys that take at least this much memory, such as 10kb
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub min_size: Option<u64>,
    /// Only keys that are known to be unused for this long, such as 7d
    #[arg(long = "idle", value_name = "DURATION", value_parser = parse_duration)]
    pub min_idle: Option<Duration>,
    /// Trust Redis's idle times, although it records no reads during a background save
    #[arg(long)]
    pub ignore_saves: bool,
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

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Passes,
    Fails,
    /// It meets the other conditions.
    UnknownIdle,
}

impl Filter {
    pub fn takes_all(&self) -> bool {
        self.needs().next().is_none()
    }

    /// The options that narrow the keys, in one spelling.
    pub fn words(&self) -> impl Iterator<Item = String> {
        let words = [
            self.key_type.as_ref().map(|key_type| format!("--type {}", key_type.name())),
            self.no_ttl.then(|| "--no-ttl".into()),
            self.min_size.map(|bytes| format!("--min-size {bytes}")),
            self.min_idle.map(|idle| format!("--idle {}", idle.as_secs_f64())),
        ];
        words.into_iter().flatten()
    }

    /// What `judge` needs to know of a key.
    pub fn details(&self) -> Details {
        let mut details = Details::default();
        self.needs().for_each(|(need, _)| need.add_to(&mut details));
        details
    }

    /// Fails if the server has denied a detail that it needs.
    pub fn judge(&self, info: &KeyInfo) -> Result<Verdict> {
        self.needs().try_for_each(|(need, option)| need.check(info, option))?;
        let types = self.key_type.as_ref().zip(info.key_type.as_ref());
        if types.is_some_and(|(wanted, found)| !found.is_named_as(wanted))
            || self.no_ttl && info.ttl != Some(Ttl::Persistent)
            || info.bytes < self.min_size
        {
            return Ok(Verdict::Fails);
        }
        let Some(min_idle) = self.min_idle else { return Ok(Verdict::Passes) };
        Ok(match self.doubt(info) {
            Some(IdleDoubt::SharedValue) => Verdict::UnknownIdle,
            _ if info.idle < Some(self.min_reported_idle()) => Verdict::Fails,
            Some(IdleDoubt::BackgroundSave { ended_ago }) if ended_ago >= min_idle => {
                Verdict::Passes
            }
            Some(_) => Verdict::UnknownIdle,
            None => Verdict::Passes,
        })
    }

    /// Why the key's idle time cannot be relied on, if it cannot.
    pub fn doubt(&self, info: &KeyInfo) -> Option<IdleDoubt> {
        let is_ignored = |doubt: &IdleDoubt| {
            self.ignore_saves && matches!(doubt, IdleDoubt::BackgroundSave { .. })
        };
        info.idle_doubt.filter(|doubt| !is_ignored(doubt))
    }

    /// The servers' clocks step once a second, so they report 1 s for a key used just before a step.
    pub(super) fn min_reported_idle(&self) -> Duration {
        let Some(idle) = self.min_idle.filter(|idle| !idle.is_zero()) else {
            return Duration::ZERO;
        };
        Duration::from_secs(idle.as_secs().saturating_add(1 + u64::from(idle.subsec_nanos() > 0)))
    }

    fn needs(&self) -> impl Iterator<Item = (Need, &'static str)> {
        [
            self.key_type.as_ref().map(|_| (Need::Type, "--type")),
            self.no_ttl.then_some((Need::Ttl, "--no-ttl")),
            self.min_size.map(|_| (Need::Size, "--min-size")),
            self.min_idle.map(|_| (Need::Idle, "--idle")),
        ]
        .into_iter()
        .flatten()
    }
}

/// A detail that an option cannot do without.
#[derive(Clone, Copy)]
pub enum Need {
    Type,
    Ttl,
    Size,
    Idle,
}

impl Need {
    pub fn add_to(self, details: &mut Details) {
        *match self {
            Self::Type => &mut details.key_type,
            Self::Ttl => &mut details.ttl,
            Self::Size => &mut details.bytes,
            Self::Idle => &mut details.idle,
        } = true;
    }

    /// Fails if the detail is missing. A guess would list or delete the wrong keys.
    pub fn check(self, info: &KeyInfo, option: &str) -> Result<()> {
        let (is_known, what, command) = match self {
            Self::Type => (info.key_type.is_some(), "type", "TYPE on the key"),
            Self::Ttl => (info.ttl.is_some(), "TTL", "PTTL on the key"),
            Self::Size => (info.bytes.is_some(), "size", "MEMORY USAGE on the key"),
            Self::Idle => (
                info.idle.is_some(),
                "idle time",
                "OBJECT IDLETIME, and a maxmemory-policy other than LFU; a dump needs an LRU policy",
            ),
        };
        if is_known {
            return Ok(());
        }
        let key = quote_if_needed(&info.key);
        let why = format!("{option} needs the {what} of `{key}`, which the server will not tell");
        Err(Error::incomplete(why).try_this(format!("it takes permission to run {command}")))
    }
}
