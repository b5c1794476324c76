//! Follows typed words through a usage such as `key [NX|XX] score member [score member ...]`.

use itertools::Itertools;

/// Limits on nesting and ambiguity, since a usage may come from the server.
const DEEPEST: usize = 8;
const MOST_PARSES: usize = 16;

#[derive(Clone)]
pub struct Term {
    /// As the usage spells it.
    pub text: String,
    form: Form,
}

#[derive(Clone)]
enum Form {
    Keyword,
    Placeholder,
    Group { choices: Vec<Vec<Term>>, is_optional: bool, repeats: bool },
}

impl Term {
    pub fn is_keyword(&self) -> bool {
        matches!(self.form, Form::Keyword)
    }

    /// Redis takes neighbours such as `[NX|XX] [GET] [EX seconds]` in any order.
    fn is_modifier(&self) -> bool {
        matches!(&self.form, Form::Group { choices, is_optional: true, .. }
            if choices.iter().all(|choice| choice.first().is_some_and(Self::is_keyword)))
    }
}

pub fn parse(mut usage: &str) -> Vec<Term> {
    choices(&mut usage, 0).0.into_iter().next().unwrap_or_default()
}

/// Reads up to and including a closing bracket, and says whether `...` stood before it.
fn choices(rest: &mut &str, depth: usize) -> (Vec<Vec<Term>>, bool) {
    let (mut all, mut terms, mut repeats) = (Vec::new(), Vec::new(), false);
    loop {
        let start = rest.trim_start();
        let length = start.find(|next: char| next.is_whitespace() || "[]<>|".contains(next));
        let (word, after) = match length.unwrap_or(start.len()) {
            0 => start.split_at(start.len().min(1)),
            length => start.split_at(length),
        };
        *rest = after;
        let form = match word {
            "" | "]" | ">" => break,
            "[" | "<" if depth == DEEPEST => break,
            "|" => {
                all.push(std::mem::take(&mut terms));
                continue;
            }
            "..." => {
                repeats = true;
                continue;
            }
            "[" | "<" => {
                let (choices, repeats) = choices(rest, depth + 1);
                Form::Group { choices, is_optional: word == "[", repeats }
            }
            _ if word.contains(char::is_lowercase) => Form::Placeholder,
            _ => Form::Keyword,
        };
        terms.push(Term { text: start[..start.len() - rest.len()].into(), form });
    }
    all.push(terms);
    (all, repeats)
}

/// The terms that are still to come under each parse of the words so far, the likeliest first.
pub struct Parses<'a>(Vec<Vec<&'a Term>>);

impl<'a> Parses<'a> {
    pub fn new(usage: &'a [Term]) -> Self {
        Self(vec![usage.iter().collect()])
    }

    /// Moves past one word, and says which term it stands for.
    pub fn take(&mut self, word: &[u8]) -> Option<&'a Term> {
        let (keywords, placeholders): (Vec<_>, Vec<_>) = self
            .first_terms()
            .filter(|(term, _)| {
                !term.is_keyword() || word.eq_ignore_ascii_case(term.text.as_bytes())
            })
            .partition(|(term, _)| term.is_keyword());
        let fitting = if keywords.is_empty() { placeholders } else { keywords };
        let taken = fitting.first().map(|(term, _)| *term);
        self.0 = fitting.into_iter().take(MOST_PARSES).map(|(_, rest)| rest).collect();
        taken
    }

    /// The keywords and placeholders that the next word may stand for.
    pub fn expected(&self) -> impl Iterator<Item = &'a Term> {
        self.first_terms().map(|(term, _)| term)
    }

    /// Whether the words may end here.
    pub fn may_end(&self) -> bool {
        let is_optional = |term: &&Term| matches!(term.form, Form::Group { is_optional: true, .. });
        self.0.iter().any(|terms| terms.iter().all(is_optional))
    }

    /// The part of the usage that is still to type.
    pub fn remainder(&self) -> String {
        self.0.first().into_iter().flatten().map(|term| &term.text).join(" ")
    }

    fn first_terms(&self) -> impl Iterator<Item = (&'a Term, Vec<&'a Term>)> {
        self.0.iter().flat_map(|terms| first_terms(terms))
    }
}

/// Each single word that `terms` can start with, and what would then be left.
fn first_terms<'a>(terms: &[&'a Term]) -> Vec<(&'a Term, Vec<&'a Term>)> {
    let mut found = Vec::new();
    for (at, &term) in terms.iter().enumerate() {
        let later = &terms[at + 1..];
        let Form::Group { choices, is_optional, repeats } = &term.form else {
            found.push((term, later.to_vec()));
            break;
        };
        let skipped = terms[..at].iter().filter(|other| term.is_modifier() && other.is_modifier());
        for choice in choices {
            for (first, mut rest) in first_terms(&choice.iter().collect::<Vec<_>>()) {
                rest.extend((*repeats && *is_optional).then_some(term));
                rest.extend(skipped.clone().chain(later));
                found.push((first, rest));
            }
        }
        if !is_optional {
            break;
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands;

    fn after(usage: &str, words: &str) -> String {
        let usage = parse(usage);
        let mut parses = Parses::new(&usage);
        for word in words.split_whitespace() {
            parses.take(word.as_bytes());
        }
        parses.remainder()
    }

    #[test]
    fn modifiers_come_in_any_order_and_once() {
        let set = "key value [NX|XX] [GET] [EX seconds|KEEPTTL]";
        assert_eq!(after(set, "k nx"), "[NX|XX] [GET] [EX seconds|KEEPTTL]");
        assert_eq!(after(set, "k v ex"), "seconds [NX|XX] [GET]");
        assert_eq!(after(set, "k v ex 5 NX"), "[GET]");
        assert_eq!(after(set, "k v what"), "");
    }

    #[test]
    fn groups_repeat_and_nest() {
        assert_eq!(after("key [field value ...]", "k f v f"), "value [field value ...]");
        assert_eq!(after("key [key ...] <LEFT|RIGHT> [COUNT n]", "a b left"), "[COUNT n]");
        assert_eq!(after("[[IDLE time] start end]", "idle 5"), "start end");
    }

    #[test]
    fn every_usage_in_the_registry_is_read_whole() {
        for command in commands::all() {
            assert_eq!(after(command.usage, ""), command.usage);
        }
    }

    #[test]
    fn no_usage_panics() {
        let mut random = fastrand::Rng::with_seed(3);
        let parts = ["[", "]", "<", ">", "|", "...", " ", "A", "b", "é", "\u{3000}"];
        for _ in 0..5000 {
            let usage: String = (0..30).map(|_| parts[random.usize(..parts.len())]).collect();
            assert!(after(&usage, "a b a").len() < 10_000);
        }
        assert_eq!(after(&"[".repeat(100_000), "a"), "");
    }
}
