//! Splits a REPL or script line into words, with redis-cli's quoting.

use std::ops::Range;

use crate::model::{Bytes, Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    pub bytes: Bytes,
    /// A quoted word is always data, never an option.
    pub quoted: bool,
}

impl Word {
    pub fn bare(bytes: impl Into<Bytes>) -> Self {
        Self { bytes: bytes.into(), quoted: false }
    }

    pub fn is_long_option(&self) -> bool {
        !self.quoted && self.bytes.starts_with(b"--")
    }

    /// Whether it is exactly this option, and not quoted.
    pub fn is_option(&self, name: &str) -> bool {
        !self.quoted && self.bytes == name.as_bytes()
    }
}

/// `--ttl`, of either `--ttl` or `--ttl=5`.
pub fn option_name(word: &[u8]) -> &[u8] {
    word.split(|byte| *byte == b'=').next().unwrap_or_default()
}

/// A word with its place in the line. An editor can use even a faulty one.
#[derive(Debug)]
pub struct Token {
    pub word: Word,
    pub span: Range<usize>,
    pub fault: Option<&'static str>,
}

/// The words of a line; none for a blank line or a comment.
pub fn split(line: &[u8]) -> Result<Vec<Word>> {
    let line = line.trim_ascii_end();
    if line.trim_ascii_start().starts_with(b"#") {
        return Ok(Vec::new());
    }
    tokens(line)
        .map(|token| match token.fault {
            None => Ok(token.word),
            // The word itself is left out, as it may be a password.
            Some(fault) => Err(Error::usage(format!("column {}: {fault}", token.span.start + 1))),
        })
        .collect()
}

/// The bytes of a cell that `quote_if_needed` has written.
pub fn unquoted(cell: &[u8]) -> Bytes {
    let words = cell.starts_with(b"\"").then(|| split(cell).ok()).flatten();
    words.and_then(|mut words| words.pop()).map_or_else(|| cell.into(), |word| word.bytes)
}

pub fn tokens(line: &[u8]) -> impl Iterator<Item = Token> {
    let mut at = 0;
    std::iter::from_fn(move || {
        at += line[at..].iter().position(|byte| !is_blank(*byte))?;
        let rest = &line[at..];
        let quoted = matches!(rest[0], b'"' | b'\'');
        let (bytes, length, fault) = if quoted { quoted_word(rest) } else { bare_word(rest) };
        let span = at..at + length;
        at = span.end;
        Some(Token { word: Word { bytes, quoted }, span, fault })
    })
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n')
}

fn ends_word(text: &[u8], at: usize) -> bool {
    text.get(at).is_none_or(|byte| is_blank(*byte))
}

type Scanned = (Bytes, usize, Option<&'static str>);

fn bare_word(text: &[u8]) -> Scanned {
    let length = memchr::memchr3(b' ', b'\t', b'\n', text).unwrap_or(text.len());
    let word = &text[..length];
    let fault =
        memchr::memchr3(b'"', b'\'', b'\r', word).and_then(|_| bare_word_fault(text, length));
    (word.to_vec(), length, fault)
}

fn bare_word_fault(text: &[u8], length: usize) -> Option<&'static str> {
    if text[..length].contains(&b'\r') {
        return Some("a carriage return stands inside the line; end lines with LF or CRLF");
    }
    // A kind of quote that has failed to close is not searched for again, which keeps this linear.
    let (mut at, mut closable) = (0, vec![b'"', b'\'']);
    while at < length {
        if closable.contains(&text[at]) {
            match closing_quote(&text[at..]).map(|close| at + close) {
                Some(close) if close < length => at = close,
                // An apostrophe only counts where redis-cli would join the words.
                Some(close) if text[at] == b'"' || ends_word(text, close + 1) => {
                    return Some(
                        "a quote inside a word spans a space, which is ambiguous; put quotes around the whole word",
                    );
                }
                _ => closable.retain(|quote| *quote != text[at]),
            }
        }
        at += 1;
    }
    None
}

