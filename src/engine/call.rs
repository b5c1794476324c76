//! One request for the server, with its row in the registry.

use std::sync::Arc;

use crate::commands::{self, Command, Destruction, Options};
use crate::model::{Effect, Request};
use crate::syntax::{closest, quote_if_needed, tokens};

/// One request for the server.
#[derive(Clone)]
pub struct Call {
    /// Its row; a nameless one for a command that has none.
    pub command: &'static Command,
    pub request: Arc<Request>,
    /// Most lines have none.
    pub options: Option<Box<Options>>,
    /// It came through `call`, so its reply stays as the server sent it.
    pub is_raw: bool,
}

impl Call {
    pub fn is(&self, name: &str) -> bool {
        self.request.as_native().is_some_and(|native| native.is(name))
    }

    /// What it would destroy, if it has to be confirmed.
    pub fn destruction(&self) -> Option<Destruction> {
        let by_words = || commands::destruction(self.request.as_native()?);
        self.command.confirm_text.map(Destruction::Certain).or_else(by_words)
    }

    /// Whether it can be sent in a `Batch` with other commands.
    pub fn can_be_batched(&self) -> bool {
        let may_be_typo = || {
            self.command.name.is_empty()
                && self.request.as_native().is_some_and(|native| changes_session(&native.words[0]))
        };
        let is_plain = match self.request.effect() {
            Effect::Read => !self.request.is_blocking(),
            Effect::Write => {
                !self.request.is_blocking() && self.destruction().is_none() && !may_be_typo()
            }
            Effect::Transaction => true,
            Effect::Session | Effect::Feed => false,
        };
        let options = self.options.as_ref();
        is_plain
            && options.is_none_or(|options| {
                !options.change_connection()
                    && options.out.is_none()
                    && options.unforced_encoding().is_none()
            })
    }
}

/// Whether later lines would reach the wrong place if a line with this name failed. A typo counts
/// too: after `selct 3`, the script is still in the wrong database.
fn changes_session(name: &[u8]) -> bool {
    match commands::find(name, None) {
        Some(command) => {
            command.info.effect == Effect::Session
                || ["connect", "multi", "watch"].contains(&command.name)
        }
        None => closest(&quote_if_needed(name), ["select", "auth", "connect", "multi"]).is_some(),
    }
}

/// Whether the lines after this one would reach the wrong place if it failed.
pub fn is_vital(line: &[u8]) -> bool {
    tokens(line)
        .map(|token| token.word.bytes)
        .find(|word| !word.eq_ignore_ascii_case(b"call") && !word.iter().all(u8::is_ascii_digit))
        .is_some_and(|name| changes_session(&name))
}
