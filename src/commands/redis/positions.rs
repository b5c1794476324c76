//! Finds the keys and keywords among a command's words.

use crate::model::{Bytes, Keys, Request, parse};

/// `source destination ...`
pub const TWO: Keys = Keys::range(1, 2);
/// `subcommand key ...`
pub const SECOND: Keys = Keys::at(2);
/// `key [key ...] timeout`
pub const BEFORE_TIMEOUT: Keys = Keys::range(1, -2);
/// `key value [key value ...]`
pub const PAIRS: Keys = Keys::Range { first: 1, last: -1, step: 2 };
/// `numkeys key [key ...]`
pub const COUNTED: Keys = Keys::Counted { count_at: 1, leading: 0 };
/// `timeout numkeys key [key ...]`, or a script in the timeout's place.
pub const COUNTED_SECOND: Keys = Keys::Counted { count_at: 2, leading: 0 };
/// `destination numkeys key [key ...]`
pub const STORE_COUNTED: Keys = Keys::Counted { count_at: 2, leading: 1 };

/// The keywords whose operands are free text, and so may spell another keyword.
const OPERANDS: &[(&str, usize)] = &[
    ("AUTH", 1),
    ("AUTH2", 2),
    ("FROMMEMBER", 1),
    ("GROUP", 2),
    ("MATCH", 1),
    ("STORE", 1),
    ("STOREDIST", 1),
];

/// The positions from `start` on at which the server would read one of the `wanted` keywords.
pub fn keywords<'a>(
    words: &'a [Bytes],
    start: usize,
    wanted: &'a [&str],
) -> impl Iterator<Item = usize> + 'a {
    let is = |at: usize, keyword: &str| words[at].eq_ignore_ascii_case(keyword.as_bytes());
    let within = |at: usize| (at < words.len()).then_some(at);
    std::iter::successors(within(start), move |&at| {
        let operands = OPERANDS.iter().find(|(keyword, _)| is(at, keyword));
        within(at + 1 + operands.map_or(0, |(_, count)| *count))
    })
    .filter(move |&at| wanted.iter().any(|keyword| is(at, keyword)))
}

pub fn words_of(request: &Request) -> &[Bytes] {
    request.as_native().map_or(&[], |native| &native.words)
}

/// Whether `keyword` stands after the request's keys, and no earlier than word `start`.
pub fn asks_for(request: &Request, start: usize, keyword: &str) -> bool {
    let words = words_of(request);
    let keys = request.as_native().and_then(|native| native.info.keys.positions(words));
    let after_keys = keys.and_then(|keys| keys.last().map(|last| last + 1));
    keywords(words, start.max(after_keys.unwrap_or(0)), &[keyword]).next().is_some()
}

/// The first key, and those that `STORE` names among the options from word `OPTIONS` on.
pub fn with_store<const OPTIONS: usize>(words: &[Bytes]) -> Option<Vec<usize>> {
    let stores = keywords(words, OPTIONS, &["STORE", "STOREDIST"]).map(|at| at + 1);
    Some(std::iter::once(1).chain(stores).filter(|at| *at < words.len()).collect())
}

/// `BY` and `GET` build the names of other keys from the elements.
pub fn of_sort(words: &[Bytes]) -> Option<Vec<usize>> {
    match keywords(words, 2, &["BY", "GET"]).next() {
        Some(_) => None,
        None => with_store::<2>(words),
    }
}

pub fn of_migrate(words: &[Bytes]) -> Option<Vec<usize>> {
    Some(match keywords(words, 6, &["KEYS"]).next() {
        Some(at) => (at + 1..words.len()).collect(),
        None => vec![3],
    })
}

/// After `STREAMS` come the keys, then an id for each.
pub fn of_xread(words: &[Bytes]) -> Option<Vec<usize>> {
    let first = keywords(words, 1, &["STREAMS"]).next()? + 1;
    Some((first..first + (words.len() - first) / 2).collect())
}

pub fn of_msetex(words: &[Bytes]) -> Option<Vec<usize>> {
    Some((2..words.len()).step_by(2).take(parse(words.get(1)?)?).collect())
}

/// Channels are not keys, but the server's own, such as `__keyevent@0__:del`, tell of every key.
pub fn of_subscription(words: &[Bytes]) -> Option<Vec<usize>> {
    let may_be_the_servers = |channel: &Bytes| {
        let literal = channel.iter().take_while(|byte| !b"*?[\\".contains(byte));
        literal.zip(b"__").all(|(byte, underscore)| byte == underscore)
    };
    (!words.iter().skip(1).any(may_be_the_servers)).then(Vec::new)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(find: fn(&[Bytes]) -> Option<Vec<usize>>, line: &str) -> Option<Vec<usize>> {
        find(&line.split(' ').map(Bytes::from).collect::<Vec<_>>())
    }

    #[test]
    fn an_operand_that_spells_a_keyword_is_not_one() {
        assert_eq!(
            keys(of_xread, "xreadgroup GROUP streams streams STREAMS a b 0 0"),
            Some(vec![5, 6])
        );
        assert_eq!(keys(of_sort, "sort by STORE get"), Some(vec![1, 3]));
        assert_eq!(keys(of_migrate, "migrate h 1 k 0 5 AUTH keys COPY"), Some(vec![3]));
        assert_eq!(
            keys(of_migrate, "migrate h 1  0 5 AUTH2 keys keys KEYS a b"),
            Some(vec![10, 11])
        );
        assert_eq!(
            keys(with_store::<5>, "georadiusbymember g store 5 km STORE a"),
            Some(vec![1, 6])
        );
    }

    #[test]
    fn keys_that_are_not_named_cannot_be_told() {
        assert_eq!(keys(of_sort, "sort l LIMIT 0 1 by weight:*"), None);
        assert_eq!(keys(of_sort, "sort l STORE out GET user:*"), None);
        assert_eq!(keys(of_subscription, "psubscribe news.* *"), None);
        assert_eq!(keys(of_subscription, "subscribe __keyevent@0__:del"), None);
        assert_eq!(keys(of_subscription, "psubscribe news.* _private"), Some(vec![]));
    }
}
