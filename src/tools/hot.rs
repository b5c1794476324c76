//! `hot`: the busiest keys and prefixes.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::time::{Duration, Instant};

use foldhash::fast::RandomState;
use hashbrown::HashMap;

use crate::backend::{Client, HotKey, host_of};
use crate::model::{Bytes, Column, ErrorKind, Exit, Layout, Priority, Reply, Result};
use crate::render::report::Shape;
use crate::render::{Report, Section, message};
use crate::syntax::{format_count, format_duration, parse_duration};
use crate::target::Address;
use crate::tools::cells::{self, count, rate, share, size};
use crate::tools::each_node::{self, Partial};
use crate::tools::listing::filters::glob;

use crate::tools::monitor::skipped;
use crate::tools::prefixes::tree::{DEEPEST, Prefixes, Tally};
use crate::tools::traffic::Traffic;
use crate::tools::{Context, Job, Progress};

/// Past this, the less busy half of the keys is dropped.
const MOST_KEYS: usize = 200_000;

/// Watch the traffic for a while, and report the busiest keys, prefixes and clients
///
/// It follows the stream of `monitor`, which slows a busy server. Ctrl-C reports what it has seen.
/// Where a server tracks hot keys itself, after `hotkeys start`, its ranking is shown too.
#[derive(clap::Args)]
pub struct Hot {
    /// How long to watch
    #[arg(long = "for", value_name = "DURATION", default_value = "10s", value_parser = parse_duration)]
    duration: Duration,
    /// Only the keys that match this glob
    #[arg(long = "match", value_name = "PATTERN")]
    pattern: Option<OsString>,
    /// How many keys to show, and how many prefixes on each level
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    top: u32,
    /// How many levels of prefixes to show
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=DEEPEST.into()))]
    depth: u8,
}

/// A connection: the position of its node, and what that node's log calls it.
type Connection = (usize, String);

/// The weights are operations, and the marked ones are writes.
#[derive(Default)]
struct Counts {
    keys: HashMap<Bytes, KeyUse, RandomState>,
    /// A key joins the tree when it is dropped, or at the end.
    prefixes: Prefixes,
    has_dropped_keys: bool,
    /// The name or host of each connection that was open at the start.
    names: HashMap<Connection, String, RandomState>,
    /// The position in `clients` of each name or host.
    positions: HashMap<String, usize, RandomState>,
    clients: Vec<(String, Tally)>,
}

#[derive(Default)]
struct KeyUse {
    tally: Tally,
    /// By the Boyer-Moore vote, this is the client with most of the operations if any has most.
    main_client: usize,
    lead: u64,
}

impl Counts {
    fn client(&mut self, connection: &Connection) -> usize {
        let name =
            self.names.get(connection).map_or_else(|| host_of(&connection.1), String::as_str);
        *self.positions.entry_ref(name).or_insert_with(|| {
            self.clients.push((name.into(), Tally::default()));
            self.clients.len() - 1
        })
    }

    fn add(&mut self, key: &[u8], is_write: bool, client: usize) {
        let operation = Tally { keys: 0, weight: 1, marked: is_write.into() };
        self.clients[client].1 += operation;
        let used = self.keys.entry_ref(key).or_default();
        used.tally += operation;
        used.tally.keys = 1;
        if used.lead == 0 {
            used.main_client = client;
        }
        used.lead = if used.main_client == client { used.lead + 1 } else { used.lead - 1 };
        if self.keys.len() > MOST_KEYS {
            let mut weights: Vec<_> = self.keys.values().map(|used| used.tally.weight).collect();
            let median = *weights.select_nth_unstable(MOST_KEYS / 2).1;
            for (key, used) in self.keys.extract_if(|_, used| used.tally.weight <= median) {
                self.prefixes.add(&key, used.tally);
            }
            self.has_dropped_keys = true;
        }
    }

    fn into_report(mut self, top: usize, depth: u8, elapsed: Duration) -> Report {
        let mut keys: Vec<_> = self.keys.into_iter().collect();
        keys.iter().for_each(|(key, used)| self.prefixes.add(key, used.tally));
        keys.sort_unstable_by(|one, other| {
            (Reverse(one.1.tally.weight), &one.0).cmp(&(Reverse(other.1.tally.weight), &other.0))
        });
        keys.truncate(top);
        let total = self.prefixes.total().weight;
        let row = |name: Bytes, tally: Tally, depth: u8| {
            [
                Reply::Text(name),
                count(tally.weight),
                rate(tally.weight as f64 / elapsed.as_secs_f64()),
                share(tally.weight, total),
                count(tally.marked),
                Reply::Int(depth.into()),
            ]
        };
        let columns = |name| {
            [
                Column::new(name),
                Column::new("operations").titled("ops"),
                Column::new("per_second").titled("ops/s"),
                Column::new("share"),
                Column::new("writes").with_priority(Priority::Low),
                Column::new("depth").only_in(&[]),
            ]
        };
        let keys = keys.into_iter().map(|(key, used)| {
            row(key, used.tally, 1)
                .into_iter()
                .chain([Reply::text(&*self.clients[used.main_client].0)])
        });
        let key_columns = [
            &columns("key")[..],
            &[Column::new("client").only_in(&[Layout::Page, Layout::Document])],
        ]
        .concat();
        let mut clients = self.clients.clone();
        clients.sort_by_key(|(_, tally)| Reverse(tally.weight));
        let clients = clients
            .into_iter()
            .filter(|(_, tally)| tally.weight > 0)
            .take(top)
            .map(|(name, tally)| row(name.into(), tally, 1));
        let prefixes = self
            .prefixes
            .heaviest(top, depth)
            .into_iter()
            .map(|prefix| row(prefix.pattern, prefix.tally, prefix.depth));
        let seconds = Reply::Float(elapsed.as_millis() as f64 / 1000.0);
        Report::default()
            .headline(format!(
                "{} operations on keys in {}",
                format_count(total),
                format_duration(elapsed)
            ))
            .figures([("seconds", seconds), ("operations", count(total))])
            .only_in(Layout::DATA)
            .section(
                Section::new("keys", &key_columns, keys).each_called("key").titled("Busiest keys"),
            )
            .section(
                Section::new("prefixes", &columns("prefix"), prefixes)
                    .each_called("prefix")
                    .titled("Busiest prefixes")
                    .shaped(Shape::Tree { rest: None }),
            )
            .section(
                Section::new("clients", &columns("client"), clients)
                    .each_called("client")
                    .titled("Busiest clients"),
            )
    }
}

