//! Prints the messages of a subscription until Ctrl-C.

use super::batch::Batch;
use super::call::Call;
use crate::backend::Pipeline;
use crate::model::{Exit, Reply, Result};
use crate::render::{Feed, message};
use crate::syntax::quote_if_needed;

/// A subscription takes over its connection, so it gets one of its own.
pub fn follow(batch: &mut Batch, call: &Call) -> Result<Exit> {
    batch.transaction().exclude("a subscription")?;
    batch.set_style(call.options.as_deref());
    let mut source = Pipeline::new(batch.client().reopen());
    source.send(call.request.clone())?;
    let mut next = source.receive().map_err(|error| batch.explain(error, call))?;
    if call.command.name.ends_with("unsubscribe") {
        return batch.out.print(next).map(|()| Exit::Done);
    }
    let columns: &[_] = match call.command.name {
        "monitor" => &["command"],
        "psubscribe" => &["pattern", "channel", "message"],
        _ => &["channel", "message"],
    };
    let mut feed = Feed::new(batch.out, columns);
    loop {
        match next.items_mut() {
            [] => feed.push(&mut [next])?,
            [_, channel, Reply::Int(_)] => {
                message::note(&format!(
                    "Listening to {}; Ctrl-C stops.",
                    quote_if_needed(channel.as_bytes().unwrap_or_default())
                ));
            }
            [_, row @ ..] => {
                for name in row.iter_mut().take(columns.len() - 1) {
                    *name = std::mem::take(name).into_bytes().map_or(Reply::Nil, Reply::Text);
                }
                feed.push(row)?;
            }
        }
        next = source.listen()?;
    }
}
