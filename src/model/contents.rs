//! All that a small key holds, in a form that can be compared.

use std::collections::{BTreeMap, BTreeSet};

use super::{Bytes, KeyType, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Contents {
    /// Also one field of a hash, or one item of a list.
    String(Value),
    Hash(BTreeMap<Bytes, Bytes>),
    List(Vec<Bytes>),
    Set(BTreeSet<Bytes>),
    SortedSet(BTreeMap<Bytes, f64>),
}

/// A key, or one field or index of it.
#[derive(Clone, Debug)]
pub struct Location {
    pub key: Bytes,
    pub field: Option<Bytes>,
}

impl Contents {
    pub fn key_type(&self) -> KeyType {
        match self {
            Self::String(_) => KeyType::String,
            Self::Hash(_) => KeyType::Hash,
            Self::List(_) => KeyType::List,
            Self::Set(_) => KeyType::Set,
            Self::SortedSet(_) => KeyType::SortedSet,
        }
    }
}
