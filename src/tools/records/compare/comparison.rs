//! Walks the sorted fingerprints of two sides, and says of each key how they differ.

use std::time::Duration;

use super::fingerprint::{Facet, Fingerprints, KeyId, Value};
use crate::model::record::Timestamp;
use crate::model::{KeyType, Reply, Result, Unit};
use crate::net::interrupt;

/// The name of a difference, and what each side has.
pub type Difference = (&'static str, [Reply; 2]);

/// A key as one side has it.
pub struct Version {
    pub value: Value,
    pub expires_at: Option<Timestamp>,
}

pub struct Finding {
    pub key: KeyId,
    pub versions: [Option<Version>; 2],
    pub verdict: Verdict,
}

pub enum Verdict {
    Equal,
    Different(Vec<Difference>),
    /// One side or both could not read the key.
    Unreadable,
}

/// Yields a finding for each key, in order. A key that has expired on the only side that has it is
/// passed over.
pub struct Comparison {
    pub(super) sides: [Fingerprints; 2],
    pub(super) tolerance: Duration,
    /// When both sides had been read. What has expired by then may be missing from either.
    pub(super) now: Timestamp,
}

impl Version {
    /// Whether two readings of one side show the same key.
    pub fn is_same(versions: [&Option<Self>; 2], tolerance: Duration) -> bool {
        match versions {
            [Some(before), Some(after)] => {
                before.value == after.value
                    && !expiries_differ([before.expires_at, after.expires_at], tolerance)
            }
            [before, after] => before.is_none() && after.is_none(),
        }
    }
}

impl Iterator for Comparison {
    type Item = Result<Finding>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let heads = self.sides.iter().filter_map(|side| side.head.as_ref());
            let key = heads.map(|head| &head.key).min()?.clone();
            let found = interrupt::check().and_then(|()| self.compare(key));
            if let Some(found) = found.transpose() {
                return Some(found);
            }
        }
    }
}

impl Comparison {
    /// Takes every fingerprint of `key` from both sides.
    fn compare(&mut self, key: KeyId) -> Result<Option<Finding>> {
        let (mut versions, mut is_readable) = ([None, None], true);
        for (side, version) in self.sides.iter_mut().zip(&mut versions) {
            // A scan may return a key twice.
            while let Some(print) = side.pop_if(&key, |facet| !matches!(facet, Facet::Field(_)))? {
                match print.facet {
                    Facet::Key(value) => {
                        *version = Some(Version { value, expires_at: print.expires_at });
                    }
                    _ => is_readable = false,
                }
            }
        }
        let fields = self.first_differing_field(&key)?;
        let verdict = match &versions {
            _ if !is_readable => Verdict::Unreadable,
            [None, None] => return Ok(None),
            [Some(only), None] | [None, Some(only)] if self.now.has_reached(only.expires_at) => {
                return Ok(None);
            }
            [Some(here), None] => {
                Verdict::Different(vec![("only-here", [type_name(&here.value), Reply::Nil])])
            }
            [None, Some(there)] => {
                Verdict::Different(vec![("only-there", [Reply::Nil, type_name(&there.value)])])
            }
            [Some(here), Some(there)] => self.judge([here, there], fields),
        };
        Ok(Some(Finding { key, versions, verdict }))
    }

    fn judge(&self, versions: [&Version; 2], fields: Option<[Option<Timestamp>; 2]>) -> Verdict {
        let values @ [here, there] = versions.map(|version| &version.value);
        let expiries = versions.map(|version| version.expires_at);
        let mut differences = Vec::new();
        if here.key_type != there.key_type {
            differences.push(("type", values.map(type_name)));
        } else if !here.has_same_content(there) {
            differences.push(("value", values.map(length)));
        } else if let Some(expiries) = fields {
            differences.push(("field-ttl", self.ttls(expiries)));
        }
        if here.flags != there.flags {
            differences.push(("flags", values.map(|value| Reply::Int(value.flags.into()))));
        }
        if expiries_differ(expiries, self.tolerance) {
            differences.push(("ttl", self.ttls(expiries)));
        }
        if differences.is_empty() { Verdict::Equal } else { Verdict::Different(differences) }
    }

    /// Takes the expiring fields of `key`, and gives the expiries of the first that differs.
    fn first_differing_field(&mut self, key: &KeyId) -> Result<Option<[Option<Timestamp>; 2]>> {
        let mut differing = None;
        loop {
            let heads = self.sides.iter().filter_map(|side| side.head.as_ref());
            let names = heads.filter_map(|head| match head.facet {
                Facet::Field(name) if head.key == *key => Some(name),
                _ => None,
            });
            let Some(next) = names.min() else { return Ok(differing) };
            let mut expiries = [None, None];
            for (side, expiry) in self.sides.iter_mut().zip(&mut expiries) {
                let is_next = |facet: &Facet| matches!(facet, Facet::Field(name) if *name == next);
                while let Some(print) = side.pop_if(key, is_next)? {
                    *expiry = print.expires_at;
                }
            }
            differing = differing.or(expiries_differ(expiries, self.tolerance).then_some(expiries));
        }
    }

    fn ttls(&self, expiries: [Option<Timestamp>; 2]) -> [Reply; 2] {
        expiries.map(|expiry| match expiry {
            Some(time) => Reply::quantity(time.since(self.now).as_secs(), Unit::Seconds),
            None => Reply::Quantity(-1, Unit::Seconds),
        })
    }
}

fn length(value: &Value) -> Reply {
    let is_bytes = matches!(value.key_type, KeyType::String | KeyType::Other(_));
    Reply::quantity(value.length, if is_bytes { Unit::Bytes } else { Unit::Count })
}

fn type_name(value: &Value) -> Reply {
    Reply::text(value.key_type.name())
}

fn expiries_differ(expiries: [Option<Timestamp>; 2], tolerance: Duration) -> bool {
    match expiries {
        [Some(here), Some(there)] => here.since(there).max(there.since(here)) > tolerance,
        [here, there] => here != there,
    }
}
