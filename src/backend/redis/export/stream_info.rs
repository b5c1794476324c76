//! Parses the replies to XRANGE, XINFO and XPENDING.

use super::replies::{malformed, parsed, strings, tuple, unsigned};
use crate::model::record::{ConsumerGroup, Delivery, StreamId, StreamState, Timestamp};
use crate::model::{Bytes, Reply, Result};

/// What XINFO STREAM says, from Redis 8.6, of a stream that never saw XCFGSET or XADD with IDMP.
const IDEMPOTENCY_DEFAULTS: [(&str, i64); 3] =
    [("idmp-duration", 100), ("idmp-maxsize", 100), ("iids-tracked", 0)];

pub type Entry = (StreamId, Vec<Bytes>);

pub fn entries(page: Reply) -> Result<Vec<Entry>> {
    page.into_items().into_iter().map(entry).collect()
}

pub fn last_entry(stream: &Reply) -> Result<Option<Entry>> {
    stream.field("last-entry").filter(|row| **row != Reply::Nil).cloned().map(entry).transpose()
}

/// The groups have no consumers yet.
pub fn state(stream: &Reply, groups: &Reply) -> Result<StreamState> {
    Ok(StreamState {
        last_id: id(stream, "last-generated-id")?,
        entries_added: stream.field("entries-added").and_then(unsigned),
        max_deleted_id: id(stream, "max-deleted-entry-id").ok(),
        groups: groups.items().unwrap_or_default().iter().map(group).collect::<Result<_>>()?,
    })
}

pub fn has_idempotency_state(stream: &Reply) -> bool {
    IDEMPOTENCY_DEFAULTS.iter().any(|(name, default)| {
        stream.field(name).and_then(Reply::as_int).is_some_and(|value| value != *default)
    })
}

/// Of groups or consumers.
pub fn names(list: &Reply) -> Result<Vec<Bytes>> {
    list.items().unwrap_or_default().iter().map(name).collect()
}

pub fn deliveries(group: &[u8], rows: Reply, asked_at: Timestamp) -> Result<Vec<Delivery>> {
    let delivery = |row: Reply| {
        let [id, consumer, idle, deliveries] = tuple(row.into_items())?;
        // After XNACK an entry has no consumer, and an idle time of -1.
        let idle: Option<u64> = unsigned(&idle);
        Ok(Delivery {
            group: group.into(),
            id: parsed(&id)?,
            consumer: idle.and(consumer.into_bytes()),
            delivered_at: Timestamp(asked_at.0.saturating_sub(idle.unwrap_or(0))),
            deliveries: unsigned(&deliveries).ok_or_else(malformed)?,
        })
    };
    rows.into_items().into_iter().map(delivery).collect()
}

fn entry(row: Reply) -> Result<Entry> {
    let [id, words] = tuple(row.into_items())?;
    Ok((parsed(&id)?, strings(words.into_items())?))
}

fn group(info: &Reply) -> Result<ConsumerGroup> {
    Ok(ConsumerGroup {
        name: name(info)?,
        last_id: id(info, "last-delivered-id")?,
        entries_read: info.field("entries-read").and_then(unsigned),
        consumers: Vec::new(),
    })
}

fn name(info: &Reply) -> Result<Bytes> {
    info.field("name").and_then(Reply::as_bytes).map(Vec::from).ok_or_else(malformed)
}

fn id(info: &Reply, field: &str) -> Result<StreamId> {
    parsed(info.field(field).ok_or_else(malformed)?)
}
