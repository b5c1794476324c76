//! `monitor`: every operation as it happens.

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::time::Duration;

use crate::backend::Observed;
use crate::decode::{Decoding, JsonAllowance, ValueView};
use crate::model::{Bytes, Column, Error, Exit, Layout, Reply, Result};
use crate::render::{Feed, message};
use crate::syntax::{as_argument, format_count, parse_duration};
use crate::target::Address;
use crate::tools::cells;
use crate::tools::traffic::Traffic;
use crate::tools::{Context, Job};

/// A word of letters and digits up to this long is a field, an option or a number.
const LONGEST_PLAIN_WORD: usize = 20;

/// Print what clients do as it happens, on every node, until Ctrl-C
///
/// It slows a busy server. memcached logs no values, and logs any use of a key other than a store
/// as `get`. Under --prefix only the commands within the prefix are shown. --decode shows the
/// values that are written to Redis decoded.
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
        let decoding = match context.out.style().view {
            Some(ValueView::Decoded(decoding)) => Some(decoding),
            _ => None,
        };
        let has_outcomes = context.backend.capabilities().logs_outcomes;
        let values: &[_] = if decoding.is_some() { &[Layout::Document] } else { &[] };
        let shown_if = |is_shown| if is_shown { Layout::ALL } else { &[] };
        let columns = [
            Column::new("time"),
            Column::new("node").only_in(shown_if(traffic.watch.addresses.len() > 1)),
            Column::new("client"),
            Column::new("db").only_in(shown_if(!has_outcomes)),
            Column::new("outcome").only_in(shown_if(has_outcomes)),
            Column::new("keys").only_in(&[Layout::Document]),
            Column::new("command"),
            Column::new("values").only_in(values),
        ];
        let mut feed = Feed::new(context.out, &columns);
        let (mut left, mut reported) = (self.count.map_or(u64::MAX, u64::from), 0);
        while left > 0
            && let Some(batch) = traffic.next_batch()?
        {
            for observed in batch.into_iter().take(left.try_into().unwrap_or(usize::MAX)) {
                let node = &traffic.watch.addresses[observed.node];
                feed.push(&mut row(observed, node, decoding))?;
                left -= 1;
            }
            if traffic.watch.skipped > reported {
                message::warning(skipped(traffic.watch.skipped - reported).message());
                reported = traffic.watch.skipped;
            }
        }
        Ok(if reported == 0 { Exit::Done } else { Exit::Incomplete })
    }
}

fn row(observed: Observed, node: &Address, decoding: Option<Decoding>) -> [Reply; 8] {
    let keys = Reply::List(observed.keys().map(|key| Reply::text(&**key)).collect());
    let (mut words, mut values) = (Vec::new(), Vec::new());
    for word in &observed.operation.words {
        let may_be_value = observed.is_write && observed.keys().all(|key| key != word);
        match decoding.filter(|_| may_be_value).and_then(|decoding| decoded(word, decoding)) {
            Some(json) => {
                words.push(String::from_utf8_lossy(&json).into_owned());
                values.push(Reply::Json(json));
            }
            None => words.push(as_argument(word).into_owned()),
        }
    }
    let operation = observed.operation;
    [
        cells::timestamp(operation.time),
        Reply::text(node.to_string()),
        operation.client.map_or(Reply::Nil, Reply::text),
        Reply::Int(operation.database.into()),
        operation.outcome.map_or(Reply::Nil, Reply::text),
        keys,
        Reply::text(words.join(" ")),
        Reply::List(values),
    ]
}

/// The argument as JSON, if it is encoded. One that cannot be decoded must not end the stream.
fn decoded(word: &[u8], decoding: Decoding) -> Option<Bytes> {
    // In a named format nearly anything decodes: `5` is the number 53 in MessagePack.
    if word.len() <= LONGEST_PLAIN_WORD && word.iter().all(u8::is_ascii_alphanumeric) {
        return None;
    }
    let decoded = decoding.decode(word, None).ok();
    let decoded = decoded.filter(|decoded| !decoded.is_plain_text() && !decoded.is_opaque())?;
    JsonAllowance::new(word.len()).json_of(&decoded)
}

pub fn skipped(count: u64) -> Error {
    Error::incomplete(format!("the server was too busy to log {} operations", format_count(count)))
}