/// The position of the quote that closes the one at the start of `text`.
fn closing_quote(text: &[u8]) -> Option<usize> {
    let quote = text[0];
    let mut at = 1;
    loop {
        at += memchr::memchr2(quote, b'\\', text.get(at..)?)?;
        if text[at] == quote {
            return Some(at);
        }
        at += if quote == b'"' || text.get(at + 1) == Some(&quote) { 2 } else { 1 };
    }
}

fn quoted_word(text: &[u8]) -> Scanned {
    let (end, fault) = match closing_quote(text) {
        None => (text.len(), Some("this quote is never closed")),
        Some(end) if ends_word(text, end + 1) => (end, None),
        Some(end) => (end, Some("a space must follow the quote that closes this word")),
    };
    (unescape(&text[1..end], text[0]), text.len().min(end + 1), fault)
}

fn unescape(mut text: &[u8], quote: u8) -> Bytes {
    let mut bytes = Vec::with_capacity(text.len());
    while let Some(at) = memchr::memchr(b'\\', text) {
        bytes.extend_from_slice(&text[..at]);
        let (byte, length) = escaped_byte(&text[at + 1..], quote).unwrap_or((b'\\', 0));
        bytes.push(byte);
        text = &text[at + 1 + length..];
    }
    bytes.extend_from_slice(text);
    bytes
}

/// The byte that the text after a backslash stands for, and how long that text is.
fn escaped_byte(text: &[u8], quote: u8) -> Option<(u8, usize)> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let byte = match *text {
        [next, ..] if next == quote => quote,
        _ if quote == b'\'' => return None,
        [b'x', high, low, ..] => return Some(((digit(high)? * 16 + digit(low)?) as u8, 3)),
        [b'n', ..] => b'\n',
        [b'r', ..] => b'\r',
        [b't', ..] => b'\t',
        [b'a', ..] => 0x07,
        [b'b', ..] => 0x08,
        [b'\\', ..] => b'\\',
        _ => return None,
    };
    Some((byte, 1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::as_argument;

    fn words(line: &str) -> Vec<String> {
        let words = split(line.as_bytes()).unwrap();
        words.into_iter().map(|word| String::from_utf8(word.bytes).unwrap()).collect()
    }

    #[test]
    fn quotes_follow_redis_cli() {
        assert_eq!(words(r#"set "a b" 'it\'s \n'"#), ["set", "a b", r"it's \n"]);
        assert_eq!(words(r#""\x41\t\"\\\q\xZ" """#), ["A\t\"\\\\q\\xZ", ""]);
        assert_eq!(words("  get\tk \r\n"), ["get", "k"]);
        assert_eq!(words(" # set k v"), [""; 0]);
    }

    #[test]
    fn a_quote_inside_a_word_is_data() {
        assert_eq!(words(r#"set k {"a":"b\"c"} 5""#), ["set", "k", r#"{"a":"b\"c"}"#, "5\""]);
        assert_eq!(words("rpush l it's bob's"), ["rpush", "l", "it's", "bob's"]);
    }

    #[test]
    fn ambiguous_lines_are_refused() {
        for line in [r#"a"b c""#, "a'b c'", r#"{"a":"b c"}"#, r#""a"b"#, r#""a\"#, "get a\rget b"] {
            assert!(split(line.as_bytes()).is_err(), "{line}");
        }
    }

    #[test]
    fn any_bytes_can_be_typed_back() {
        let mut random = fastrand::Rng::with_seed(1);
        let awkward = b" \"'\\#-x0\r\n\xc2\x9b";
        for _ in 0..5000 {
            let mut byte = || {
                if random.bool() { random.u8(..) } else { awkward[random.usize(..awkward.len())] }
            };
            let original: Vec<Bytes> =
                (0..3).map(|_| (0..byte() % 6).map(|_| byte()).collect()).collect();
            let line = original.iter().map(|word| as_argument(word)).collect::<Vec<_>>().join(" ");
            let parsed = split(line.as_bytes()).unwrap();
            assert!(!parsed.iter().any(Word::is_long_option), "{line}");
            assert_eq!(parsed.into_iter().map(|word| word.bytes).collect::<Vec<_>>(), original);
            let _ = split(&original.concat());
        }
    }
}
