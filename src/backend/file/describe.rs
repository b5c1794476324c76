//! Describes a key of a file, holding no more of it than one part and the preview.

use super::index::Found;
use crate::backend::description::{
    Description, Form, LARGEST_FETCH, shorten_members, shorten_string,
};
use crate::model::record::Content;
use crate::model::{Bytes, KeyType, Reply, Result, Value};

pub fn describe(key: &[u8], found: Found, members: u64) -> Result<Description> {
    let (mut length, mut preview) = (None, Preview { members, ..Preview::default() });
    found.each_part(|part| {
        if !matches!(part, Content::Dump { .. }) {
            *length.get_or_insert(0) += part.length() as u64;
        }
        preview.add(part);
    })?;
    let form = match preview.flags {
        0 => Form::Encoding(found.measure.encoding.map(Bytes::from)),
        flags => Form::Flags(Some(flags)),
    };
    let shown = members - preview.members + preview.scored.len() as u64;
    let mut preview = preview.into_reply(&found.measure.key_type);
    let is_cut = match (preview.items(), length) {
        (Some(_), Some(length)) => shorten_members(&mut preview) || shown < length,
        _ => shorten_string(&mut preview),
    };
    let info = found.metadata.info(key.into(), found.measure);
    Ok(Description { info, length, form, preview, is_cut })
}

#[derive(Default)]
struct Preview {
    /// How many more are wanted.
    members: u64,
    weight: usize,
    cells: Vec<Reply>,
    /// The lowest so far. A dump has a big sorted set from the highest down.
    scored: Vec<(Bytes, f64)>,
    flags: u32,
}

impl Preview {
    fn add(&mut self, part: Content) {
        match part {
            Content::String { value, flags } => {
                self.flags = flags;
                self.cells.push(string(value, flags));
            }
            Content::Hash(all) => {
                self.take(all, |field| vec![Reply::Text(field.name), Reply::value(field.value)]);
            }
            Content::List(all) | Content::Set(all) => {
                self.take(all, |item| vec![Reply::value(item)])
            }
            Content::SortedSet(all) => {
                self.scored.extend(all);
                sort_by_score(&mut self.scored);
                self.scored.truncate(self.members as usize);
            }
            Content::Stream(stream) => self.take(stream.entries, |(id, words)| {
                let cell =
                    |(at, word)| if at % 2 == 0 { Reply::Text(word) } else { Reply::value(word) };
                let cells = words.into_iter().enumerate().map(cell).collect();
                vec![Reply::text(id.to_string()), Reply::map(["field", "value"], cells)]
            }),
            Content::Dump { .. } | Content::Withdrawn => {}
        }
    }

    fn take<T>(&mut self, members: Vec<T>, cells: impl Fn(T) -> Vec<Reply>) {
        for member in members {
            if self.members == 0 || self.weight as u64 >= LARGEST_FETCH {
                break;
            }
            let cells = cells(member);
            self.members -= 1;
            self.weight += cells.iter().map(Reply::weight).sum::<usize>();
            self.cells.extend(cells);
        }
    }

    fn into_reply(mut self, key_type: &KeyType) -> Reply {
        match key_type {
            KeyType::String | KeyType::Other(_) => self.cells.pop().unwrap_or_default(),
            KeyType::Hash => Reply::map(["field", "value"], self.cells),
            KeyType::List => Reply::Slice(0, self.cells.into()),
            KeyType::Set => Reply::List(self.cells),
            KeyType::SortedSet => {
                let row =
                    |(member, score): (Bytes, f64)| [Reply::value(member), Reply::Float(score)];
                Reply::rows(&["member", "score"], self.scored.into_iter().flat_map(row).collect())
            }
            KeyType::Stream => Reply::rows(&["id", "fields"], self.cells),
        }
    }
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
