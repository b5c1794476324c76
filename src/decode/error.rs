//! Why a value could not be decoded.

use std::fmt;

use super::Format;
use super::limits::{MAX_DEPTH, MAX_LAYERS, MAX_SIZE, MAX_VALUES};

pub type Result<T> = std::result::Result<T, Fault>;

/// What went wrong inside one layer.
#[derive(Debug)]
pub enum Fault {
    /// A problem, and the offset where it was noticed.
    At(&'static str, u32),
    Invalid(Box<str>),
    TooDeep,
    TooLarge,
    TooManyValues,
    TooManyLayers,
}

impl Fault {
    pub fn invalid(reason: impl fmt::Display) -> Self {
        Self::Invalid(reason.to_string().into())
    }

    /// Whether the value may be sound, and is only more than we decode.
    pub fn is_limit(&self) -> bool {
        !matches!(self, Self::At(..) | Self::Invalid(_))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::At(problem, offset) => write!(f, "{problem} at byte {offset}"),
            Self::Invalid(reason) => f.write_str(reason),
            Self::TooDeep => write!(f, "nested deeper than {MAX_DEPTH} levels"),
            Self::TooLarge => write!(f, "larger than {} MB when decoded", MAX_SIZE / 1_000_000),
            Self::TooManyValues => write!(f, "more than {} million values", MAX_VALUES / 1_000_000),
            Self::TooManyLayers => write!(f, "compressed more than {MAX_LAYERS} times"),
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
