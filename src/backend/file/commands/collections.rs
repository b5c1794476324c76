//! The reads of hashes, lists, sets, sorted sets and streams. Each holds one part of its key at a
//! time, and its reply. Only a range of a sorted set needs the whole key, to sort it.

use std::collections::VecDeque;
use std::ops::RangeBounds;
use std::slice::from_ref;

use super::keyspace::{Keyspace, syntax_error, ttl};
use super::ranges;
use crate::backend::file::describe::{entry, sort_by_score};
use crate::model::record::{Content, Field};
use crate::model::{Bytes, KeyType, Reply, Result};

#[derive(Clone, Copy, PartialEq)]
enum By {
    Rank,
    Score,
    Name,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Ascending,
    Descending,
}

/// `None` for a command that is not one of these.
pub fn command(keyspace: &Keyspace, name: &[u8], arguments: &[Bytes]) -> Result<Option<Reply>> {
    use Direction::{Ascending, Descending};
    let Some((key, arguments)) = arguments.split_first() else { return Ok(None) };
    let key = Collection { keyspace, key };
    let only = |replies: Vec<Reply>| replies.into_iter().next().unwrap_or_default();
    let value = |field: Option<Field>| field.map_or(Reply::Nil, |field| Reply::value(field.value));
    let length =
        |field: Option<Field>| Reply::Int(field.map_or(0, |field| field.value.len() as i64));
    Ok(Some(match (name, arguments) {
        (b"hlen", []) => key.length(KeyType::Hash)?,
        (b"hgetall", []) => key.all_fields(|field| [field.name, field.value])?,
        (b"hkeys", []) => key.all_fields(|field| [field.name])?,
        (b"hvals", []) => key.all_fields(|field| [field.value])?,
        (b"hget", [name]) => only(key.fields(from_ref(name), value)?),
        (b"hmget", [_, ..]) => Reply::List(key.fields(arguments, value)?),
        (b"hstrlen", [name]) => only(key.fields(from_ref(name), length)?),
        (b"hexists", [_]) => {
            only(key.fields(arguments, |field| Reply::Int(field.is_some().into()))?)
        }
        (b"hscan", [cursor, options @ ..]) => key.scan(KeyType::Hash, cursor, options)?,
        (b"httl", _) => key.field_ttls(arguments, 1000)?,
        (b"hpttl", _) => key.field_ttls(arguments, 1)?,

        (b"llen", []) => key.length(KeyType::List)?,
        (b"lrange", [start, stop]) => Reply::List(key.items(start, stop)?),
        (b"lindex", [index]) => only(key.items(index, index)?),

        (b"scard", []) => key.length(KeyType::Set)?,
        (b"smembers", []) => key.all_members()?,
        (b"sscan", [cursor, options @ ..]) => key.scan(KeyType::Set, cursor, options)?,
        (b"sismember", [_]) => only(key.has_members(arguments)?),
        (b"smismember", [_, ..]) => Reply::List(key.has_members(arguments)?),

        (b"zcard", []) => key.length(KeyType::SortedSet)?,
        (b"zscore", [_]) => only(key.scores(arguments)?),
        (b"zmscore", [_, ..]) => Reply::List(key.scores(arguments)?),
        (b"zrange", _) => key.sorted(arguments, By::Rank, Ascending)?,
        (b"zrevrange", _) => key.sorted(arguments, By::Rank, Descending)?,
        (b"zrangebyscore", _) => key.sorted(arguments, By::Score, Ascending)?,
        (b"zrevrangebyscore", _) => key.sorted(arguments, By::Score, Descending)?,
        (b"zrangebylex", _) => key.sorted(arguments, By::Name, Ascending)?,
        (b"zrevrangebylex", _) => key.sorted(arguments, By::Name, Descending)?,

        (b"xlen", []) => key.length(KeyType::Stream)?,
        (b"xrange", [start, end, options @ ..]) => key.entries([start, end], options, Ascending)?,
        (b"xrevrange", [end, start, options @ ..]) => {
            key.entries([start, end], options, Descending)?
        }
        _ => return Ok(None),
    }))
}

