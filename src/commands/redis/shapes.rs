//! The reply shapes that several families share.
//!
//! They move cells instead of copying them, accept both the RESP2 and the RESP3 form of a reply,
//! and hand back unchanged whatever they do not recognise, such as `QUEUED`.

use std::mem::take;

use super::positions::{asks_for, words_of};
use crate::model::{Bytes, Reply, Request, Table, Unit, parse};

/// Converts one cell, as to a number or a name.
pub type Cell = fn(Reply) -> Reply;
pub type Column = (&'static str, Cell);

pub const KEY: Column = ("key", name);
pub const FIELD: Column = ("field", name);
pub const VALUE: Column = ("value", unchanged);
pub const MEMBER: Column = ("member", unchanged);
pub const SCORE: Column = ("score", float);

pub fn unchanged(reply: Reply) -> Reply {
    reply
}

/// Marks every string in it as a name or a message, which is never decoded as a stored value is.
pub fn name(reply: Reply) -> Reply {
    match reply {
        Reply::Value(value) => Reply::Text(value.bytes),
        other => each(other, name),
    }
}

pub fn float(reply: Reply) -> Reply {
    reply.as_bytes().and_then(parse).map_or(reply, Reply::Float)
}

/// A number if the text is one as JSON would write it, so that no digit changes; else a name.
pub fn number(reply: Reply) -> Reply {
    let Some(text) = reply.as_bytes().and_then(|bytes| str::from_utf8(bytes).ok()) else {
        return name(reply);
    };
    let is_decimal = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'));
    match text.parse::<serde_json::Number>() {
        Ok(number) if is_decimal => {
            number.as_i64().map_or_else(|| Reply::Number(text.into()), Reply::Int)
        }
        _ => name(reply),
    }
}

pub fn measured(reply: Reply, unit: Unit) -> Reply {
    reply.as_int().map_or(reply, |amount| Reply::Quantity(amount, unit))
}

pub fn each(mut reply: Reply, convert: impl Fn(Reply) -> Reply) -> Reply {
    for item in reply.items_mut() {
        *item = convert(take(item));
    }
    reply
}

/// The cells of a reply that is either a list of rows or one run of cells.
fn cells(reply: Reply, columns: &[Column]) -> Result<Vec<Reply>, Reply> {
    let is_row = |item: &Reply| matches!(item, Reply::List(row) if row.len() == columns.len());
    let mut cells = match reply.items() {
        Some(items) if items.iter().all(is_row) => {
            reply.into_items().into_iter().flat_map(Reply::into_items).collect()
        }
        Some(items @ [first, ..])
            if first.items().is_none() && items.len() % columns.len() == 0 =>
        {
            reply.into_items()
        }
        _ => return Err(reply),
    };
    for (cell, (_, convert)) in cells.iter_mut().zip(columns.iter().cycle()) {
        *cell = convert(take(cell));
    }
    Ok(cells)
}

fn table(reply: Reply, columns: &[Column], kind: fn(Box<Table>) -> Reply) -> Reply {
    cells(reply, columns).map_or_else(unchanged, |cells| {
        let columns = columns.iter().map(|(title, _)| (*title).into()).collect();
        kind(Box::new(Table { columns, cells }))
    })
}

pub fn rows(reply: Reply, columns: &[Column]) -> Reply {
    table(reply, columns, Reply::Rows)
}

pub fn map(reply: Reply, columns: [Column; 2]) -> Reply {
    table(reply, &columns, Reply::Map)
}

/// Names the items of a list of fixed length.
pub fn record(reply: Reply, parts: &[Column]) -> Reply {
    match reply {
        Reply::List(items) if items.len() == parts.len() => Reply::record(
            parts.iter().zip(items).map(|((part, convert), item)| (*part, convert(item))),
        ),
        other => other,
    }
}

/// Pairs the answers in a list with the words that they answer.
pub fn answers_to(
    words: &[Bytes],
    reply: Reply,
    asked: &'static str,
    (title, convert): Column,
) -> Reply {
    match reply {
        Reply::List(answers) if answers.len() <= words.len() => {
            let pairs = words.iter().zip(answers);
            let cells = pairs.flat_map(|(word, answer)| [Reply::text(&**word), convert(answer)]);
            Reply::map([asked, title], cells.collect())
        }
        other => other,
    }
}

/// As `answers_to`, for a command such as `hmget` whose questions start at its third word.
pub fn per_argument(reply: Reply, request: &Request, asked: &'static str, answer: Column) -> Reply {
    answers_to(words_of(request).get(2..).unwrap_or_default(), reply, asked, answer)
}

/// One step of a scan: the next cursor, and what was found.
pub fn page(reply: Reply, found: Column) -> Reply {
    record(reply, &[("cursor", name), found])
}

/// The rows of `[key, [popped...]]`, each of which starts with the key.
pub fn popped(reply: Reply, columns: &[Column]) -> Reply {
    match reply {
        Reply::List(mut parts) if matches!(parts[..], [_, Reply::List(_)]) => {
            let elements = take(&mut parts[1]).into_items();
            let keyed = elements.into_iter().map(|element| led_by(&parts[0], element));
            rows(Reply::List(keyed.collect()), columns)
        }
        other => other,
    }
}

/// The row with one more cell before it. A single thing counts as a row of one cell.
pub fn led_by(first: &Reply, row: Reply) -> Reply {
    let rest = if let Reply::List(cells) = row { cells } else { vec![row] };
    Reply::List(std::iter::once(first.clone()).chain(rest).collect())
}

pub fn text(reply: Reply, _: &Request) -> Reply {
    name(reply)
}

pub fn decimal(reply: Reply, _: &Request) -> Reply {
    number(reply)
}

pub fn score(reply: Reply, _: &Request) -> Reply {
    float(reply)
}

pub fn fields(reply: Reply) -> Reply {
    map(reply, [FIELD, VALUE])
}

pub fn scored(reply: Reply) -> Reply {
    rows(reply, &[MEMBER, SCORE])
}

pub fn scored_if_asked(reply: Reply, request: &Request) -> Reply {
    if asks_for(request, 2, "WITHSCORES") { scored(reply) } else { reply }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list<const N: usize>(items: [&str; N]) -> Reply {
        Reply::List(items.map(Reply::value).into())
    }

    #[test]
    fn a_big_reply_keeps_its_allocation() {
        let reply = list(["a", "1", "b", "2"]);
        let before = reply.items().map(<[Reply]>::as_ptr);
        assert_eq!(fields(reply).items().map(<[Reply]>::as_ptr), before);
    }

    #[test]
    fn an_unexpected_reply_is_left_alone() {
        for reply in [Reply::Nil, Reply::Status("QUEUED".into()), list(["a", "1", "b"])] {
            assert_eq!(scored(reply.clone()), reply);
            assert_eq!(popped(reply.clone(), &[KEY, VALUE]), reply);
            assert_eq!(page(reply.clone(), VALUE), reply);
        }
    }

    #[test]
    fn text_is_a_number_only_where_no_digit_changes() {
        assert_eq!(number(Reply::value("-12")), Reply::Int(-12));
        assert_eq!(number(Reply::value("0.10")), Reply::Number("0.10".into()));
        for text in ["007", "7.2.4", "12e4", "", "-", "1."] {
            assert_eq!(number(Reply::value(text)), Reply::text(text));
        }
    }
}
