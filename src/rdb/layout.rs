//! How each RDB type lays out its value, and the one walk over a collection.

use super::header::Family;
use super::input::Input;
use super::packed::Packing;
use crate::model::record::Timestamp;
use crate::model::{Result, parse};

#[derive(Clone, Copy)]
pub enum Layout {
    String,
    Collection(Collection, Storage),
    /// With the revision of its format, from 1.
    Stream(u8),
    Module,
    Array,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collection {
    List,
    Set,
    SortedSet(Scores),
    Hash(FieldTtls),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scores {
    Text,
    Binary,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FieldTtls {
    None,
    /// The release candidates of Redis 7.4: each expiry comes before its field.
    Absolute,
    /// Redis: the earliest expiry comes first, and the others count from it unless they are packed.
    FromEarliest,
    /// Valkey: each expiry follows its value.
    Trailing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// A count, then each member.
    Plain,
    Packed(Packing),
    /// A count, then each node as a ziplist.
    Ziplists,
    /// A count, then each node as a listpack or as one large item.
    Listpacks,
}

pub enum Member<T> {
    Item(T),
    Scored(T, f64),
    Field(T, T, Option<Timestamp>),
}

/// Either reads a collection or passes over it.
pub trait Visitor {
    /// What it makes of a string.
    type String;

    fn string(input: &mut Input) -> Result<Self::String>;

    fn member(&mut self, member: Member<Self::String>) -> Result<()>;

    /// The next string of `input` holds members.
    fn packed(&mut self, input: &mut Input, packing: Packing) -> Result<()>;
}

const PLAIN_NODE: u64 = 1;
const PACKED_NODE: u64 = 2;

impl Layout {
    #[inline]
    pub fn of(type_byte: u8, family: Family) -> Option<Self> {
        use Collection::{Hash, List, Set, SortedSet};
        use Packing::{Intset, Listpack, Ziplist, Zipmap};
        use Storage::{Packed, Plain};
        let (collection, storage) = match type_byte {
            0 => return Some(Self::String),
            1 => (List, Plain),
            2 => (Set, Plain),
            3 => (SortedSet(Scores::Text), Plain),
            4 => (Hash(FieldTtls::None), Plain),
            5 => (SortedSet(Scores::Binary), Plain),
            7 => return Some(Self::Module),
            9 => (Hash(FieldTtls::None), Packed(Zipmap)),
            10 => (List, Packed(Ziplist)),
            11 => (Set, Packed(Intset)),
            12 => (SortedSet(Scores::Text), Packed(Ziplist)),
            13 => (Hash(FieldTtls::None), Packed(Ziplist)),
            14 => (List, Storage::Ziplists),
            15 => return Some(Self::Stream(1)),
            16 => (Hash(FieldTtls::None), Packed(Listpack)),
            17 => (SortedSet(Scores::Text), Packed(Listpack)),
            18 => (List, Storage::Listpacks),
            19 => return Some(Self::Stream(2)),
            20 => (Set, Packed(Listpack)),
            21 => return Some(Self::Stream(3)),
            22 if family == Family::Valkey => (Hash(FieldTtls::Trailing), Plain),
            _ if family == Family::Valkey => return None,
            22 => (Hash(FieldTtls::Absolute), Plain),
            23 => (Hash(FieldTtls::Absolute), Packed(Listpack)),
            24 => (Hash(FieldTtls::FromEarliest), Plain),
            25 => (Hash(FieldTtls::FromEarliest), Packed(Listpack)),
            26 => return Some(Self::Stream(4)),
            27 => return Some(Self::Stream(5)),
            28 => return Some(Self::Array),
            _ => return None,
        };
        Some(Self::Collection(collection, storage))
    }
}

#[inline]
pub fn walk<V: Visitor>(
    input: &mut Input,
    collection: Collection,
    storage: Storage,
    visitor: &mut V,
) -> Result<()> {
    let has_earliest = collection == Collection::Hash(FieldTtls::FromEarliest);
    let earliest = if has_earliest { input.millis()? as u64 } else { 1 };
    if let Storage::Packed(packing) = storage {
        return visitor.packed(input, packing);
    }
    for _ in 0..input.length()? {
        match storage {
            Storage::Ziplists => visitor.packed(input, Packing::Ziplist)?,
            Storage::Listpacks => match input.length()? {
                PLAIN_NODE => visitor.member(Member::Item(V::string(input)?))?,
                PACKED_NODE => visitor.packed(input, Packing::Listpack)?,
                _ => return Err(input.damaged("a list has an unknown kind of node")),
            },
            _ => visitor.member(member::<V>(input, collection, earliest)?)?,
        }
    }
    Ok(())
}

#[inline]
fn member<V: Visitor>(
    input: &mut Input,
    collection: Collection,
    earliest: u64,
) -> Result<Member<V::String>> {
    Ok(match collection {
        Collection::List | Collection::Set => Member::Item(V::string(input)?),
        Collection::SortedSet(scores) => Member::Scored(V::string(input)?, score(input, scores)?),
        Collection::Hash(FieldTtls::None) => {
            Member::Field(V::string(input)?, V::string(input)?, None)
        }
        Collection::Hash(FieldTtls::Trailing) => Member::Field(
            V::string(input)?,
            V::string(input)?,
            input.millis()?.try_into().ok().map(Timestamp),
        ),
        Collection::Hash(FieldTtls::Absolute | FieldTtls::FromEarliest) => {
            // 0 is no expiry, and 1 is `earliest`.
            let later = input.length()?.checked_sub(1);
            let expires_at = later.map(|later| Timestamp(earliest.saturating_add(later)));
            Member::Field(V::string(input)?, V::string(input)?, expires_at)
        }
    })
}

fn score(input: &mut Input, scores: Scores) -> Result<f64> {
    let score = match scores {
        Scores::Binary => Some(f64::from_le_bytes(input.array()?)),
        Scores::Text => match input.byte()? {
            253 => None,
            254 => Some(f64::INFINITY),
            255 => Some(f64::NEG_INFINITY),
            length => parse(input.take(length.into())?),
        },
    };
    score.filter(|score| !score.is_nan()).ok_or_else(|| input.damaged("a score is not a number"))
}
