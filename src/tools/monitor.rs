//! `monitor`: every operation as it happens.

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::time::Duration;

use crate::backend::Observed;
use crate::model::{Column, Error, Exit, Layout, Reply, Result};
use crate::render::{Feed, message};
use crate::syntax::{as_argument, format_count, parse_duration};
use crate::target::Address;
use crate::tools::cells;
use crate::tools::traffic::Traffic;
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

impl Job for Monitor {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let mut traffic = Traffic::start(context.backend, self.pattern, self.duration)?;

        message::note(&format!("Watching {}; Ctrl-C stops.", context.backend.target()));
        let shown_if = |is_shown| if is_shown { Layout::ALL } else { &[] };
        let columns = [
            Column::new("time"),
            Column::new("node").only_in(shown_if(traffic.nodes().len() > 1)),
            Column::new("client"),
            Column::new("db").only_in(shown_if(!traffic.has_outcomes)),
            Column::new("outcome").only_in(shown_if(traffic.has_outcomes)),
            Column::new("keys").only_in(&[Layout::Document]),
            Column::new("command"),
        ];
        let mut feed = Feed::new(context.out, &columns);
        let (mut left, mut reported) = (self.count.map_or(u64::MAX, u64::from), 0);
        while left > 0
            && let Some(batch) = traffic.next_batch()?
        {
            for observed in batch.into_iter().take(left.try_into().unwrap_or(usize::MAX)) {
                let node = &traffic.nodes()[observed.node];
                feed.push(&mut row(observed, node))?;
                left -= 1;
            }
            if traffic.skipped() > reported {
                message::warning(skipped(traffic.skipped() - reported).message());
                reported = traffic.skipped();
            }
        }
        Ok(if reported == 0 { Exit::Done } else { Exit::Incomplete })
    }
}

fn row(observed: Observed, node: &Address) -> [Reply; 7] {
    let keys = Reply::List(observed.keys().map(|key| Reply::text(&**key)).collect());
    let operation = observed.operation;
    let words: Vec<_> = operation.words.iter().map(|word| as_argument(word)).collect();
    [
        cells::timestamp(operation.time),
        Reply::text(node.to_string()),
        operation.client.map_or(Reply::Nil, Reply::text),
        Reply::Int(operation.database.into()),
        operation.outcome.map_or(Reply::Nil, Reply::text),
        keys,
        Reply::text(words.join(" ")),
    ]
}

pub fn skipped(count: u64) -> Error {
    Error::incomplete(format!("the server was too busy to log {} operations", format_count(count)))
}
