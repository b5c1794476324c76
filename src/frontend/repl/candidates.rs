//! Turns what Tab found into a listing and a replacement for the typed word.

use rustyline::completion::Pair;
use unicode_width::UnicodeWidthStr;

use super::search::State;
use super::terminal;
use crate::model::Bytes;
use crate::syntax::{Word, as_argument, escape_controls, format_count, quote};

const MOST_LISTED: usize = 60;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Offer {
    pub bytes: Bytes,
    pub sort: Sort,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    /// One of our own words, which is never quoted.
    Syntax,
    Data,
    /// Data that more will follow.
    Folder,
}

/// What the editor is to list, and to put in the place of `stem`.
///
/// The editor would take the common start of the spellings, which quotes throw off. So every
/// pair has the same replacement: the spelling of the common start.
pub fn present(mut offers: Vec<Offer>, state: &State, stem: &Word, as_typed: &str) -> Vec<Pair> {
    offers.sort_unstable();
    offers.dedup_by(|one, other| one.bytes == other.bytes);
    let remark = match state {
        State::Whole => None,
        State::Running => Some("(still looking; press Tab again)".into()),
        State::Cut => Some("(there may be more; type on)".into()),
        State::Failed(error) => Some(format!(
            "(no look-up: {})",
            escape_controls(error.message().as_bytes()).replace(['\n', '\t'], " ")
        )),
    };
    let shared = common_start(&offers);
    let replacement = match &offers[..] {
        [only] if remark.is_none() && only.sort != Sort::Folder => {
            spell(&only.bytes, only.sort, stem) + " "
        }
        [first, ..] if remark.is_none() && shared > stem.bytes.len() => {
            let word = spell(&first.bytes[..shared], first.sort, stem);
            word.strip_suffix('"').unwrap_or(&word).into()
        }
        _ => as_typed.into(),
    };
    let mut listed = listing(&offers, shared);
    if let Some(remark) = remark {
        // The editor lists nothing for a lone candidate.
        listed.push(remark);
        listed.resize(listed.len().max(2), String::new());
    }
    let room = terminal::columns().saturating_sub(2);
    let pair = |text: String| Pair {
        display: terminal::fit(&text, room),
        replacement: replacement.clone(),
    };
    listed.into_iter().map(pair).collect()
}

/// The editor erases a row of its listing for each further row of the line, so those must be
/// blank. It puts candidates as wide as the terminal below one another, which gives us the layout.
pub fn above_blank_rows(pairs: Vec<Pair>, count: usize) -> Vec<Pair> {
    if pairs.len() < 2 || count == 0 {
        return pairs;
    }
    let columns = terminal::columns();
    let width = pairs.iter().map(|pair| pair.display.width()).max().unwrap_or(0) + 2;
    let cell = |pair: &Pair| pair.display.clone() + &" ".repeat(width - pair.display.width());
    let rows = pairs
        .chunks((columns / width).max(1))
        .map(|row| row.iter().map(cell).collect::<String>().trim_end().to_owned());
    rows.chain(std::iter::repeat_n(" ".repeat(columns - 1), count))
        .map(|display| Pair { display, replacement: pairs[0].replacement.clone() })
        .collect()
}

fn spell(bytes: &[u8], sort: Sort, stem: &Word) -> String {
    match sort {
        Sort::Syntax => escape_controls(bytes),
        _ if stem.quoted || bytes.starts_with(b"-") => quote(bytes),
        _ => as_argument(bytes).into(),
    }
}

/// Too many names are folded at the first colon after their common start.
fn listing(offers: &[Offer], shared: usize) -> Vec<String> {
    let folds = offers.iter().filter(|offer| offer.sort != Sort::Syntax).count() > MOST_LISTED;
    let end = |offer: &Offer| {
        memchr::memchr(b':', &offer.bytes[shared..]).filter(|_| folds).map(|at| shared + at + 1)
    };
    let groups = offers.chunk_by(|one, next| {
        end(one).is_some_and(|end| next.bytes.starts_with(&one.bytes[..end]))
    });
    let (mut listed, mut left) = (Vec::new(), offers.len());
    for group in groups.take(if folds { MOST_LISTED } else { usize::MAX }) {
        let first = &group[0];
        left -= group.len();
        listed.push(match end(first).filter(|_| group.len() > 1) {
            Some(end) => {
                format!(
                    "{}… ({})",
                    as_argument(&first.bytes[..end]),
                    format_count(group.len() as u64)
                )
            }
            None if first.sort == Sort::Syntax => escape_controls(&first.bytes),
            None => as_argument(&first.bytes).into(),
        });
    }
    listed.extend((left > 0).then(|| format!("({} more)", format_count(left as u64))));
    listed
}

/// How many bytes the sorted offers share, without splitting a character.
fn common_start(offers: &[Offer]) -> usize {
    let (Some(first), Some(last)) = (offers.first(), offers.last()) else { return 0 };
    let shared =
        first.bytes.iter().zip(&last.bytes).take_while(|(one, other)| one == other).count();
    str::from_utf8(&first.bytes).map_or(shared, |text| text.floor_char_boundary(shared))
}
