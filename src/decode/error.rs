//! Why a value could not be decoded or encoded.

use std::fmt;

use itertools::Itertools;

use super::format::Format;
use super::limits::Limit;

pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// What went wrong inside one layer, or why data cannot be stored exactly in it.
#[derive(Debug, strum::Display)]
pub enum Fault {
    /// A problem, and the offset where it was noticed.
    #[strum(to_string = "{0} at byte {1}")]
    At(&'static str, u32),
    #[strum(transparent)]
    Invalid(Box<str>),
    #[strum(transparent)]
    Limit(Limit),
}

impl From<Limit> for Fault {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::invalid(error)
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

/// A value that is damaged, past a limit, or not in the format that was asked for.
#[derive(Debug)]
pub struct DecodeError {
    /// Outermost first; the last one failed.
    pub(super) layers: Vec<Format>,
    pub(super) fault: Fault,
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layers = self.layers.iter().map(|layer| layer.label()).join(" → ");
        let fault = &self.fault;
        if fault.is_limit() {
            write!(f, "{layers} is past a decoding limit: {fault}")
        } else {
            write!(f, "not valid {layers}: {fault}")
        }
    }
}

impl std::error::Error for DecodeError {}
