//! `diff`: compares the keys here with those of another server or an archive.

use std::ffi::OsString;
use std::hash::RandomState;
use std::io;
use std::path::Path;
use std::time::Duration;

use super::fingerprint::{Collector, Facet, Fingerprints, Value};
use super::report::{Report, keys};
use super::source::{Selection, Source};
use crate::backend::records;
use crate::model::record::Timestamp;
use crate::model::{Error, ErrorKind, Exit, Format, KeyType, Reply, Result, Unit};
use crate::net::interrupt;
use crate::render::Listing;
use crate::syntax::{format_count, parse_duration};
use crate::target::is_target;
use crate::tools::{Context, Job};

/// Compare the keys here with another server's, or with an archive
///
/// Lists the keys that are on one side only, or differ in type, value, flags or TTL. The exit code
/// is 0 when both sides are equal, and 1 when not.
#[derive(clap::Args)]
pub struct Diff {
    /// A URL, a @profile or an archive; - is stdin
    other: OsString,
    #[command(flatten)]
    selection: Selection,
    /// How far apart two expiries may be and still count as equal
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = parse_duration)]
    ttl_tolerance: Duration,
}

/// The name of a difference, and what each side has.
type Difference = (&'static str, [Reply; 2]);

#[derive(Default)]
struct Totals {
    equal: u64,
    different: u64,
    /// Here, and there.
    only: [u64; 2],
}

struct Comparison {
    sides: [Fingerprints; 2],
    tolerance: Duration,
    /// When both sides had been read. What has expired by then may be missing from either.
    now: Timestamp,
    totals: Totals,
}

impl Job for Diff {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let mut sources = self.sources(context)?;
        let mut report = Report::new("comparing", sources.iter().map(|side| side.expected).sum());
        let sides = collect(&mut sources, &mut report)?;
        let mut databases = sources.map(|side| side.header.other_databases).concat();
        databases.sort_unstable();
        databases.dedup();
        let summary = report.close("the comparison", databases);

        let (tolerance, now) = (self.ttl_tolerance, Timestamp::now());
        let mut comparison = Comparison { sides, tolerance, now, totals: Totals::default() };
        let is_table = context.out.format() == Format::Table;
        let mut listing = Listing::new(context.out, &["key", "difference", "here", "there"]);
        let listed = comparison.list(&mut listing);
        let Totals { equal, different, only } = comparison.totals;
        let is_equal = different == 0 && only == [0; 2];
        let listed = match listed {
            // The summary says it better than an empty table.
            Ok(()) if is_equal && is_table => Ok(()),
            listed => listed.and(listing.finish()),
        };
        match listed.and_then(|()| context.out.flush()) {
            // Whoever stops reading has seen a difference, and must not hear that there is none.
            Err(error) if error.kind() == ErrorKind::ClosedPipe && !is_equal => {
                return Ok(Exit::No);
            }
            listed => listed?,
        }
        let [different, here, there] = [different, only[0], only[1]].map(format_count);
        let exit = summary.note(format!(
            "{} equal, {different} different, {here} only here, {there} only there",
            keys(equal)
        ));
        Ok(exit.max(if is_equal { Exit::Done } else { Exit::No }))
    }
}

impl Diff {
    /// Here, and there.
    fn sources(&self, context: &mut Context) -> Result<[Source; 2]> {
        if !is_target(self.other.as_encoded_bytes()) {
            let there = Source::archive(context, Path::new(&self.other), &self.selection).map_err(
                |error| {
                    let may_be_address =
                        self.other.as_encoded_bytes().contains(&b':') && error.hint().is_none();
                    error.with_hint(may_be_address.then(|| {
                        "write a server as redis://HOST:PORT or memcached://HOST:PORT".into()
                    }))
                },
            )?;
            return Ok([Source::server(context.backend, &self.selection)?, there]);
        }
        let mut other = (context.open)(&self.other.to_string_lossy())?;
        let is_shared = records::share_a_server(context.backend, &mut *other)?;
        let [ours, theirs] =
            [context.backend.target(), other.target()].map(|end| is_shared.then_some(end.database));
        Ok([
            Source::server(context.backend, &self.selection)?.accounting_for(theirs),
            Source::server(&mut *other, &self.selection)?.accounting_for(ours),
        ])
    }
}

