//! Walks the sorted fingerprints of two sides, and lists where they differ.

use std::io;
use std::time::Duration;

use super::fingerprint::{Facet, Fingerprints, KeyId, Value};
use super::sorter::spool_failed;
use crate::model::record::Timestamp;
use crate::model::{KeyType, Reply, Result, Unit};
use crate::net::interrupt;
use crate::render::Listing;

/// The name of a difference, and what each side has.
type Difference = (&'static str, [Reply; 2]);

#[derive(Default)]
pub struct Totals {
    pub equal: u64,
    pub different: u64,
    /// The keys that are only here, and only there.
    pub only: [u64; 2],
}

pub struct Comparison {
    sides: [Fingerprints; 2],
    tolerance: Duration,
    shows_database: bool,
    /// When both sides had been read. What has expired by then may be missing from either.
    now: Timestamp,
    pub totals: Totals,
}

impl Comparison {
    pub fn new(
        sides: [Fingerprints; 2],
        now: Timestamp,
        tolerance: Duration,
        shows_database: bool,
    ) -> Self {
        Self { sides, tolerance, shows_database, now, totals: Totals::default() }
    }

    pub fn columns(&self) -> &'static [&'static str] {
        &["database", "key", "difference", "here", "there"][self.first_column()..]
    }

    fn first_column(&self) -> usize {
        usize::from(!self.shows_database)
    }

    pub fn list(&mut self, listing: &mut Listing) -> Result<()> {
        loop {
            let heads = self.sides.iter().filter_map(|side| side.head.as_ref());
            let Some(key) = heads.map(|head| &head.key).min().cloned() else { return Ok(()) };
            interrupt::check()?;
            for (name, [here, there]) in self.compare(&key).map_err(spool_failed)? {
                let database = Reply::Int(key.database.into());
                let mut row =
                    [database, Reply::text(key.name.clone()), Reply::text(name), here, there];
                listing.push(&mut row[self.first_column()..])?;
            }
        }
    }

    /// Takes every fingerprint of `key` from both sides.
    fn compare(&mut self, key: &KeyId) -> io::Result<Vec<Difference>> {
        let (mut found, mut is_readable) = ([None, None], true);
        for (side, found) in self.sides.iter_mut().zip(&mut found) {
            // A scan may return a key twice.
            while let Some(print) = side.pop_if(key, |facet| !matches!(facet, Facet::Field(_)))? {
                match print.facet {
                    Facet::Key(value) => *found = Some((value, print.expires_at)),
                    _ => is_readable = false,
                }
            }
        }
        let fields = self.first_differing_field(key)?;
        let type_name = |value: &Value| Reply::text(value.key_type.name());
        Ok(match found {
            _ if !is_readable => Vec::new(),
            [None, None] => Vec::new(),
            [Some((_, expiry)), None] | [None, Some((_, expiry))]
                if self.now.has_reached(expiry) =>
            {
                Vec::new()
            }
            [Some((value, _)), None] => {
                self.totals.only[0] += 1;
                vec![("only-here", [type_name(&value), Reply::Nil])]
            }
            [None, Some((value, _))] => {
                self.totals.only[1] += 1;
                vec![("only-there", [Reply::Nil, type_name(&value)])]
            }
            [Some((here, our_expiry)), Some((there, their_expiry))] => {
                let (values, expiries) = ([&here, &there], [our_expiry, their_expiry]);
                let mut differences = Vec::new();
                if here.key_type != there.key_type {
                    differences.push(("type", values.map(type_name)));
                } else if !here.has_same_content(&there) {
                    differences.push(("value", values.map(length)));
                } else if let Some(expiries) = fields {
                    differences.push(("field-ttl", self.ttls(expiries)));
                }
                if here.flags != there.flags {
                    differences.push(("flags", values.map(|value| Reply::Int(value.flags.into()))));
                }
                if self.expiries_differ(expiries) {
                    differences.push(("ttl", self.ttls(expiries)));
                }
                let Totals { equal, different, .. } = &mut self.totals;
                *if differences.is_empty() { equal } else { different } += 1;
                differences
            }
        })
    }

    /// Takes the expiring fields of `key`, and gives the expiries of the first that differs.
    fn first_differing_field(&mut self, key: &KeyId) -> io::Result<Option<[Option<Timestamp>; 2]>> {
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
            differing = differing.or(self.expiries_differ(expiries).then_some(expiries));
        }
    }

    fn expiries_differ(&self, expiries: [Option<Timestamp>; 2]) -> bool {
        match expiries {
            [Some(here), Some(there)] => here.since(there).max(there.since(here)) > self.tolerance,
            [here, there] => here != there,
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
