//! Takes a request for several keys apart, and puts the replies of several nodes together.

use crate::model::{Bytes, Error, ErrorKind, Native, Reply, Request, Result};

/// One request per key, where they add up to the same as the whole.
pub fn by_key(request: &Request) -> Option<Vec<Request>> {
    let each = |keys: &[Bytes], part: &dyn Fn(Vec<Bytes>) -> Request| {
        (keys.len() > 1).then(|| keys.iter().map(|key| part(vec![key.clone()])).collect())
    };
    match request {
        Request::GetMany(keys) => each(keys, &Request::GetMany),
        Request::Delete(keys) => each(keys, &Request::Delete),
        Request::Unlink(keys) => each(keys, &Request::Unlink),
        Request::Exists(keys) => each(keys, &Request::Exists),
        Request::Native(native) if native.is_any(&["mget", "del", "unlink", "exists", "touch"]) => {
            let (name, keys) = native.words.split_at(1);
            each(keys, &|key| {
                Request::Native(Native { words: [name, &key].concat(), info: native.info })
            })
        }
        _ => None,
    }
}

/// Counts add up and lists join; otherwise the first answer stands. One failure fails the whole.
pub fn merged(parts: impl IntoIterator<Item = Result<Reply>>) -> Result<Reply> {
    parts.into_iter().try_fold(Reply::Nil, |whole, part| {
        Ok(match (whole, part?) {
            (Reply::Int(sum), Reply::Int(count)) => Reply::Int(sum.saturating_add(count)),
            (Reply::List(mut items), Reply::List(more)) => {
                items.extend(more);
                Reply::List(items)
            }
            (Reply::Nil, first) | (first, _) => first,
        })
    })
}

/// Losing one node of several makes this answer incomplete, but not those of the other nodes.
pub fn one_node_failed(error: Error) -> Error {
    if error.is_connection() { error.with_kind(ErrorKind::Incomplete) } else { error }
}
