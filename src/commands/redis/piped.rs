//! What matters of a Redis command that is sent as it stands in a file of the wire protocol.

use super::destruction::{Destruction, destruction};
use crate::commands::{self, Action, Command};
use crate::model::{Bytes, Effect, Error, Native, Result};
use crate::syntax::quote_if_needed;

/// After these the server would not answer each command once.
const UNANSWERED: &[&str] = &["client reply", "sync", "psync", "quit"];

pub struct Piped {
    pub native: Native,
    row: &'static Command,
}

/// A command's part in a transaction.
#[derive(Clone, Copy, PartialEq)]
pub enum TransactionStep {
    Open,
    Run,
    Discard,
}

impl Piped {
    /// There must be at least one word.
    pub fn new(words: Vec<Bytes>) -> Self {
        let row = commands::row_of(&words);
        Self { native: Native { words, info: row.info }, row }
    }

    /// Fails if it lacks arguments, or cannot be part of a pipeline.
    pub fn check(&self) -> Result<()> {
        let Self { native, row } = self;
        if row.info.effect == Effect::Feed || native.is_any(UNANSWERED) {
            let name = quote_if_needed(&native.words[0]);
            return Err(Error::usage(format!("`{name}` would stop the replies to later commands")));
        }
        match matches!(row.action, Action::Native) && native.words.len() <= row.required {
            true => Err(row.wrong_arity()),
            false => Ok(()),
        }
    }

    /// The numbers of the databases that it selects or writes to, as they are written.
    pub fn databases(&self) -> Vec<&[u8]> {
        match (self.row.name, &self.native.words[1..]) {
            ("select" | "swapdb", numbers) | ("move", [_, numbers @ ..]) => {
                numbers.iter().map(Vec::as_slice).collect()
            }
            ("copy", [_, _, options @ ..]) => {
                let named = options.windows(2).filter(|pair| pair[0].eq_ignore_ascii_case(b"db"));
                named.map(|pair| &pair[1][..]).collect()
            }
            ("reset", _) => vec![b"0"],
            _ => Vec::new(),
        }
    }

    /// Completes "This will", if it can destroy data.
    pub fn destroys(&self) -> Option<&'static str> {
        self.row.confirm_text.or_else(|| match destruction(&self.native)? {
            Destruction::Certain(what) => Some(what),
            Destruction::MemoryLimit(_) => Some("change the memory limit, which may evict keys"),
        })
    }

    pub fn transaction_step(&self) -> Option<TransactionStep> {
        match self.row.name {
            "multi" => Some(TransactionStep::Open),
            "exec" => Some(TransactionStep::Run),
            "discard" | "reset" => Some(TransactionStep::Discard),
            _ => None,
        }
    }
}
