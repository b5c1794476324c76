//! A server's settings, and how they differ between servers.

use std::collections::{BTreeMap, BTreeSet};

pub type Settings = BTreeMap<String, Setting>;

pub struct Setting {
    value: String,
    agreement: Agreement,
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

impl Setting {
    pub(super) fn new(value: String, agreement: Agreement) -> Self {
        Self { value, agreement }
    }
}

/// The settings that are not the same on all of `servers`, by name.
pub fn differences(servers: &[&Settings]) -> Vec<Difference> {
    let names: BTreeSet<_> = servers.iter().flat_map(|settings| settings.keys()).collect();
    let difference = |name: &String| {
        let found = || servers.iter().map(|settings| settings.get(name));
        let values = || found().map(|setting| setting.map(|setting| &setting.value));
        let shown = |value: &String| {
            if is_secret(name) && !value.is_empty() { "***".into() } else { value.clone() }
        };
        let agreement = found().flatten().next()?.agreement;
        (values().min() != values().max()).then(|| Difference {
            name: name.clone(),
            agreement,
            values: values().map(|value| value.map(shown)).collect(),
        })
    };
    names.into_iter().filter_map(difference).collect()
}

fn is_secret(name: &str) -> bool {
    name.ends_with("auth") || ["pass", "secret", "token"].iter().any(|part| name.contains(part))
}
