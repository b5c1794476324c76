//! Why a value could not be decoded or encoded.

use std::fmt;

use super::format::Format;
use super::limits::Limit;

pub type Result<T> = std::result::Result<T, Fault>;

/// What went wrong inside one layer.
#[derive(Debug)]
pub enum Fault {
    /// A problem, and the offset where it was noticed.
    At(&'static str, u32),
    Invalid(Box<str>),
    Limit(Limit),
}

impl From<Limit> for Fault {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

impl Fault {
    pub fn invalid(reason: impl fmt::Display) -> Self {
        Self::Invalid(reason.to_string().into())
    }

    /// Whether the value exceeds a limit, as opposed to being damaged.
    pub fn is_limit(&self) -> bool {
        matches!(self, Self::Limit(_))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::At(problem, offset) => write!(f, "{problem} at byte {offset}"),
            Self::Invalid(reason) => f.write_str(reason),
            Self::Limit(limit) => limit.fmt(f),
        }
    }
}

/// A value that is damaged, past a limit, or not in the format that was asked for.
#[derive(Debug)]
pub struct DecodeError {
    /// Outermost first; the last one failed.
    pub(super) layers: Vec<Format>,
    pub(super) fault: Fault,
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels: Vec<_> = self.layers.iter().map(|layer| layer.label()).collect();
        let (layers, fault) = (labels.join(" → "), &self.fault);
        if fault.is_limit() {
            write!(f, "{layers} is past a decoding limit: {fault}")
        } else {
            write!(f, "not valid {layers}: {fault}")
        }
    }
}

impl std::error::Error for DecodeError {}

/// Why data cannot be stored exactly in a serialization.
#[derive(Debug)]
pub struct EncodeError(String);

impl EncodeError {
    pub(super) fn new(reason: impl fmt::Display) -> Self {
        Self(reason.to_string())
    }
}

impl From<Fault> for EncodeError {
    fn from(fault: Fault) -> Self {
        Self::new(fault)
    }
}

impl From<Limit> for EncodeError {
    fn from(limit: Limit) -> Self {
        Self::new(limit)
    }
}

impl From<std::io::Error> for EncodeError {
    fn from(error: std::io::Error) -> Self {
        Self::new(error)
    }
}

impl fmt::Display for EncodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for EncodeError {}

pub type EncodeResult<T> = std::result::Result<T, EncodeError>;
