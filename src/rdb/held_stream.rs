//! Turns a stream into records. A dump has its groups last and records have them first, so its
//! entries are set aside meanwhile.

use std::io::{self, Read, Seek, Write};
use std::mem::take;

use tempfile::SpooledTempFile;

use super::input::Input;
use super::records::{Deliver, DumpFormat, PART_WEIGHT, STRING_WEIGHT};
use super::stream::{Deliveries, Node, Tail};
use crate::model::record::{Content, Delivery, Record, Stream, Timestamp};
use crate::model::{Bytes, Error, KeyType, Result};

/// A larger stream waits in a temporary file.
const IN_MEMORY: usize = 16 << 20;

pub struct HeldStream<'a> {
    pub tail: Tail,
    /// All of its bytes.
    spool: SpooledTempFile,
    /// Of the dump, and of the stream in it.
    name: &'a str,
    offset: u64,
}

impl<'a> HeldStream<'a> {
    pub fn read(input: &mut Input, name: &'a str, revision: u8) -> Result<Self> {
        let (mut spool, mut bytes) = (tempfile::spooled_tempfile(IN_MEMORY), Bytes::new());
        let offset = input.offset();
        for _node in 0..input.copying(&mut bytes, Input::length)? {
            input.copying(&mut bytes, |input| {
                input.skip_string().and_then(|_| input.skip_string())
            })?;
            spool.write_all(&bytes).map_err(spool_failed)?;
            bytes.clear();
        }
        let tail =
            input.copying(&mut bytes, |input| Tail::read(input, revision, Deliveries::Keep))?;
        spool.write_all(&bytes).and_then(|()| spool.rewind()).map_err(spool_failed)?;
        Ok(Self { tail, spool, name, offset })
    }

    pub fn into_payload(mut self, format: DumpFormat) -> Result<Content> {
        let mut payload = vec![format.type_byte];
        self.spool.read_to_end(&mut payload).map_err(spool_failed)?;
        Ok(format.seal(KeyType::Stream.name().into(), payload))
    }

    /// Each part covers a range of ids, with both the entries and the deliveries in it.
    pub fn deliver(
        self,
        key: Bytes,
        expires_at: Option<Timestamp>,
        deliver: &mut Deliver,
    ) -> Result<()> {
        let Tail { state, pending, .. } = self.tail;
        let mut nodes = Input::new(Box::new(self.spool), self.name, self.offset);
        let groups = state.groups.clone();
        let mut pending = pending.iter().map(|pending| pending.named(&groups)).peekable();
        let mut parts = StreamParts {
            part: Record::whole(key, expires_at, Content::Withdrawn),
            stream: Stream { state: Some(state), ..Stream::default() },
            weight: 0,
            deliver,
        };
        let mut previous = None;
        for _ in 0..nodes.length()? {
            let (first_id, listpack) = (nodes.string()?, nodes.string()?);
            let invalid = || nodes.damaged("a stream's entries are not valid");
            let mut node = Node::new(&first_id, &listpack).ok_or_else(invalid)?;
            while node.entries > 0 {
                let entry = node.entry().filter(|(id, _)| previous < Some(*id));
                let (id, words) = entry.ok_or_else(invalid)?;
                while let Some(delivery) = pending.next_if(|delivery| delivery.id < id) {
                    parts.add_delivery(delivery)?;
                }
                parts.end_if_full()?;
                parts.weight += words.iter().map(|word| word.len() + STRING_WEIGHT).sum::<usize>();
                parts.stream.entries.push((id, words));
                previous = Some(id);
            }
        }
        pending.try_for_each(|delivery| parts.add_delivery(delivery))?;
        parts.end(false)
    }
}

struct StreamParts<'a, 'b> {
    /// All but its content.
    part: Record,
    stream: Stream,
    weight: usize,
    deliver: &'a mut Deliver<'b>,
}

impl StreamParts<'_, '_> {
    fn add_delivery(&mut self, delivery: Delivery) -> Result<()> {
        let last_entry = self.stream.entries.last().map(|(id, _)| *id);
        let last_id = last_entry.max(self.stream.pending.last().map(|last| last.id));
        if last_id < Some(delivery.id) {
            self.end_if_full()?;
        }
        self.weight += 2 * size_of::<Delivery>();
        self.stream.pending.push(delivery);
        Ok(())
    }

    fn end_if_full(&mut self) -> Result<()> {
        if self.weight >= PART_WEIGHT { self.end(true) } else { Ok(()) }
    }

    fn end(&mut self, more: bool) -> Result<()> {
        let content = Content::Stream(Box::new(take(&mut self.stream)));
        (self.deliver)(Record { content, more, ..self.part.clone() })?;
        (self.part.part, self.weight) = (self.part.part + 1, 0);
        Ok(())
    }
}

fn spool_failed(error: io::Error) -> Error {
    Error::local("use a temporary file", &error)
}
