//! A stream: its nodes of entries, then its counters and consumer groups.

use super::input::Input;
use super::packed::{Element, Elements, Packing};
use crate::model::record::{ConsumerGroup, Delivery, StreamId, StreamState, Timestamp};
use crate::model::{Bytes, Result};

/// The revisions of the format that added something.
const COUNTERS: u8 = 2;
const ACTIVE_TIMES: u8 = 3;
const IDEMPOTENCE: u8 = 4;
const RELEASED_ENTRIES: u8 = 5;

const ID_SIZE: u64 = 16;
/// The duration and size of a stream for which `XCFGSET` set neither.
const DEFAULT_IDEMPOTENCE: (u64, u64) = (100, 100);

/// The flags of an entry.
const DELETED: i64 = 1;
const SAME_FIELDS: i64 = 2;

/// What follows a stream's entries.
pub struct Tail {
    pub state: StreamState,
    pub pending_count: u64,
    /// In order of id, if they were kept.
    pub pending: Vec<Pending>,
    /// It has settings or ids for idempotent `XADD`.
    pub uses_idempotence: bool,
}

/// A `Delivery` with positions in place of names, since there may be millions.
pub struct Pending {
    pub id: StreamId,
    delivered_at: Timestamp,
    deliveries: u64,
    group: u32,
    consumer: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Deliveries {
    Keep,
    Count,
}

/// The entries of one node. Its first entry holds the field names that most others share.
pub struct Node<'a> {
    first_id: StreamId,
    shared_fields: Vec<Element<'a>>,
    elements: Elements<'a>,
    /// How many are still to come, deleted ones aside.
    pub entries: u64,
}

impl Pending {
    pub fn named(&self, groups: &[ConsumerGroup]) -> Delivery {
        let group = &groups[self.group as usize];
        Delivery {
            group: group.name.clone(),
            id: self.id,
            consumer: self.consumer.map(|at| group.consumers[at as usize].clone()),
            delivered_at: self.delivered_at,
            deliveries: self.deliveries,
        }
    }
}

impl Tail {
    pub fn read(input: &mut Input, revision: u8, deliveries: Deliveries) -> Result<Self> {
        let (_length, last_id) = (input.length()?, id(input)?);
        let mut state =
            StreamState { last_id, entries_added: None, max_deleted_id: None, groups: Vec::new() };
        if revision >= COUNTERS {
            let _first_id = id(input)?;
            state.max_deleted_id = Some(id(input)?);
            state.entries_added = Some(input.length()?);
        }
        let mut tail =
            Self { state, pending_count: 0, pending: Vec::new(), uses_idempotence: false };
        for _ in 0..input.length()? {
            tail.read_group(input, revision, deliveries)?;
        }
        tail.pending.sort_unstable_by_key(|pending| (pending.id, pending.group));
        tail.uses_idempotence = revision >= IDEMPOTENCE && skip_idempotence(input)?;
        Ok(tail)
    }

    fn read_group(&mut self, input: &mut Input, revision: u8, wanted: Deliveries) -> Result<()> {
        let (name, last_id) = (input.string()?, id(input)?);
        let entries_read = (revision >= COUNTERS).then(|| input.length()).transpose()?;
        // -1 is "unknown".
        let entries_read = entries_read.filter(|count| i64::try_from(*count).is_ok());
        let (first, group) = (self.pending.len(), self.state.groups.len() as u32);
        for _ in 0..input.length()? {
            let (id, millis, deliveries) = (raw_id(input)?, input.millis()?, input.length()?);
            self.pending_count += 1;
            if wanted == Deliveries::Keep {
                let delivered_at = Timestamp(millis.try_into().unwrap_or(0));
                self.pending.push(Pending { id, delivered_at, deliveries, group, consumer: None });
            }
        }
        let (pending, mut consumers) = (&mut self.pending[first..], Vec::new());
        for consumer in 0..input.length()? {
            consumers.push(input.string()?);
            let times = if revision >= ACTIVE_TIMES { 2 } else { 1 };
            input.skip(times * size_of::<i64>() as u64)?;
            for _ in 0..input.length()? {
                let id = raw_id(input)?;
                match pending.binary_search_by_key(&id, |pending| pending.id) {
                    Ok(at) => pending[at].consumer = Some(consumer as u32),
                    Err(_) if wanted == Deliveries::Count => {}
                    Err(_) => return Err(input.damaged("a consumer's entry is not pending")),
                }
            }
        }
        if revision >= RELEASED_ENTRIES {
            // These are the pending entries that no consumer has.
            let count = input.length()?;
            input.skip(count.saturating_mul(ID_SIZE))?;
        }
        self.state.groups.push(ConsumerGroup { name, last_id, entries_read, consumers });
        Ok(())
    }
}

/// Whether the stream uses the feature.
fn skip_idempotence(input: &mut Input) -> Result<bool> {
    let mut is_used = (input.length()?, input.length()?) != DEFAULT_IDEMPOTENCE;
    for _producer in 0..input.length()? {
        input.skip_string()?;
        for _ in 0..input.length()? {
            input.skip_string()?;
            id(input)?;
            is_used = true;
        }
    }
    input.skip_lengths(2)?;
    Ok(is_used)
}

fn id(input: &mut Input) -> Result<StreamId> {
    Ok(joined(input.length()?, input.length()?))
}

fn raw_id(input: &mut Input) -> Result<StreamId> {
    input.array().map(u128::from_be_bytes).map(StreamId)
}

fn joined(millis: u64, sequence: u64) -> StreamId {
    StreamId(u128::from(millis) << 64 | u128::from(sequence))
}

/// Every method gives `None` where the bytes are not valid.
impl<'a> Node<'a> {
    pub fn new(key: &[u8], listpack: &'a [u8]) -> Option<Self> {
        let first_id = StreamId(u128::from_be_bytes(key.try_into().ok()?));
        let mut elements = Elements::new(listpack, Packing::Listpack)?;
        let (entries, _deleted) = (elements.integer()?.try_into().ok()?, elements.integer()?);
        let shared_fields =
            (0..elements.integer()?).map(|_| elements.element()).collect::<Option<_>>()?;
        (elements.integer()? == 0).then_some(Self { first_id, shared_fields, elements, entries })
    }

    /// The next entry that is not deleted, with its names and values in turn.
    pub fn entry(&mut self) -> Option<(StreamId, Vec<Bytes>)> {
        self.entries = self.entries.checked_sub(1)?;
        let (elements, StreamId(first)) = (&mut self.elements, self.first_id);
        loop {
            let flags = elements.integer()?;
            let millis = ((first >> 64) as u64).wrapping_add_signed(elements.integer()?);
            let sequence = (first as u64).wrapping_add_signed(elements.integer()?);
            let mut words = Vec::new();
            if flags & SAME_FIELDS != 0 {
                for name in &self.shared_fields {
                    words.extend([*name, elements.element()?]);
                }
            } else {
                for _ in 0..elements.integer()? {
                    words.extend([elements.element()?, elements.element()?]);
                }
            }
            let _element_count = elements.integer()?;
            if flags & DELETED == 0 {
                let words = words.into_iter().map(Element::to_bytes);
                return Some((joined(millis, sequence), words.collect()));
            }
        }
    }
}
