//! One value between reading and storing it.

use super::change::Change;
use crate::backend::Client;
use crate::decode::{Decoding, Editable, EncodeError};
use crate::model::{Contents, Error, Location, Result};
use crate::syntax::quote_if_needed;

pub struct Draft {
    location: Location,
    editable: Editable,
}

impl Draft {
    /// `None` if there is no such key or field. It refuses a read-only target, and a value that
    /// could not be stored again exactly.
    pub fn open(
        client: &mut Client,
        location: Location,
        decoding: Decoding,
    ) -> Result<Option<Self>> {
        let stored = client.read_for_swap(&location)?;
        stored.map(|stored| Self::new(location, stored, decoding)).transpose()
    }

    fn new(location: Location, stored: Contents, decoding: Decoding) -> Result<Self> {
        match Editable::new(stored, decoding) {
            Ok(editable) => Ok(Self { location, editable }),
            Err(reason) => Err(Error::refused(format!(
                "cannot edit `{}`: {reason}",
                quote_if_needed(&location.key)
            ))),
        }
    }

    pub fn decoded_again(&self, decoding: Decoding) -> Result<Self> {
        Self::new(self.location.clone(), self.editable.stored().clone(), decoding)
    }

    pub fn text(&self) -> &str {
        self.editable.text()
    }

    pub fn is_json(&self) -> bool {
        self.editable.is_json()
    }

    pub fn format_name(&self) -> String {
        self.editable.format_name()
    }

    /// The text after some changes of the form `POINTER=JSON`.
    pub fn text_with(&self, assignments: &[String]) -> Result<String> {
        let lacks_slash = assignments.iter().any(|text| !text.starts_with(['/', '=']));
        let hint = (lacks_slash && matches!(self.editable.stored(), Contents::Hash(_))).then(|| {
            "`--set /FIELD=...` sets a field, and `edit KEY FIELD --set /email=...` a part of its value".to_owned()
        });
        self.editable.text_with(assignments).map_err(|reason| not_stored(reason).with_hint(hint))
    }

    /// Turns edited text into what is to be stored. Nothing is sent.
    pub fn change(&mut self, edited: &[u8]) -> Result<Change> {
        let (contents, text) = self.editable.rebuild(edited).map_err(not_stored)?;
        let is_same = contents == *self.editable.stored();
        Ok(if is_same { Change::NONE } else { Change::new(contents, self.text(), &text) })
    }

    /// False if the key no longer holds what was read, in which case nothing is stored.
    pub fn store(&self, client: &mut Client, change: &Change) -> Result<bool> {
        match &change.contents {
            Some(new) => client.compare_and_swap(&self.location, self.editable.stored(), new),
            None => Ok(true),
        }
    }
}

fn not_stored(reason: EncodeError) -> Error {
    Error::usage(format!("nothing was stored: {reason}"))
}
