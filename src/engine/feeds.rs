//! Prints the messages of a subscription until Ctrl-C.

use super::Session;
use super::plan::Call;
use crate::model::{Exit, Reply, Result};
use crate::render::{Feed, message};
use crate::syntax::quote_if_needed;

impl Session {
    /// A feed takes over its connection, so it gets one of its own.
    pub(super) fn follow_feed(&mut self, call: &Call) -> Result<Exit> {
        self.outside_transaction("a subscription")?;
        self.ensure_open()?;
        self.use_style(call.options.as_deref());
        let mut source = self.reopen();
        source.send(call.request.clone())?;
        let mut next = source.receive().map_err(|error| self.explain(error, call))?;
        if call.command.name.ends_with("unsubscribe") {
            return self.out.print(next).map(|()| Exit::Done);
        }
        let columns: &[_] = match call.command.name {
            "monitor" => &["command"],
            "psubscribe" => &["pattern", "channel", "message"],
            _ => &["channel", "message"],
        };
        let mut feed = Feed::new(&mut self.out, columns);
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
}
