//! Turns what Tab found into a listing and a replacement for the typed word.

use itertools::Itertools;
use rustyline::completion::Pair;
use unicode_width::UnicodeWidthStr;

use super::name_scan::ScanState;
use crate::render::terminal;

use crate::model::Bytes;
use crate::syntax::{Word, as_argument, escape_controls, format_count, quote};
use crate::tools::prefixes::segments::{parts, segments, split_label};

const MOST_LISTED: usize = 60;
/// How many names are listed of too many that all have one prefix.
const EXAMPLES: usize = 10;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub bytes: Bytes,
    pub kind: CandidateKind,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CandidateKind {
    /// One of our own words, which is never quoted.
    Syntax,
    Data,
    /// A directory, which gets no space after it.
    Folder,
}

/// What the editor is to list, and to put in the place of `stem`.
///
/// The editor inserts the common prefix of the replacements, which quoting would break. So every
/// pair has the same replacement: the common prefix of the candidates, quoted as needed.
pub fn present(
    mut candidates: Vec<Candidate>,
    state: &ScanState,
    stem: &Word,
    as_typed: &str,
) -> Vec<Pair> {
    candidates.sort_unstable();
    candidates.dedup_by(|one, other| one.bytes == other.bytes);
    let status_line = match state {
        ScanState::Complete => None,
        ScanState::Running => Some("(still looking; press Tab again)".into()),
        ScanState::Truncated => Some("(there may be more; type on)".into()),
        ScanState::Failed(error) => Some(format!(
            "(no look-up: {})",
            escape_controls(error.message().as_bytes()).replace(['\n', '\t'], " ")
        )),
    };
    let shared = common_prefix_length(&candidates);
    let replacement = match &candidates[..] {
        [only] if status_line.is_none() && only.kind != CandidateKind::Folder => {
            as_typed_word(&only.bytes, only.kind, stem) + " "
        }
        [first, ..] if status_line.is_none() && shared > stem.bytes.len() => {
            let word = as_typed_word(&first.bytes[..shared], first.kind, stem);
            word.strip_suffix('"').unwrap_or(&word).into()
        }
        _ => as_typed.into(),
    };
    let mut listed = listing(&candidates, shared);
    if status_line.is_some() || candidates.len() > 1 {
        // The editor lists nothing for a lone candidate.
        listed.extend(status_line);
        listed.resize(listed.len().max(2), String::new());
    }
    let max_width = terminal::prompt_columns().saturating_sub(2);
    let pair = |text: String| Pair {
        display: terminal::fit(&text, max_width),
        replacement: replacement.clone(),
    };
    listed.into_iter().map(pair).collect()
}

/// The editor erases a row of its listing for each further row of the line, so those must be
/// blank. The rows are laid out here, each as one wide candidate, which the editor prints as it is.
pub fn above_blank_rows(pairs: Vec<Pair>, count: usize) -> Vec<Pair> {
    if pairs.len() < 2 || count == 0 {
        return pairs;
    }
    let columns = terminal::prompt_columns();
    let width = pairs.iter().map(|pair| pair.display.width()).max().unwrap_or(0) + 2;
    let cell = |pair: &Pair| terminal::padded(&pair.display, width);
    let rows = pairs
        .chunks((columns / width).max(1))
        .map(|row| row.iter().map(cell).collect::<String>().trim_end().to_owned());
    rows.chain(std::iter::repeat_n(" ".repeat(columns - 1), count))
        .map(|display| Pair { display, replacement: pairs[0].replacement.clone() })
        .collect()
}

fn as_typed_word(bytes: &[u8], kind: CandidateKind, stem: &Word) -> String {
    match kind {
        CandidateKind::Syntax => escape_controls(bytes),
        _ if stem.quoted || bytes.starts_with(b"-") => quote(bytes),
        _ => as_argument(bytes).into(),
    }
}

/// Too many names are folded into their prefixes, as `analyze` does.
fn listing(candidates: &[Candidate], shared: usize) -> Vec<String> {
    let shown = |candidate: &Candidate| match candidate.kind {
        CandidateKind::Syntax => escape_controls(&candidate.bytes),
        _ => as_argument(&candidate.bytes).into(),
    };
    if candidates.iter().filter(|candidate| candidate.kind != CandidateKind::Syntax).count()
        <= MOST_LISTED
    {
        return candidates.iter().map(shown).collect();
    }
    let groups = candidates.iter().into_group_map_by(|candidate| folded(&candidate.bytes, shared));
    let row = |(label, group): (Bytes, Vec<_>)| match group[..] {
        [only] => (shown(only), 1),
        _ => {
            (format!("{} ({})", as_argument(&label), format_count(group.len() as u64)), group.len())
        }
    };
    let mut rows: Vec<_> = match groups.len() {
        // One prefix would not tell what to type next.
        1 => candidates.iter().take(EXAMPLES).map(|candidate| (shown(candidate), 1)).collect(),
        _ => groups.into_iter().sorted().take(MOST_LISTED).map(row).collect(),
    };
    let left = candidates.len() - rows.iter().map(|(_, count)| count).sum::<usize>();
    rows.extend((left > 0).then(|| (format!("({} more)", format_count(left as u64)), left)));
    rows.into_iter().map(|(text, _)| text).collect()
}

/// The name up to its first part past `shared` that is not an id. Ids are `*`, and the rest is `…`.
fn folded(name: &[u8], shared: usize) -> Bytes {
    let (mut label, mut end) = (Bytes::new(), 0);
    for (segment, (part, separator)) in segments(name).zip(parts(name)) {
        let (start, length) = (end, label.len());
        end += part.len() + separator.len();
        if end <= shared {
            label.extend(&name[start..end]);
            continue;
        }
        segment.write_to(&mut label);
        // An id may begin within what all share, which stays in view.
        if !label.starts_with(&name[..shared]) {
            return [&name[..shared], "…".as_bytes()].concat();
        }
        if split_label(&label[length..]).0 != b"*" {
            break;
        }
    }
    label.extend(if end < name.len() { "…" } else { "" }.bytes());
    label
}

/// How many bytes the sorted candidates share, without splitting a character.
fn common_prefix_length(candidates: &[Candidate]) -> usize {
    let (Some(first), Some(last)) = (candidates.first(), candidates.last()) else { return 0 };
    let shared =
        first.bytes.iter().zip(&last.bytes).take_while(|(one, other)| one == other).count();
    str::from_utf8(&first.bytes).map_or(shared, |text| text.floor_char_boundary(shared))
}
