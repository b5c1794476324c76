//! Searches the records of a source, and hands over what it finds. It prints nothing.

use super::matcher::{Matcher, Pattern};
use super::values::{Value, each_value};
use crate::decode::{Decoding, Piece};
use crate::model::record::{Content, LeftOut, Record};
use crate::model::{Bytes, Highlighted, Result};

/// A large key may have to be read again, so its rows are held back until they take this much.
const MOST_HELD: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    /// `Found::Row` for each matching line, and then `Found::Key`.
    Rows,
    /// Only `Found::Key`.
    Counts,
    /// Only `Found::Key`. The search of a key ends at the first value that matches.
    Keys,
}

pub enum Found {
    Row(Row),
    /// A key with the number of its matching lines, which is at least 1.
    Key(Bytes, u64),
    /// The key may have more matches than were found.
    NotSearched(LeftOut),
}

pub struct Row {
    pub key: Bytes,
    /// The field, index or entry, and then a JSON pointer.
    pub at: Bytes,
    pub text: Highlighted,
}

pub struct Search {
    matcher: Matcher,
    decoding: Decoding,
    wanted: Wanted,
    key: KeyState,
}

/// What is known of the key whose parts are arriving.
#[derive(Default)]
struct KeyState {
    elements: usize,
    matches: u64,
    held: Vec<Row>,
    /// Of all its rows so far. Past `MOST_HELD`, they have been handed over.
    weight: usize,
    not_searched: Option<String>,
}

impl Search {
    pub fn new(pattern: &Pattern, decoding: Decoding, wanted: Wanted) -> Result<Self> {
        Ok(Self { matcher: Matcher::new(pattern)?, decoding, wanted, key: KeyState::default() })
    }

    /// Takes the records of an export, in their order.
    pub fn record(
        &mut self,
        record: &Record,
        found: &mut impl FnMut(Found) -> Result<()>,
    ) -> Result<()> {
        let not_searched = |reason| Found::NotSearched(LeftOut { key: record.key.clone(), reason });
        match &record.content {
            Content::Withdrawn if std::mem::take(&mut self.key).weight > MOST_HELD => {
                let reason = "it changed while it was read, so its rows may be old or repeated";
                return found(not_searched(reason.into()));
            }
            Content::Withdrawn => return Ok(()),
            Content::Dump { type_name, .. } => {
                self.key.not_searched =
                    Some(format!("only the DUMP payload of this {type_name} could be searched"));
            }
            _ => {}
        }
        each_value(&record.content, self.key.elements, |value| {
            self.value(&record.key, value, found)
        })?;
        self.key.elements += record.content.length();
        if record.more {
            return Ok(());
        }
        let KeyState { matches, held, not_searched: reason, .. } = std::mem::take(&mut self.key);
        held.into_iter().map(Found::Row).try_for_each(&mut *found)?;
        if matches > 0 {
            found(Found::Key(record.key.clone(), matches))?;
        }
        let is_answered = self.wanted == Wanted::Keys && matches > 0;
        reason.filter(|_| !is_answered).map(not_searched).map_or(Ok(()), found)
    }

    fn value(
        &mut self,
        key: &[u8],
        Value { bytes, flags, place }: Value,
        found: &mut impl FnMut(Found) -> Result<()>,
    ) -> Result<()> {
        let Self { matcher, decoding, wanted, key: state } = self;
        if *wanted == Wanted::Keys && state.matches > 0
            || matcher.is_absent_from(bytes) && decoding.raw_search_suffices(bytes, flags)
        {
            return Ok(());
        }
        let mut delivered = Ok(());
        let mut search_piece = |Piece { pointer, text }: Piece| {
            let before = state.matches;
            for line in matcher.lines(text) {
                state.matches += 1;
                if *wanted == Wanted::Rows && delivered.is_ok() {
                    let (at, text) = (place.with_pointer(pointer), matcher.highlight(&text[line]));
                    delivered = state.hold(Row { key: key.into(), at, text }, found);
                }
            }
            state.matches > before
        };
        if let Err(error) = decoding.search(bytes, flags, &mut search_piece) {
            search_piece(Piece { pointer: "", text: bytes });
            state.not_searched = Some(format!("cannot decode a value: {error}"));
        }
        delivered
    }
}

impl KeyState {
    fn hold(&mut self, row: Row, found: &mut impl FnMut(Found) -> Result<()>) -> Result<()> {
        let Row { key, at, text: Highlighted { text, ranges } } = &row;
        self.weight +=
            size_of::<Row>() + key.len() + at.len() + text.len() + size_of_val(&**ranges);
        self.held.push(row);
        if self.weight > MOST_HELD {
            self.held.drain(..).map(Found::Row).try_for_each(found)?;
        }
        Ok(())
    }
}
