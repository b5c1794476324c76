//! What a command answers, in a form that every output format can show.

use std::borrow::Cow;
use std::num::NonZeroU64;
use std::ops::Range;
use std::time::Duration;

use super::{Bytes, Column, Error, Result, parse};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Reply {
    #[default]
    Nil,
    Status(Cow<'static, str>),
    Bool(bool),
    Int(i64),
    Float(f64),
    /// The digits of a number that `Int` and `Float` would not keep exactly.
    Number(String),
    /// A number that a table shows in friendly units.
    Quantity(i64, Unit),
    /// A share of 1, which a table shows as a percentage.
    Ratio(f64),
    /// Events per second.
    Rate(f64),
    /// An amount and its limit. Programs get only the amount.
    Usage {
        used: u64,
        limit: Option<NonZeroU64>,
        unit: Unit,
    },
    /// A name or a message: a key, a field, an id.
    Text(Bytes),
    /// Text with parts that people are shown in colour.
    Highlighted(Box<Highlighted>),
    /// Stored bytes: printed exactly in a pipe, decoded on a terminal.
    Value(Value),
    /// One valid JSON document on one line.
    Json(Bytes),
    Item(Box<Item>),
    List(Vec<Reply>),
    /// Part of a Redis list, with the index of its first item.
    Slice(i64, Box<[Reply]>),
    /// Two columns, the first of which names the second.
    Map(Box<Table>),
    Rows(Box<Table>),
    /// An error among other replies, as in the result of a transaction.
    Error(Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Shown with thousands separators.
    Count,
    Bytes,
    /// For the units of time, -1 is "no expiry" and -2 "no such key", as in Redis.
    Seconds,
    Millis,
    Micros,
    Nanos,
    /// Seconds, where no expiry is null in a format that has null.
    Ttl,
    UnixSeconds,
    UnixMillis,
    /// Microseconds since 1970. People get the time of day in UTC, and programs get seconds.
    Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Value {
    pub bytes: Bytes,
    /// memcached's client flags, which hint at the encoding.
    pub flags: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Highlighted {
    pub text: Bytes,
    /// In order, and not overlapping.
    pub ranges: Vec<Range<usize>>,
}

/// A memcached item with its metadata. What the request did not ask for is left at its default.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Item {
    pub value: Value,
    /// The length of the value, known even when the value was not fetched.
    pub length: u64,
    pub ttl: Option<Duration>,
    pub idle: Option<Duration>,
    pub token: u64,
}

/// Named columns, with the cells of all rows in one vector so that a huge reply is never copied.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub columns: Vec<Column>,
    pub cells: Vec<Reply>,
}

impl Table {
    pub fn new(columns: &[impl Clone + Into<Column>], cells: Vec<Reply>) -> Self {
        Self { columns: columns.iter().cloned().map(Into::into).collect(), cells }
    }

    pub fn rows(&self) -> std::slice::ChunksExact<'_, Reply> {
        self.cells.chunks_exact(self.columns.len().max(1))
    }
}

impl Reply {
    pub const OK: Self = Self::Status(Cow::Borrowed("OK"));

    pub fn text(text: impl Into<Bytes>) -> Self {
        Self::Text(text.into())
    }

    pub fn value(bytes: impl Into<Bytes>) -> Self {
        Self::Value(Value { bytes: bytes.into(), flags: None })
    }

    pub fn unsigned(number: u64) -> Self {
        i64::try_from(number).map_or_else(|_| Self::Number(number.to_string()), Self::Int)
    }

    pub fn quantity(amount: u64, unit: Unit) -> Self {
        Self::Quantity(amount.try_into().unwrap_or(i64::MAX), unit)
    }

    /// A map from cells that alternate between name and value.
    pub fn map(columns: [&'static str; 2], cells: Vec<Reply>) -> Self {
        Self::Map(Box::new(Table::new(&columns, cells)))
    }

    /// A map with fixed names, such as the fields of an object.
    pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, Reply)>) -> Self {
        let cells = fields.into_iter().flat_map(|(name, value)| [Self::text(name), value]);
        Self::map(["name", "value"], cells.collect())
    }

    pub fn rows(columns: &[impl Clone + Into<Column>], cells: Vec<Reply>) -> Self {
        Self::Rows(Box::new(Table::new(columns, cells)))
    }

    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Text(bytes) | Self::Value(Value { bytes, .. }) => Some(bytes),
            Self::Highlighted(highlighted) => Some(&highlighted.text),
            Self::Status(text) => Some(text.as_bytes()),
            Self::Number(digits) => Some(digits.as_bytes()),
            _ => None,
        }
    }

    pub fn into_bytes(self) -> Option<Bytes> {
        match self {
            Self::Text(bytes) | Self::Value(Value { bytes, .. }) => Some(bytes),
            other => other.as_bytes().map(<[u8]>::to_vec),
        }
    }

    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Int(number) | Self::Quantity(number, _) => Some(*number),
            other => parse(other.as_bytes()?),
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(number) | Self::Ratio(number) | Self::Rate(number) => Some(*number),
            other => Some(other.as_int()? as f64),
        }
    }

    /// What a list, map or table holds, in order; `None` for a scalar.
    pub fn items(&self) -> Option<&[Reply]> {
        match self {
            Self::List(items) => Some(items),
            Self::Slice(_, items) => Some(items),
            Self::Map(table) | Self::Rows(table) => Some(&table.cells),
            _ => None,
        }
    }

    pub fn items_mut(&mut self) -> &mut [Reply] {
        match self {
            Self::List(items) => items,
            Self::Slice(_, items) => items,
            Self::Map(table) | Self::Rows(table) => &mut table.cells,
            _ => &mut [],
        }
    }

    /// As `items`, and empty for a scalar.
    pub fn into_items(self) -> Vec<Reply> {
        match self {
            Self::List(items) => items,
            Self::Slice(_, items) => items.into(),
            Self::Map(table) | Self::Rows(table) => table.cells,
            _ => Vec::new(),
        }
    }

    /// The item after `name` in a list that alternates between names and values.
    pub fn field(&self, name: &str) -> Option<&Reply> {
        let mut pairs = self.items()?.chunks_exact(2);
        pairs.find(|pair| pair[0].as_bytes() == Some(name.as_bytes())).map(|pair| &pair[1])
    }

    pub fn into_result(self) -> Result<Self> {
        match self {
            Self::Error(error) => Err(error),
            reply => Ok(reply),
        }
    }

    /// Roughly the memory it holds.
    pub fn weight(&self) -> usize {
        size_of::<Self>()
            + match (self, self.items()) {
                (Self::Item(item), _) => item.value.bytes.len(),
                (_, Some(items)) => items.iter().map(Self::weight).sum(),
                (_, None) => self.as_bytes().map_or(0, <[u8]>::len),
            }
    }
}
