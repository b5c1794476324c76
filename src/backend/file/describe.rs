//! Describes a key of a file, holding no more of it than one part and the preview.

use super::index::Found;
use crate::backend::description::{
    Description, Form, LARGEST_FETCH, Member, arrange, shorten_members, shorten_string,
};
use crate::model::record::{Content, StreamId};
use crate::model::{Bytes, KeyType, Reply, Result, Value};

pub fn describe(key: &[u8], found: Found, members: u64) -> Result<Description> {
    let (mut length, mut preview) =
        (None, Preview { wanted: members as usize, ..Preview::default() });
    found.each_part(|part| {
        if !matches!(part, Content::Dump { .. }) {
            *length.get_or_insert(0) += part.length() as u64;
        }
        preview.add(part);
    })?;
    let form = match &preview.string {
        Reply::Value(Value { flags: Some(flags), .. }) => Form::Flags(Some(*flags)),
        _ => Form::Encoding(found.measure.encoding.map(Bytes::from)),
    };
    let cells = |(name, score)| vec![Reply::value(name), Reply::Float(score)];
    preview.members.extend(preview.scored.into_iter().map(cells));
    let shown = preview.members.len() as u64;
    let mut preview = match &found.measure.key_type {
        KeyType::String | KeyType::Other(_) => preview.string,
        key_type => arrange(key_type, 0, preview.members),
    };
    let is_cut = match (preview.items(), length) {
        (Some(_), Some(length)) => shorten_members(&mut preview) || shown < length,
        _ => shorten_string(&mut preview),
    };
    let info = found.metadata.info(key.into(), found.measure);
    Ok(Description { info, length, form, preview, is_cut })
}

#[derive(Default)]
struct Preview {
    wanted: usize,
    members: Vec<Member>,
    weight: usize,
    /// The lowest so far. A dump has a big sorted set from the highest down.
    scored: Vec<(Bytes, f64)>,
    string: Reply,
}

impl Preview {
    fn add(&mut self, part: Content) {
        match part {
            Content::String { value, flags } => self.string = string(value, flags),
            Content::Hash(all) => {
                self.take(all, |field| [field.name, field.value].map(Reply::value))
            }
            Content::List(all) | Content::Set(all) => self.take(all, |item| [Reply::value(item)]),
            Content::SortedSet(all) => {
                self.scored.extend(all);
                sort_by_score(&mut self.scored);
                self.scored.truncate(self.wanted);
            }
            Content::Stream(stream) => self.take(stream.entries, entry),
            Content::Dump { .. } | Content::Withdrawn => {}
        }
    }

    fn take<T, const N: usize>(&mut self, all: Vec<T>, cells: impl Fn(T) -> [Reply; N]) {
        for member in all.into_iter().map(cells) {
            if self.members.len() == self.wanted || self.weight as u64 >= LARGEST_FETCH {
                break;
            }
            self.weight += member.iter().map(Reply::weight).sum::<usize>();
            self.members.push(member.into());
        }
    }
}

/// A stream's entry as `XRANGE` gives it.
pub fn entry((id, words): (StreamId, Vec<Bytes>)) -> [Reply; 2] {
    [Reply::value(id.to_string()), Reply::List(words.into_iter().map(Reply::value).collect())]
}

/// Only an archive of memcached has flags.
pub fn string(bytes: Bytes, flags: u32) -> Reply {
    Reply::Value(Value { bytes, flags: (flags != 0).then_some(flags) })
}

/// In Redis's order: by score, then by name.
pub fn sort_by_score(members: &mut [(Bytes, f64)]) {
    members.sort_unstable_by(|(one, one_score), (other, other_score)| {
        // Adding zero turns -0 into 0.
        (one_score + 0.0).total_cmp(&(other_score + 0.0)).then_with(|| one.cmp(other))
    });
}
