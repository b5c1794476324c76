//! Splits a key into the parts of its name, with `*` in the place of each id.

use std::ops::Range;

const SEPARATORS: &[u8] = b":|/.";
/// A longer part is a hash or a payload, not a name.
const LONGEST_NAME: usize = 64;
const SHORTEST_HASH: usize = 6;
const SHORTEST_HASH_OF_LETTERS: usize = 12;
const SHORTEST_BASE64: usize = 16;
/// No word is this long, so a run of small letters and digits is a token even without the digits.
const SHORTEST_PLAIN_TOKEN: usize = 32;

/// The classes of bytes, as bits.
const DIGIT: u8 = 1;
const HEX_LETTER: u8 = 2;
const OTHER_LETTER: u8 = 4;
const OTHER: u8 = 8;
const HEXADECIMAL: u8 = DIGIT | HEX_LETTER;
const LETTERS: u8 = HEX_LETTER | OTHER_LETTER;

const CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([OTHER; 256], 0);
    while byte < classes.len() {
        classes[byte] = match byte as u8 {
            b'0'..=b'9' => DIGIT,
            b'a'..=b'f' | b'A'..=b'F' => HEX_LETTER,
            b'g'..=b'z' | b'G'..=b'Z' => OTHER_LETTER,
            _ => OTHER,
        };
        byte += 1;
    }
    classes
};

/// A part of a key: `name`, then `*` and what follows it if there is an id, then any separator.
pub struct Segment<'a> {
    name: &'a [u8],
    after_id: Option<&'a [u8]>,
    separator: &'a [u8],
}

impl Segment<'_> {
    pub fn write_to(&self, label: &mut Vec<u8>) {
        label.extend_from_slice(self.name);
        if let Some(after_id) = self.after_id {
            label.push(b'*');
            label.extend_from_slice(after_id);
        }
        label.extend_from_slice(self.separator);
    }
}

/// The parts as they stand in the key, each with its separator.
pub fn parts(key: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let token = base64_with_slashes(key).unwrap_or(0..0);
    let has_separator = |text| memchr::memchr3(b':', b'|', b'/', text).is_some();
    // Beside other separators a dot belongs to a host name, a file name or a number.
    let splits_at_dots = !has_separator(&key[token.end..]) && !has_separator(&key[..token.start]);
    let ends_part = move |at: &usize| match key[*at] {
        b'/' => !token.contains(at),
        b'.' => splits_at_dots,
        byte => matches!(byte, b':' | b'|'),
    };
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = Some(next).filter(|start| *start < key.len())?;
        let end = (start..key.len()).find(&ends_part).unwrap_or(key.len());
        next = key.len().min(end + 1);
        Some((&key[start..end], &key[end..next]))
    })
}

/// Where the key has a token in base64, if its last `/` is a digit of that and no separator.
fn base64_with_slashes(key: &[u8]) -> Option<Range<usize>> {
    let slash = memchr::memrchr(b'/', key)?;
    let start = key[..slash].iter().rposition(|byte| !is_base64(byte)).map_or(0, |at| at + 1);
    let end = slash + key[slash..].iter().take_while(|byte| is_base64(byte)).count();
    // A short word is likely at the start of a path, and elsewhere comes up by chance.
    let starts_part = start == 0 || SEPARATORS.contains(&key[start - 1]);
    let is_word = |(index, piece): (usize, &[u8])| {
        piece.len() >= if index == 0 && starts_part { 3 } else { 6 }
            && (piece[1..].iter().all(u8::is_ascii_lowercase)
                || piece.iter().all(u8::is_ascii_digit))
    };
    let mut pieces = key[start..end].split(|byte| *byte == b'/').enumerate();
    (is_random_base64(&key[start..end]) && !pieces.any(is_word)).then_some(start..end)
}

fn is_base64(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/')
}

/// Capitals, small letters and other digits alternate in it more often than in any name.
fn is_random_base64(text: &[u8]) -> bool {
    let capitals = || text.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    if text.len() < SHORTEST_BASE64 || capitals() < text.len() / 8 || !text.iter().all(is_base64) {
        return false;
    }
    let class = |byte: u8| (byte.is_ascii_uppercase(), byte.is_ascii_lowercase());
    let changes = text.windows(2).filter(|pair| class(pair[0]) != class(pair[1])).count();
    let has_digit = text.iter().any(|byte| byte.is_ascii_digit() || *byte == b'+');
    let is_mixed = text.iter().any(u8::is_ascii_lowercase);
    is_mixed && (has_digit && changes * 3 >= text.len() || capitals() * 3 >= text.len())
}

pub fn segments(key: &[u8]) -> impl Iterator<Item = Segment<'_>> {
    // Django's keys start with the version of the cache, which tells generations of keys apart.
    let has_version =
        matches!(key, [b':', b'0'..=b'9', b':', ..] | [b':', b'1'..=b'9', b'0'..=b'9', b':', ..]);
    parts(key).enumerate().map(move |(index, (part, separator))| {
        // Most parts are a short word, a number or a hash, which one look at each byte tells.
        match part.iter().fold(0, |classes, byte| classes | CLASSES[usize::from(*byte)]) {
            DIGIT if has_version && index == 1 => {
                return Segment { name: part, after_id: None, separator };
            }
            DIGIT => return Segment { name: b"", after_id: Some(b""), separator },
            HEXADECIMAL if part.len() >= SHORTEST_HASH => {
                return Segment { name: b"", after_id: Some(b""), separator };
            }
            classes if classes & !LETTERS == 0 && part.len() < SHORTEST_HASH_OF_LETTERS => {
                return Segment { name: part, after_id: None, separator };
            }
            _ => {}
        }
        match id_start(part) {
            Some(start) => Segment {
                name: &part[..start],
                after_id: Some(after_id(&part[start..])),
                separator,
            },
            None => Segment { name: part, after_id: None, separator },
        }
    })
}