impl Job for Hot {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let target = context.backend.target().to_string();
        let mut progress = None;
        let watched = self.report(context.backend, |seen| {
            let progress = progress.get_or_insert_with(|| {
                message::note(&format!(
                    "Watching {target} for {}.",
                    format_duration(self.duration)
                ));
                Progress::new("Operations seen:", None)
            });
            progress.advance(seen);
        });
        drop(progress);
        let Partial { value: report, mut failures } = watched?;
        context.out.report(report)?;
        failures.pop().map_or(Ok(Exit::Done), Err)
    }
}

impl Hot {
    pub fn lasting(duration: Duration) -> Self {
        Self { duration, pattern: None, top: 10, depth: 4 }
    }

    /// Once it is watching, `on_progress` is called often with the number of new operations.
    pub fn report(
        &self,
        client: &mut Client,
        mut on_progress: impl FnMut(u64),
    ) -> Result<Partial<Report>> {
        let nodes = client.primaries()?;
        // Names and the servers' own rankings are extras, which many users are denied.
        let known =
            each_node::ask(client, nodes, |client, node| match client.node(node).clients() {
                Err(error) if error.is_connection() => Err(error),
                clients => {
                    Ok((clients.unwrap_or_default(), client.hot_keys(node).unwrap_or_default()))
                }
            });
        let (mut known, mut counts) =
            (known.map(|known| known.value).unwrap_or_default(), Counts::default());
        let ranking = self.ranking(
            known
                .iter_mut()
                .flat_map(|(node, (_, keys))| keys.drain(..).map(|key| (&*node, key)))
                .collect(),
        );
        let mut traffic =
            match (Traffic::start(client, self.pattern.clone(), Some(self.duration)), &ranking) {
                (Err(error), Some(_)) if error.kind() == ErrorKind::Server => {
                    let report =
                        Report::default().note(format!("The traffic cannot be watched: {error}"));
                    return Ok(Partial {
                        value: ranking.into_iter().fold(report, Report::section),
                        failures: Vec::new(),
                    });
                }
                (traffic, _) => traffic?,
            };
        for (node, (clients, _)) in &known {
            let position = traffic.nodes().iter().position(|watched| watched == node);
            counts.names.extend(clients.iter().filter_map(|client| {
                Some(((position?, client.log_name.clone()), client.label().into()))
            }));
        }
        on_progress(0);
        let start = Instant::now();
        let watched = tally(&mut traffic, client.target().database, &mut counts, on_progress);
        let (elapsed, missed) = (start.elapsed().min(self.duration), traffic.skipped());
        drop(traffic);
        let caveat = counts.has_dropped_keys.then_some(
            "There were too many keys to keep them all, so quiet ones may be counted too low.",
        );
        let report = counts.into_report(self.top as usize, self.depth, elapsed);
        let mut report = caveat
            .into_iter()
            .fold(ranking.into_iter().fold(report, Report::section), Report::note);
        report.caveat = caveat.map(String::from);
        let cut_short = watched.err().map(|error| {
            error.reworded(|why| format!("{why}; this covers only {}", format_duration(elapsed)))
        });
        Ok(Partial {
            value: report,
            failures: Vec::from_iter(cut_short.or((missed > 0).then(|| skipped(missed)))),
        })
    }

    fn ranking(&self, mut keys: Vec<(&Address, HotKey)>) -> Option<Section> {
        let pattern = glob(self.pattern.clone());
        keys.retain(|(_, hot)| pattern.matches(&hot.key));
        keys.sort_by_key(|(_, hot)| Reverse((hot.cpu_time, hot.network_bytes)));
        keys.truncate(self.top as usize);
        let columns = [
            "key".into(),
            Column::new("cpu_us").titled("CPU time"),
            Column::new("network_bytes").titled("network"),
            "node".into(),
        ];
        let rows = keys.into_iter().map(|(node, hot)| {
            [
                Reply::Text(hot.key),
                hot.cpu_time.map_or(Reply::Nil, cells::micros),
                hot.network_bytes.map_or(Reply::Nil, size),
                Reply::text(node.to_string()),
            ]
        });
        let section = Section::new("tracked", &columns, rows)
            .titled("Busiest keys by the server's own tracking");
        (!section.table.cells.is_empty()).then_some(section)
    }
}

fn tally(
    traffic: &mut Traffic,
    database: u32,
    counts: &mut Counts,
    mut on_progress: impl FnMut(u64),
) -> Result<()> {
    while let Some(mut batch) = traffic.next_batch()? {
        batch.retain(|seen| seen.operation.database == database && !seen.is_introspection());
        on_progress(batch.len() as u64);
        for mut observed in batch {
            let Some(name) = observed.operation.client.take() else { continue };
            let client = counts.client(&(observed.node, name));
            let keys = observed.keys().filter(|key| traffic.wants(key));
            keys.for_each(|key| counts.add(key, observed.is_write, client));
        }
    }
    Ok(())
}
