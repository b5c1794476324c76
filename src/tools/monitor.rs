//! `monitor`: every operation as it happens.

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::time::Duration;

use crate::model::{Error, Exit, Format, Reply, Result};
use crate::render::{Feed, message};
use crate::syntax::{as_argument, format_count, parse_duration};
use crate::target::Address;
use crate::tools::cells;
use crate::tools::traffic::{Sighting, Traffic};
use crate::tools::{Context, Job};

/// Print what clients do as it happens, on every node, until Ctrl-C
///
/// It slows a busy server. memcached logs no values, and logs any use of a key other than a store
/// as `get`. Under --prefix only the commands within the prefix are shown.
#[derive(clap::Args)]
pub struct Monitor {
    /// Only operations on a key that matches this glob
    #[arg(long = "match", value_name = "PATTERN")]
    pattern: Option<OsString>,
    /// Stop after this many operations
    #[arg(long, value_name = "N")]
    count: Option<NonZeroU64>,
    /// Stop after this long
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration)]
    duration: Option<Duration>,
}

/// Which columns there are.
#[derive(Clone, Copy)]
struct Layout {
    has_outcomes: bool,
    format: Format,
    names_nodes: bool,
}

impl Layout {
    fn row<T>(self, [time, node, client, database, outcome, keys, command]: [T; 7]) -> Vec<T> {
        let cells = [
            Some(time),
            self.names_nodes.then_some(node),
            Some(client),
            Some(if self.has_outcomes { outcome } else { database }),
            (self.format == Format::Json).then_some(keys),
            Some(command),
        ];
        cells.into_iter().flatten().collect()
    }

    fn cells(self, sighting: Sighting, node: &Address) -> Vec<Reply> {
        let keys = Reply::List(sighting.keys().map(|key| Reply::text(&**key)).collect());
        let operation = sighting.operation;
        let words: Vec<_> = operation.words.iter().map(|word| as_argument(word)).collect();
        self.row([
            cells::moment(operation.time, self.format),
            Reply::text(node.to_string()),
            operation.client.map_or(Reply::Nil, Reply::text),
            Reply::Int(operation.database.into()),
            operation.outcome.map_or(Reply::Nil, Reply::text),
            keys,
            Reply::text(words.join(" ")),
        ])
    }
}

impl Job for Monitor {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let mut traffic = Traffic::start(context.backend, self.pattern, self.duration)?;
        let layout = Layout {
            has_outcomes: traffic.has_outcomes,
            format: context.out.format(),
            names_nodes: traffic.nodes().len() > 1,
        };
        message::note(&format!("Watching {}; Ctrl-C stops.", context.backend.target()));
        let columns = layout.row(["time", "node", "client", "db", "outcome", "keys", "command"]);
        let mut feed = Feed::new(context.out, &columns);
        let (mut left, mut reported) = (self.count.map_or(u64::MAX, u64::from), 0);
        while left > 0
            && let Some(batch) = traffic.next_batch()?
        {
            for sighting in batch.into_iter().take(left.try_into().unwrap_or(usize::MAX)) {
                let node = &traffic.nodes()[sighting.node];
                feed.push(&mut layout.cells(sighting, node))?;
                left -= 1;
            }
            if traffic.skipped > reported {
                message::warning(skipped(traffic.skipped - reported).message());
                reported = traffic.skipped;
            }
        }
        Ok(if reported == 0 { Exit::Done } else { Exit::Incomplete })
    }
}

pub fn skipped(count: u64) -> Error {
    Error::incomplete(format!("the server was too busy to log {} operations", format_count(count)))
}
