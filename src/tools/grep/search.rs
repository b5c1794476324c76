//! Searches the records of a source, and makes the rows.

use super::matcher::{Matcher, Pattern};
use super::values::{Value, each_value};
use crate::decode::{Decoding, Piece};
use crate::model::record::{Content, LeftOut, Record};
use crate::model::{Bytes, Highlighted, Reply, Result};
use crate::tools::cells;

/// A large key may have to be read again, so its rows are held back until they take this much.
const MAX_HELD: usize = 8 << 20;
const ROW_OVERHEAD: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    /// A row for each matching line: the key, the place in it, and the line.
    Lines,
    /// A row for each key with a match, with the number of its matching lines.
    Counts,
    /// A row for each key with a match. Its search ends at the first value that matches.
    Keys,
}

pub enum Found {
    Row(Vec<Reply>),
    /// The key may have more matches than were found.
    NotSearched(LeftOut),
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
    held: Vec<Vec<Reply>>,
    /// Of all its rows so far. Past `MAX_HELD`, they have been handed over.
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
            Content::Withdrawn if std::mem::take(&mut self.key).weight > MAX_HELD => {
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
        if matches > 0 && self.wanted != Wanted::Lines {
            let count = (self.wanted == Wanted::Counts).then(|| cells::count(matches));
            let row = [Reply::Text(record.key.clone())].into_iter().chain(count);
            found(Found::Row(row.collect()))?;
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
                if *wanted == Wanted::Lines && delivered.is_ok() {
                    let (at, text) = (place.with_pointer(pointer), matcher.highlight(&text[line]));
                    delivered = state.hold(key, at, text, found);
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
    fn hold(
        &mut self,
        key: &[u8],
        at: Bytes,
        line: Highlighted,
        found: &mut impl FnMut(Found) -> Result<()>,
    ) -> Result<()> {
        self.weight +=
            ROW_OVERHEAD + key.len() + at.len() + line.text.len() + size_of_val(&*line.ranges);
        self.held.push(vec![Reply::text(key), Reply::Text(at), Reply::Highlighted(line.into())]);
        if self.weight > MAX_HELD {
            self.held.drain(..).map(Found::Row).try_for_each(found)?;
        }
        Ok(())
    }
}
