//! `hot`: the busiest keys and prefixes.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::time::{Duration, Instant};

use foldhash::fast::RandomState;
use hashbrown::{HashMap, HashSet};

use crate::backend::{Client, Greeting, HotKey, host_of};
use crate::model::{Bytes, Column, ErrorKind, Exit, Layout, Priority, Reply, Result};
use crate::render::report::Shape;
use crate::render::{Report, Section, message};
use crate::syntax::{format_count, format_duration, parse_duration};
use crate::target::Address;
use crate::tools::cells::{self, count, rate, share, size};
use crate::tools::each_node::{self, PRIMARIES};
use crate::tools::listing::filters::glob;
use crate::tools::monitor::skipped;
use crate::tools::prefixes::tree::{DEEPEST, Prefixes, Tally};
use crate::tools::traffic::Traffic;
use crate::tools::{Context, Job, Progress};

/// Past this, the less busy half of the keys is dropped.
const MOST_KEYS: usize = 200_000;
/// Only this many of the busiest keys are measured, so as not to hold up the server.
const MOST_MEASURED: usize = 100;
const DROPPED_KEYS: &str =
    "There were too many keys to keep them all, so quiet ones may be counted too low.";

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
    own: HashSet<Connection, RandomState>,
    /// The position in `clients` of each name or host.
    positions: HashMap<String, usize, RandomState>,
    clients: Vec<(String, Tally)>,
    /// The commands without a key, which count only for their clients.
    keyless: u64,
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

    /// Leaves out greetings, and cachectl's own connections.
    fn add_keyless(&mut self, connection: Connection, greeting: Option<Greeting>, is_write: bool) {
        if greeting == Some(Greeting::Own) {
            self.names.insert(connection.clone(), env!("CARGO_PKG_NAME").into());
            self.own.insert(connection);
        } else if greeting.is_none() && !self.own.contains(&connection) {
            let client = self.client(&connection);
            self.clients[client].1 += Tally { keys: 0, weight: 1, marked: is_write.into() };
            self.keyless += 1;
        }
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

    /// `backend` is asked for the sizes of the keys.
    fn into_report(
        mut self,
        top: usize,
        depth: u8,
        elapsed: Duration,
        backend: Option<&mut Client>,
    ) -> Report {
        let mut keys: Vec<_> = self.keys.into_iter().collect();
        keys.iter().for_each(|(key, used)| self.prefixes.add(key, used.tally));
        keys.sort_unstable_by(|(one, of_one), (other, of_other)| {
            of_other.tally.weight.cmp(&of_one.tally.weight).then(one.cmp(other))
        });
        let total = self.prefixes.total().weight;
        let row = |name: Bytes, Tally { weight, marked, .. }, total, last: Vec<Reply>| {
            let per_second = rate(weight as f64 / elapsed.as_secs_f64());
            let cells = [Reply::Text(name), count(weight), per_second, share(weight, total)];
            cells.into_iter().chain([count(marked)]).chain(last)
        };
        let columns = |name, last: Vec<Column>| {
            let columns = [
                Column::new(name),
                Column::new("operations").titled("ops"),
                Column::new("per_second").titled("ops/s"),
                Column::new("share"),
                Column::new("writes").with_priority(Priority::Low),
            ];
            Vec::from_iter(columns.into_iter().chain(last))
        };

        keys.truncate(top);
        let measured = keys.iter().map(|(key, _)| key).take(MOST_MEASURED);
        let mut sizes = backend.map(|backend| backend.sizes(measured)).into_iter().flatten();
        let rows = keys.into_iter().map(|(key, used)| {
            let bytes = sizes.next().flatten().map_or(Reply::Nil, size);
            row(
                key,
                used.tally,
                total,
                vec![bytes, Reply::text(&*self.clients[used.main_client].0)],
            )
        });
        let last = [Column::new("bytes").titled("size"), Column::new("client")];
        let last = last.map(|column| column.only_in(&[Layout::Page, Layout::Document]));
        let keys = Section::new("keys", &columns("key", last.into()), rows).each_called("key");

        let rows = self.prefixes.heaviest(top, depth).into_iter();
        let rows =
            rows.map(|at| row(at.pattern, at.tally, total, vec![Reply::Int(at.depth.into())]));
        let last = Column::new("depth").only_in(&[]);
        let prefixes = Section::new("prefixes", &columns("prefix", vec![last]), rows);

        self.clients.retain(|(_, tally)| tally.weight > 0);
        self.clients.sort_by_key(|(_, tally)| Reverse(tally.weight));
        let rows = self
            .clients
            .into_iter()
            .take(top)
            .map(|(name, tally)| row(name.into(), tally, total + self.keyless, Vec::new()));
        let clients =
            Section::new("clients", &columns("client", Vec::new()), rows).each_called("client");

        let seconds = Reply::Float(elapsed.as_millis() as f64 / 1000.0);
        let (operations, time) = (format_count(total), format_duration(elapsed));
        let keyless = match self.keyless {
            0 => String::new(),
            keyless => format!(", and {} without a key", format_count(keyless)),
        };
        let tree = Shape::Tree { rest: None };
        Report::default()
            .headline(format!("{operations} operations on keys in {time}{keyless}"))
            .figures([
                ("seconds", seconds),
                ("operations", count(total)),
                ("keyless_operations", count(self.keyless)),
            ])
            .only_in(Layout::DATA)
            .section(keys.titled("Busiest keys"))
            .section(prefixes.each_called("prefix").titled("Busiest prefixes").shaped(tree))
            .section(clients.titled("Busiest clients"))
    }
}

