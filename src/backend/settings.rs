//! A server's settings, and how they differ between servers.

use foldhash::fast::RandomState;
use hashbrown::HashMap;

use super::RawStats;

pub struct Settings {
    values: RawStats,
    agreement: fn(&str) -> Agreement,
}

/// How far the nodes of one deployment should agree on a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agreement {
    /// Otherwise clients see different behaviour from key to key, or after a failover.
    Required,
    Usual,
    /// Each node has its own, as with a port.
    None,
}

/// The only way to read a setting's value, so that a secret is always masked.
pub struct Difference {
    pub name: String,
    pub agreement: Agreement,
    /// One for each server, and `None` where it lacks the setting.
    pub values: Vec<Option<String>>,
}

impl Settings {
    pub(super) fn new(values: RawStats, agreement: fn(&str) -> Agreement) -> Self {
        Self { values, agreement }
    }
}

/// The settings that are not the same on all of `servers`, by name.
pub fn differences(servers: &[&Settings]) -> Vec<Difference> {
    let mut by_name = HashMap::<_, _, RandomState>::default();
    for (index, settings) in servers.iter().enumerate() {
        for (name, value) in settings.values.iter() {
            by_name.entry(name).or_insert_with(|| vec![None; servers.len()])[index] = Some(value);
        }
    }
    by_name.retain(|_, values| values.iter().any(|value| *value != values[0]));
    let difference = |(name, values): (&str, Vec<Option<&str>>)| {
        let masked =
            |value: &str| if is_secret(name) && !value.is_empty() { "***" } else { value }.into();
        let values = values.into_iter().map(|value| value.map(masked)).collect();
        Difference { name: name.into(), agreement: (servers[0].agreement)(name), values }
    };
    let mut differing: Vec<_> = by_name.into_iter().map(difference).collect();
    differing.sort_by(|one, other| one.name.cmp(&other.name));
    differing
}

fn is_secret(name: &str) -> bool {
    name.ends_with("auth") || ["pass", "secret", "token"].iter().any(|part| name.contains(part))
}