struct Collection<'a> {
    keyspace: &'a Keyspace<'a>,
    key: &'a [u8],
}

impl Collection<'_> {
    fn length(&self, key_type: KeyType) -> Result<Reply> {
        self.keyspace.length(self.key, key_type)
    }

    fn each_field(&self, mut take: impl FnMut(Field)) -> Result<()> {
        self.keyspace.each_part(self.key, KeyType::Hash, |part| {
            if let Content::Hash(fields) = part {
                fields.into_iter().for_each(&mut take);
            }
        })
    }

    /// Of a list or a set.
    fn each_item(&self, key_type: KeyType, mut take: impl FnMut(Bytes)) -> Result<()> {
        self.keyspace.each_part(self.key, key_type, |part| {
            if let Content::List(items) | Content::Set(items) = part {
                items.into_iter().for_each(&mut take);
            }
        })
    }

    fn each_scored(&self, mut take: impl FnMut((Bytes, f64))) -> Result<()> {
        self.keyspace.each_part(self.key, KeyType::SortedSet, |part| {
            if let Content::SortedSet(members) = part {
                members.into_iter().for_each(&mut take);
            }
        })
    }

    fn all_fields<const N: usize>(&self, cells: fn(Field) -> [Bytes; N]) -> Result<Reply> {
        let mut all = Vec::new();
        self.each_field(|field| all.extend(cells(field).map(Reply::value)))?;
        Ok(Reply::List(all))
    }

    fn fields(
        &self,
        names: &[Bytes],
        answer: impl Fn(Option<Field>) -> Reply,
    ) -> Result<Vec<Reply>> {
        let mut found = vec![None; names.len()];
        self.each_field(|field| fill(&mut found, names, &field.name, || Some(field.clone())))?;
        Ok(found.into_iter().map(answer).collect())
    }

    fn field_ttls(&self, arguments: &[Bytes], unit: u64) -> Result<Reply> {
        let [word, count, names @ ..] = arguments else { return Err(syntax_error()) };
        if !word.eq_ignore_ascii_case(b"fields") || ranges::integer(count)? != names.len() as i64 {
            return Err(syntax_error());
        }
        let key = self.keyspace.find(self.key)?.map(|found| found.metadata);
        let answer = |field: Option<Field>| {
            key.zip(field).map_or(Reply::Int(-2), |(key, field)| ttl(&key, field.expires_at, unit))
        };
        self.fields(names, answer).map(Reply::List)
    }

    fn items(&self, start: &[u8], stop: &[u8]) -> Result<Vec<Reply>> {
        let length = self.length(KeyType::List)?.as_int().unwrap_or(0);
        let wanted = ranges::indexes(start, stop, length as usize)?;
        let (mut items, mut index) = (Vec::new(), 0);
        self.each_item(KeyType::List, |item| {
            items.extend(wanted.contains(&index).then(|| Reply::value(item)));
            index += 1;
        })?;
        Ok(items)
    }

    /// Of a hash or a set. The cursor is the number of members before the page.
    fn scan(&self, key_type: KeyType, cursor: &[u8], options: &[Bytes]) -> Result<Reply> {
        let count = count_option(options)?.unwrap_or(10);
        let start = ranges::integer(cursor)?;
        let (wanted, mut index, mut items) =
            (start..start.saturating_add(count.max(1)), 0, Vec::new());
        let mut take = |cells: Vec<Bytes>| {
            items.extend(cells.into_iter().filter(|_| wanted.contains(&index)).map(Reply::value));
            index += 1;
        };
        match key_type {
            KeyType::Hash => self.each_field(|field| take(vec![field.name, field.value]))?,
            _ => self.each_item(key_type, |member| take(vec![member]))?,
        }
        let next = if wanted.end < index { wanted.end } else { 0 };
        Ok(Reply::List(vec![Reply::value(next.to_string()), Reply::List(items)]))
    }

    fn all_members(&self) -> Result<Reply> {
        let mut all = Vec::new();
        self.each_item(KeyType::Set, |member| all.push(Reply::value(member)))?;
        Ok(Reply::List(all))
    }

    fn has_members(&self, names: &[Bytes]) -> Result<Vec<Reply>> {
        let mut found = vec![Reply::Int(0); names.len()];
        self.each_item(KeyType::Set, |member| fill(&mut found, names, &member, || Reply::Int(1)))?;
        Ok(found)
    }

    fn scores(&self, names: &[Bytes]) -> Result<Vec<Reply>> {
        let mut found = vec![Reply::Nil; names.len()];
        self.each_scored(|(member, score)| fill(&mut found, names, &member, || text_of(score)))?;
        Ok(found)
    }

    /// `ZRANGE`. Its older forms differ in `by` and `direction`.
    fn sorted(&self, arguments: &[Bytes], mut by: By, mut direction: Direction) -> Result<Reply> {
        let [first, last, options @ ..] = arguments else { return Err(syntax_error()) };
        let (mut options, mut with_scores, mut limit) = (options.iter(), false, None);
        while let Some(option) = options.next() {
            let mut number = || ranges::integer(options.next().ok_or_else(syntax_error)?);
            match &option.to_ascii_lowercase()[..] {
                b"withscores" => with_scores = true,
                b"byscore" => by = By::Score,
                b"bylex" => by = By::Name,
                b"rev" => direction = Direction::Descending,
                b"limit" => limit = Some((number()?, number()?)),
                _ => return Err(syntax_error()),
            }
        }
        if by == By::Rank && limit.is_some() || by == By::Name && with_scores {
            return Err(syntax_error());
        }
        let mut members = Vec::new();
        self.each_scored(|member| members.push(member))?;
        sort_by_score(&mut members);
        let (mut min, mut max) = (first, last);
        if direction == Direction::Descending {
            members.reverse();
            (min, max) = (max, min);
        }
        match by {
            By::Rank => {
                members = members.drain(ranges::indexes(first, last, members.len())?).collect()
            }
            By::Score => {
                let wanted = ranges::scores(min, max)?;
                members.retain(|(_, score)| wanted.contains(score));
            }
            By::Name => {
                let wanted = ranges::names(min, max)?;
                members.retain(|(name, _)| wanted.iter().any(|range| range.contains(name)));
            }
        }
        // A negative offset leaves nothing, and a negative count everything.
        let (offset, count) = limit.unwrap_or((0, -1));
        let [offset, count] = [offset, count].map(|number| number.try_into().unwrap_or(usize::MAX));
        let cells = members.into_iter().skip(offset).take(count).flat_map(|(member, score)| {
            [Reply::value(member)].into_iter().chain(with_scores.then(|| text_of(score)))
        });
        Ok(Reply::List(cells.collect()))
    }

    fn entries(&self, ends: [&Bytes; 2], options: &[Bytes], direction: Direction) -> Result<Reply> {
        let wanted = ranges::ids(ends[0], ends[1])?;
        let count =
            count_option(options)?.map_or(usize::MAX, |count| count.try_into().unwrap_or(0));
        let mut rows = VecDeque::new();
        self.keyspace.each_part(self.key, KeyType::Stream, |part| {
            let Content::Stream(stream) = part else { return };
            for found in stream.entries.into_iter().filter(|(id, _)| wanted.contains(id)) {
                let row = Reply::List(entry(found).into());
                match direction {
                    Direction::Ascending => rows.push_back(row),
                    Direction::Descending => rows.push_front(row),
                }
                rows.truncate(count);
            }
        })?;
        Ok(Reply::List(rows.into()))
    }
}

fn count_option(options: &[Bytes]) -> Result<Option<i64>> {
    match options {
        [] => Ok(None),
        [word, count] if word.eq_ignore_ascii_case(b"count") => ranges::integer(count).map(Some),
        _ => Err(syntax_error()),
    }
}

/// Sets the answer to each of the `names` that is this `name`.
fn fill<T>(answers: &mut [T], names: &[Bytes], name: &[u8], answer: impl Fn() -> T) {
    let asked = answers.iter_mut().zip(names).filter(|(_, asked)| *asked == name);
    asked.for_each(|(slot, _)| *slot = answer());
}

fn text_of(score: f64) -> Reply {
    Reply::value(score.to_string())
}