impl Job for Hot {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let client = &mut *context.backend;
        // Names and the servers' own rankings are extras, which many users are denied.
        let known = each_node::ask(client, PRIMARIES, |node| match node.server.clients() {
            Err(error) if error.is_connection() => Err(error),
            clients => Ok((clients.unwrap_or_default(), node.hot_keys().unwrap_or_default())),
        });
        let known = known.map(|known| known.value).unwrap_or_default();
        let ranked =
            known.iter().flat_map(|(node, (_, keys))| keys.iter().map(move |key| (node, key)));
        let ranking = self.ranking(ranked.collect());
        let mut traffic =
            match (Traffic::start(client, self.pattern, Some(self.duration)), ranking.is_some()) {
                (Err(error), true) if error.kind() == ErrorKind::Server => {
                    let report =
                        Report::default().note(format!("The traffic cannot be watched: {error}"));
                    context.out.report(ranking.into_iter().fold(report, Report::section))?;
                    return Ok(Exit::Done);
                }
                (traffic, _) => traffic?,
            };
        let mut counts = Counts::default();
        for (node, (clients, _)) in &known {
            let position = traffic.watch.addresses.iter().position(|watched| watched == node);
            let Some(position) = position else { continue };
            for client in clients {
                let connection = (position, client.log_name.clone());
                counts.own.extend(client.is_own.then(|| connection.clone()));
                counts.names.insert(connection, client.label().into());
            }
        }
        let duration = format_duration(self.duration);
        message::note(&format!("Watching {} for {duration}.", client.target()));
        let start = Instant::now();
        let watched = tally(&mut traffic, client.target().database, &mut counts);
        let (elapsed, missed) = (start.elapsed().min(self.duration), traffic.watch.skipped);
        drop(traffic);
        let caveat = counts.has_dropped_keys.then_some(DROPPED_KEYS);
        let report = counts.into_report(
            self.top as usize,
            self.depth,
            elapsed,
            watched.is_ok().then_some(client),
        );
        let mut report = ranking.into_iter().fold(report, Report::section);
        report.caveat = caveat.map(String::from);
        context.out.report(caveat.into_iter().fold(report, Report::note))?;
        let covers = |why: &str| format!("{why}; this covers only {}", format_duration(elapsed));
        watched.map_err(|error| error.reworded(covers))?;
        if missed > 0 { Err(skipped(missed)) } else { Ok(Exit::Done) }
    }
}

impl Hot {
    fn ranking(&self, mut keys: Vec<(&Address, &HotKey)>) -> Option<Section> {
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
                Reply::text(&*hot.key),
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

fn tally(traffic: &mut Traffic, database: u32, counts: &mut Counts) -> Result<()> {
    let mut progress = Progress::new("Operations seen:", None);
    while let Some(mut batch) = traffic.next_batch()? {
        batch.retain(|seen| seen.operation.database == database && !seen.is_introspection());
        progress.advance(batch.len() as u64);
        for mut observed in batch {
            let Some(name) = observed.operation.client.take() else { continue };
            let connection = (observed.node, name);
            if observed.keys().next().is_none() {
                counts.add_keyless(connection, observed.operation.greeting, observed.is_write);
                continue;
            }
            let client = counts.client(&connection);
            let keys = observed.keys().filter(|key| traffic.wants(key));
            keys.for_each(|key| counts.add(key, observed.is_write, client));
        }
    }
    Ok(())
}
