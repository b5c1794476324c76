//! How a part of a stream is spelled.

use serde::{Deserialize, Serialize};

use super::scalars::{Blob, Id, Whole, blobs, bytes};
use crate::model::record::{ConsumerGroup, Delivery, Stream, StreamState};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StreamObject {
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<StateObject>,
    #[serde(default)]
    entries: Vec<(Id, Vec<Blob>)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pending: Vec<DeliveryObject>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StateObject {
    last_id: Id,
    entries_added: Option<Whole>,
    max_deleted_id: Option<Id>,
    #[serde(default)]
    groups: Vec<GroupObject>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct GroupObject {
    name: Blob,
    last_id: Id,
    entries_read: Option<Whole>,
    #[serde(default)]
    consumers: Vec<Blob>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct DeliveryObject {
    group: Blob,
    id: Id,
    consumer: Option<Blob>,
    delivered_at: Whole,
    deliveries: Whole,
}

impl From<Stream> for StreamObject {
    fn from(Stream { state, entries, pending }: Stream) -> Self {
        let group = |group: ConsumerGroup| GroupObject {
            name: Blob(group.name),
            last_id: Id(group.last_id),
            entries_read: group.entries_read.map(Whole),
            consumers: blobs(group.consumers),
        };
        let delivery = |delivery: Delivery| DeliveryObject {
            group: Blob(delivery.group),
            id: Id(delivery.id),
            consumer: delivery.consumer.map(Blob),
            delivered_at: delivery.delivered_at.into(),
            deliveries: Whole(delivery.deliveries),
        };
        Self {
            state: state.map(|state| StateObject {
                last_id: Id(state.last_id),
                entries_added: state.entries_added.map(Whole),
                max_deleted_id: state.max_deleted_id.map(Id),
                groups: state.groups.into_iter().map(group).collect(),
            }),
            entries: entries.into_iter().map(|(id, words)| (Id(id), blobs(words))).collect(),
            pending: pending.into_iter().map(delivery).collect(),
        }
    }
}

impl From<StreamObject> for Stream {
    fn from(StreamObject { state, entries, pending }: StreamObject) -> Self {
        let group = |group: GroupObject| ConsumerGroup {
            name: group.name.0,
            last_id: group.last_id.0,
            entries_read: group.entries_read.map(|count| count.0),
            consumers: bytes(group.consumers),
        };
        let delivery = |delivery: DeliveryObject| Delivery {
            group: delivery.group.0,
            id: delivery.id.0,
            consumer: delivery.consumer.map(|name| name.0),
            delivered_at: delivery.delivered_at.into(),
            deliveries: delivery.deliveries.0,
        };
        Self {
            state: state.map(|state| StreamState {
                last_id: state.last_id.0,
                entries_added: state.entries_added.map(|count| count.0),
                max_deleted_id: state.max_deleted_id.map(|id| id.0),
                groups: state.groups.into_iter().map(group).collect(),
            }),
            entries: entries.into_iter().map(|(id, words)| (id.0, bytes(words))).collect(),
            pending: pending.into_iter().map(delivery).collect(),
        }
    }
}
