//! Key patterns, matched by Redis's rules: `*`, `?`, `[a-z]`, `[^a]` and `\` to escape.

use crate::model::Bytes;

const SPECIAL: &[u8] = b"*?[]\\";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Glob {
    text: Bytes,
    /// If there are any, a key must match one of these. `text` then matches at least their keys.
    alternatives: Vec<Glob>,
}

impl Default for Glob {
    fn default() -> Self {
        Self::new("*")
    }
}

impl Glob {
    pub fn new(pattern: impl Into<Bytes>) -> Self {
        Self { text: pattern.into(), alternatives: Vec::new() }
    }

    /// Matches what any of the patterns does, or everything if there are none.
    pub fn any<'a>(patterns: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let alternatives: Vec<_> = patterns.into_iter().map(Self::new).collect();
        let [first, others @ ..] = &alternatives[..] else { return Self::default() };
        if others.is_empty() {
            return first.clone();
        }
        let is_shared = |(at, byte): &(usize, &u8)| {
            !SPECIAL.contains(byte) && others.iter().all(|other| other.text.get(*at) == Some(byte))
        };
        let shared = first.text.iter().enumerate().take_while(is_shared).count();
        Self { text: [&first.text[..shared], b"*"].concat(), alternatives }
    }

    /// The pattern for a server. Unless `is_exact`, it matches more keys than this one.
    pub fn as_bytes(&self) -> &[u8] {
        &self.text
    }

    pub fn is_exact(&self) -> bool {
        self.alternatives.is_empty()
    }

    pub fn matches_everything(&self) -> bool {
        self.text == b"*" && self.is_exact()
    }

    /// This pattern behind `prefix`, every character of which is literal.
    #[must_use]
    pub fn behind(&self, prefix: &[u8]) -> Self {
        let mut pattern = Vec::new();
        for &byte in prefix {
            if SPECIAL.contains(&byte) {
                pattern.push(b'\\');
            }
            pattern.push(byte);
        }
        pattern.extend(&self.text);
        let alternatives = self.alternatives.iter().map(|each| each.behind(prefix)).collect();
        Self { text: pattern, alternatives }
    }

    pub fn matches(&self, key: &[u8]) -> bool {
        if !self.is_exact() {
            return self.alternatives.iter().any(|each| each.matches(key));
        }
        let (mut pattern, mut rest) = (&self.text[..], key);
        // Only the latest star ever needs to take more, which keeps hostile patterns cheap.
        let mut retry: Option<(&[u8], &[u8])> = None;
        loop {
            match (pattern, rest) {
                ([b'*'], _) | ([], []) => return true,
                ([b'*', after @ ..], _) => {
                    pattern = after;
                    retry = Some((pattern, rest));
                    continue;
                }
                (_, [byte, tail @ ..]) => {
                    if let Some(after) = match_one(pattern, *byte) {
                        (pattern, rest) = (after, tail);
                        continue;
                    }
                }
                (_, []) => return false,
            }
            let Some((after_star, [_, tail @ ..])) = retry else { return false };
            (pattern, rest) = (after_star, tail);
            retry = Some((pattern, rest));
        }
    }
}

/// The rest of the pattern, if its first element matches `byte`.
fn match_one(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    match pattern {
        [b'?', rest @ ..] => Some(rest),
        [b'[', b'^', class @ ..] => match_class(class, byte, false),
        [b'[', class @ ..] => match_class(class, byte, true),
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => (*literal == byte).then_some(rest),
        [] => None,
    }
}

fn match_class(mut class: &[u8], byte: u8, wanted: bool) -> Option<&[u8]> {
    let mut found = false;
    loop {
        let (low, high, rest) = match class {
            [b'\\', literal, rest @ ..] => (*literal, *literal, rest),
            [b']', rest @ ..] | rest @ [] => return (found == wanted).then_some(rest),
            [from, b'-', to, rest @ ..] => (*from.min(to), *from.max(to), rest),
            [literal, rest @ ..] => (*literal, *literal, rest),
        };
        found |= (low..=high).contains(&byte);
        class = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_follow_redis() {
        for (pattern, key, expected) in [
            ("user:*:cart", "user:1:2:cart", true),
            ("h?llo", "hllo", false),
            ("h[^e]llo", "hello", false),
            ("h[z-a]llo", "hello", true),
            (r"a\*", "ab", false),
            ("a[bc", "ac", true),
            ("a**", "a", true),
        ] {
            assert_eq!(Glob::new(pattern).matches(key.as_bytes()), expected, "{pattern} {key}");
        }
    }

    #[test]
    fn a_prefix_is_literal() {
        let pattern = Glob::default().behind(b"a*[1]");
        assert!(pattern.matches(b"a*[1]x"));
        assert!(!pattern.matches(b"ab1x"));
    }
}
