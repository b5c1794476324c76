//! Reads a stream one range of ids at a time: its entries, and what each group has pending there.

use super::pages::Page;
use super::shapes::{all_bytes, misshapen, number, tuple};
use crate::backend::Backend;
use crate::model::record::{
    ConsumerGroup, Content, Delivery, Stream, StreamId, StreamState, Timestamp,
};
use crate::model::{Bytes, Effect, Keys, Reply, Request, Result};
use crate::words;

/// It stops at the id that was the last when it began, so a busy stream has an end.
pub struct StreamPager {
    /// Until the first page takes it.
    state: Option<StreamState>,
    groups: Vec<Bytes>,
    from: StreamId,
    until: StreamId,
}

impl StreamPager {
    pub fn start(backend: &mut dyn Backend, key: &[u8]) -> Result<Self> {
        let xinfo = |words| Request::native(Effect::Read, Keys::at(2), words);
        // The groups come first, so that none of them has read past the stream's last id.
        let questions = [words!["XINFO", "GROUPS", key], words!["XINFO", "STREAM", key]];
        let [groups, info] = tuple(Reply::List(ask(backend, questions.map(xinfo))?))?;
        let mut groups: Vec<_> = groups.into_items().iter().map(group).collect::<Result<_>>()?;
        let questions = groups.iter().map(|group| words!["XINFO", "CONSUMERS", key, group.name]);
        for (index, consumers) in ask(backend, questions.map(xinfo))?.into_iter().enumerate() {
            groups[index].consumers =
                consumers.into_items().iter().map(name).collect::<Result<_>>()?;
        }
        let until = id(&info, "last-generated-id")?;
        Ok(Self {
            groups: groups.iter().map(|group| group.name.clone()).collect(),
            state: Some(StreamState {
                last_id: until,
                entries_added: counter(&info, "entries-added"),
                max_deleted_id: id(&info, "max-deleted-entry-id").ok(),
                groups,
            }),
            from: StreamId::default(),
            until,
        })
    }

    pub fn page(&mut self, backend: &mut dyn Backend, key: &[u8], count: usize) -> Result<Page> {
        let (from, until, now) = (self.from, self.until, Timestamp::now());
        let per_group = (count / self.groups.len().max(1)).max(10);
        let pending =
            self.groups.iter().map(|group| words!["XPENDING", key, group, from, until, per_group]);
        let questions =
            [words!["XRANGE", key, from, until, "COUNT", count]].into_iter().chain(pending);
        let mut answers =
            ask(backend, questions.map(Request::read))?.into_iter().map(Reply::into_items);

        let entries = answers.next().into_iter().flatten().map(entry).collect::<Result<_>>()?;
        let mut stream = Stream { state: self.state.take(), entries, pending: Vec::new() };
        // The page ends where the first of the answers was cut off.
        let mut horizon = stream.entries.get(count - 1).map_or(until, |(id, _)| *id);
        for (group, rows) in self.groups.iter().zip(answers) {
            let rows: Vec<_> =
                rows.into_iter().map(|row| delivery(group, row, now)).collect::<Result<_>>()?;
            horizon = rows.get(per_group - 1).map_or(horizon, |last| last.id.min(horizon));
            stream.pending.extend(rows);
        }
        stream.entries.retain(|(id, _)| *id <= horizon);
        stream.pending.retain(|delivery| delivery.id <= horizon);

        let content = Content::Stream(Box::new(stream));
        if horizon >= until {
            return Ok(Page::Last(content));
        }
        self.from = StreamId(horizon.0 + 1);
        Ok(Page::More(content))
    }
}

fn ask(
    backend: &mut dyn Backend,
    questions: impl IntoIterator<Item = Request>,
) -> Result<Vec<Reply>> {
    backend.call_all(questions).into_iter().collect()
}

fn group(info: &Reply) -> Result<ConsumerGroup> {
    Ok(ConsumerGroup {
        name: name(info)?,
        last_id: id(info, "last-delivered-id")?,
        entries_read: counter(info, "entries-read"),
        consumers: Vec::new(),
    })
}

fn entry(row: Reply) -> Result<(StreamId, Vec<Bytes>)> {
    let [id, words] = tuple(row)?;
    Ok((number(&id)?, all_bytes(words)?))
}

fn delivery(group: &[u8], row: Reply, now: Timestamp) -> Result<Delivery> {
    let [id, consumer, idle, deliveries] = tuple(row)?;
    // An entry that was given back has been idle for -1.
    let idle = amount(&idle);
    Ok(Delivery {
        group: group.into(),
        id: number(&id)?,
        consumer: idle.and(consumer.into_bytes()),
        delivered_at: Timestamp(now.0.saturating_sub(idle.unwrap_or(0))),
        deliveries: amount(&deliveries).ok_or_else(misshapen)?,
    })
}

fn name(info: &Reply) -> Result<Bytes> {
    info.field("name").and_then(Reply::as_bytes).map(Vec::from).ok_or_else(misshapen)
}

fn id(info: &Reply, field: &str) -> Result<StreamId> {
    number(info.field(field).ok_or_else(misshapen)?)
}

fn counter(info: &Reply, field: &str) -> Option<u64> {
    amount(info.field(field)?)
}

fn amount(reply: &Reply) -> Option<u64> {
    reply.as_int()?.try_into().ok()
}
