//! Reads a value as records: one for a small key, and parts of bounded size for a big one.

use std::mem::{replace, take};

use crc_fast::CrcAlgorithm;

use super::input::Input;
use super::layout::{Collection, FieldTtls, Member, Visitor};
use super::packed::{Elements, Packing};

use crate::model::record::{Content, Field, Record, Timestamp};
use crate::model::{Bytes, Result};

/// A part ends once it takes this much memory.
pub const PART_WEIGHT: usize = 512 << 10;
/// What a string takes besides its bytes.
pub const STRING_WEIGHT: usize = 2 * size_of::<Bytes>();

/// A packed collection's own count is not trusted, so this is reserved instead.
const USUAL_MEMBERS: usize = 16;

pub type Deliver<'a> = dyn FnMut(Record) -> Result<()> + 'a;

/// The part of a collection that is being filled.
pub struct Parts<'a> {
    part: Record,
    collection: Collection,
    weight: usize,
    /// For a packed string, kept from key to key.
    scratch: &'a mut Bytes,
    deliver: &'a mut Deliver<'a>,
}

impl<'a> Parts<'a> {
    pub fn new(
        key: Bytes,
        expires_at: Option<Timestamp>,
        collection: Collection,
        scratch: &'a mut Bytes,
        deliver: &'a mut Deliver<'a>,
    ) -> Self {
        let part = Record::whole(key, expires_at, empty(collection));
        Self { part, collection, weight: 0, scratch, deliver }
    }

    /// Redis skips an empty collection when it loads a dump, and so does this.
    pub fn finish(self) -> Result<()> {
        if self.part.content.is_void() { Ok(()) } else { (self.deliver)(self.part) }
    }

    fn unpack(&mut self, input: &Input, bytes: &[u8], packing: Packing) -> Result<()> {
        let invalid = || input.damaged(&format!("a value is not a valid {}", packing.into_str()));
        let mut elements = Elements::new(bytes, packing).ok_or_else(invalid)?;
        while !elements.is_empty() {
            self.member(packed_member(&mut elements, self.collection).ok_or_else(invalid)?)?;
        }
        Ok(())
    }
}

impl Visitor for Parts<'_> {
    type String = Bytes;

    #[inline]
    fn string(input: &mut Input) -> Result<Bytes> {
        input.string()
    }

    #[inline]
    fn member(&mut self, member: Member<Bytes>) -> Result<()> {
        if self.weight >= PART_WEIGHT {
            self.weight = 0;
            let content = replace(&mut self.part.content, empty(self.collection));
            (self.deliver)(Record { content, more: true, ..self.part.clone() })?;
            self.part.part += 1;
        }
        self.weight += match &member {
            Member::Item(bytes) | Member::Scored(bytes, _) => bytes.len() + STRING_WEIGHT,
            Member::Field(name, value, _) => name.len() + value.len() + 2 * STRING_WEIGHT,
        };
        match (&mut self.part.content, member) {
            (Content::List(items) | Content::Set(items), Member::Item(item)) => items.push(item),
            (Content::SortedSet(all), Member::Scored(member, score)) => all.push((member, score)),
            (Content::Hash(fields), Member::Field(name, value, expires_at)) => {
                fields.push(Field { name, value, expires_at });
            }
            _ => unreachable!("both the content and its members follow from the collection"),
        }
        Ok(())
    }

    fn packed(&mut self, input: &mut Input, packing: Packing) -> Result<()> {
        let mut bytes = take(self.scratch);
        input.string_into(&mut bytes)?;
        self.unpack(input, &bytes, packing)?;
        *self.scratch = bytes;
        Ok(())
    }
}

fn empty(collection: Collection) -> Content {
    match collection {
        Collection::List => Content::List(Vec::with_capacity(USUAL_MEMBERS)),
        Collection::Set => Content::Set(Vec::with_capacity(USUAL_MEMBERS)),
        Collection::SortedSet(_) => Content::SortedSet(Vec::with_capacity(USUAL_MEMBERS)),
        Collection::Hash(_) => Content::Hash(Vec::with_capacity(USUAL_MEMBERS)),
    }
}

#[inline]
fn packed_member(elements: &mut Elements, collection: Collection) -> Option<Member<Bytes>> {
    let first = elements.element()?.to_bytes();
    Some(match collection {
        Collection::List | Collection::Set => Member::Item(first),
        Collection::SortedSet(_) => Member::Scored(first, elements.element()?.to_score()?),
        Collection::Hash(ttls) => {
            let value = elements.element()?.to_bytes();
            let millis = if ttls == FieldTtls::None { 0 } else { elements.integer()? };
            Member::Field(first, value, (millis > 0).then_some(Timestamp(millis as u64)))
        }
    })
}

/// What a `DUMP` payload has around the bytes that a dump has of the value.
#[derive(Clone, Copy)]
pub struct DumpFormat {
    pub type_byte: u8,
    pub version: u16,
}

impl DumpFormat {
    /// The value that `skip` passes over and names the type of.
    pub fn copy(
        self,
        input: &mut Input,
        skip: fn(&mut Input) -> Result<String>,
    ) -> Result<Content> {
        let mut payload = vec![self.type_byte];
        let type_name = input.copying(&mut payload, skip)?;
        Ok(self.seal(type_name, payload))
    }

    /// `payload` has the type and the value.
    pub fn seal(self, type_name: String, payload: Bytes) -> Content {
        Content::Dump { type_name, payload: with_dump_trailer(payload, self.version) }
    }
}

/// Ends a type and a value as `DUMP` does: with the RDB version, and a checksum of it all.
pub fn with_dump_trailer(mut payload: Bytes, version: u16) -> Bytes {
    payload.extend(version.to_le_bytes());
    payload.extend(crc_fast::checksum(CrcAlgorithm::Crc64Redis, &payload).to_le_bytes());
    payload
}