/// Takes from both sides in turn, so that they are seen at about the same time.
fn collect(sources: &mut [Source; 2], report: &mut Report) -> Result<[Fingerprints; 2]> {
    let hasher = RandomState::new();
    let mut collectors = [(); 2].map(|()| Collector::new(hasher.clone()));
    let mut has_more = true;
    while std::mem::take(&mut has_more) {
        for (source, collector) in sources.iter_mut().zip(&mut collectors) {
            if let Some(batch) = source.next_batch()? {
                report.take_in(&batch);
                collector.add(batch).map_err(spool_failed)?;
                has_more = true;
            }
        }
    }
    let [here, there] = collectors.map(|collector| collector.finish().map_err(spool_failed));
    Ok([here?, there?])
}

impl Comparison {
    fn list(&mut self, listing: &mut Listing) -> Result<()> {
        loop {
            let heads = self.sides.iter().filter_map(|side| side.head.as_ref());
            let Some(key) = heads.map(|head| &head.key).min().cloned() else { return Ok(()) };
            interrupt::check()?;
            for (name, [here, there]) in self.compare(&key).map_err(spool_failed)? {
                listing.push(&mut [Reply::text(key.clone()), Reply::text(name), here, there])?;
            }
        }
    }

    /// Takes every fingerprint of `key` from both sides.
    fn compare(&mut self, key: &[u8]) -> io::Result<Vec<Difference>> {
        let (mut found, mut is_readable) = ([None, None], true);
        for (side, found) in self.sides.iter_mut().zip(&mut found) {
            // A scan may have come across a key twice.
            while let Some(print) = side.pop_if(key, |facet| !matches!(facet, Facet::Field(_)))? {
                match print.facet {
                    Facet::Key(value) => *found = Some((value, print.expires_at)),
                    _ => is_readable = false,
                }
            }
        }
        let fields = self.first_field_apart(key)?;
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
                } else if here.digest != there.digest {
                    differences.push(("value", values.map(length)));
                } else if let Some(expiries) = fields {
                    differences.push(("field-ttl", self.ttls(expiries)));
                }
                if here.flags != there.flags {
                    differences.push(("flags", values.map(|value| Reply::Int(value.flags.into()))));
                }
                if self.are_apart(expiries) {
                    differences.push(("ttl", self.ttls(expiries)));
                }
                let Totals { equal, different, .. } = &mut self.totals;
                *if differences.is_empty() { equal } else { different } += 1;
                differences
            }
        })
    }

    /// Takes the expiring fields of `key`, and gives the expiries of the first that differs.
    fn first_field_apart(&mut self, key: &[u8]) -> io::Result<Option<[Option<Timestamp>; 2]>> {
        let mut apart = None;
        loop {
            let heads = self.sides.iter().filter_map(|side| side.head.as_ref());
            let names = heads.filter_map(|head| match head.facet {
                Facet::Field(name) if head.key == key => Some(name),
                _ => None,
            });
            let Some(next) = names.min() else { return Ok(apart) };
            let mut expiries = [None, None];
            for (side, expiry) in self.sides.iter_mut().zip(&mut expiries) {
                let is_next = |facet: &Facet| matches!(facet, Facet::Field(name) if *name == next);
                while let Some(print) = side.pop_if(key, is_next)? {
                    *expiry = print.expires_at;
                }
            }
            apart = apart.or(self.are_apart(expiries).then_some(expiries));
        }
    }

    fn are_apart(&self, expiries: [Option<Timestamp>; 2]) -> bool {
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

fn spool_failed(error: io::Error) -> Error {
    Error::local("keep the comparison in a temporary file", &error)
        .try_this("TMPDIR names another folder for it")
}