/// A label without its separator, and the separator.
pub fn split_label(label: &[u8]) -> (&[u8], &[u8]) {
    let has_separator = label.last().is_some_and(|last| SEPARATORS.contains(last));
    label.split_at(label.len() - usize::from(has_separator))
}

/// What stands between the words of one part.
pub fn is_delimiter(byte: &u8) -> bool {
    matches!(byte, b'_' | b'-' | b'=' | b'#' | b'.')
}

/// The part is an id, or holds one as `order_1234` and `user_7_cart` do.
fn id_start(part: &[u8]) -> Option<usize> {
    let mut start = 0;
    for word in part.split(is_delimiter) {
        let rest = &part[start..];
        if start + word.len() > LONGEST_NAME || is_id(word) || word != rest && is_id(rest) {
            // A random token may begin with delimiters, which are no name.
            return Some(if part[..start].iter().all(is_delimiter) { 0 } else { start });
        }
        start += word.len() + 1;
    }
    None
}

/// The plain words that end `rest`, which starts with an id: `_cart` of `7_cart`.
fn after_id(rest: &[u8]) -> &[u8] {
    let Some(first_delimiter) = rest.iter().position(is_delimiter).filter(|_| !is_id(rest)) else {
        return b"";
    };
    let words = rest[first_delimiter + 1..].rsplit(is_delimiter);
    let names = words.take_while(|word| {
        word.len() > 1 && word.iter().all(u8::is_ascii_alphabetic) && !is_id(word)
    });
    let length: usize = names.map(|word| word.len() + 1).sum();
    if length > LONGEST_NAME { b"" } else { &rest[rest.len() - length..] }
}

/// A number, date, address, UUID, hash or random token.
fn is_id(part: &[u8]) -> bool {
    let count = |class: fn(&u8) -> bool| part.iter().filter(|byte| class(byte)).count();
    let (digits, letters) = (count(u8::is_ascii_digit), count(u8::is_ascii_alphabetic));
    let is_hex = || count(u8::is_ascii_hexdigit) == digits + letters && !has_name(part);
    let is_token = || {
        let switches =
            part.windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
        digits + letters == part.len() && part.len() >= 8 && switches.count() > 2
    };
    match digits {
        _ if part.len() > 2 && part[1..].contains(&b'@') || is_random_base64(part) => true,
        _ if part.len() >= SHORTEST_PLAIN_TOKEN
            && digits + count(u8::is_ascii_lowercase) == part.len() =>
        {
            true
        }
        0 => letters >= SHORTEST_HASH_OF_LETTERS && is_hex(),
        _ => {
            letters == 0 && part.is_ascii()
                || digits + letters >= SHORTEST_HASH && is_hex()
                || is_token()
        }
    }
}

/// `feed_12345` is all hexadecimal by chance, but starts with a word. A UUID has no `_`, and starts
/// with eight characters.
fn has_name(part: &[u8]) -> bool {
    let is_word = |end: usize| end < 8 && part[..end].iter().all(u8::is_ascii_alphabetic);
    part.contains(&b'_')
        || part.iter().position(is_delimiter).is_some_and(|end| end > 0 && is_word(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_folded_and_names_are_kept() {
        for (key, expected) in [
            ("user:1234:cart", "user: *: cart"),
            ("session|7f3a9c", "session| *"),
            ("img/550e8400-e29b-41d4-a716-446655440000/big.png", "img/ */ big.png"),
            ("com.shop.42", "com. shop. *"),
            ("rate:10.0.0.1", "rate: *"),
            ("login:ann@example.org:fails", "login: *: fails"),
            ("line_item_77", "line_item_*"),
            ("user_77_cart", "user_*_cart"),
            ("token:_x9Kq2LmZ4p-", "token: *"),
            ("token:x9Kq2LmZ4p_k", "token: *"),
            ("feed-12345", "feed-*"),
            ("user_12345_feed", "user_*_feed"),
            ("user_77_order_5", "user_*"),
            ("job-550e8400-e29b-41d4-a716-446655440000-lock", "job-*-lock"),
            ("hits:2027-01-02T10:05", "hits: *: *"),
            ("host:api.example.org", "host: api.example.org"),
            ("token:x9Kq2LmZ4p", "token: *"),
            ("oauth2:v1:i18n:feed", "oauth2: v1: i18n: feed"),
            ("{42}:queue", "*: queue"),
            ("a::b:", "a: : b:"),
            (":2:profile:7", ": 2: profile: *"),
            ("memo_Zk/3+PG9K8pDd/Qx1b", "memo_*"),
            ("app.memo./kT3+PG9K8pDdQx1b", "app. memo. *"),
            ("img/x9Kq2LmZ4pAb3dEf", "img/ *"),
            ("api/UserProfile/GetName/7", "api/ UserProfile/ GetName/ *"),
            ("session:qwhzkxnvbrtlpsjgmuyoqwhzkxnvbrtl", "session: *"),
        ] {
            let labels = segments(key.as_bytes()).map(|segment| {
                let mut label = Vec::new();
                segment.write_to(&mut label);
                String::from_utf8(label).unwrap()
            });
            assert_eq!(labels.collect::<Vec<_>>().join(" "), expected);
        }
    }
}
