//! The pattern, and the lines of a text that match it.

use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};

use crate::model::{Error, Highlighted, Result};

/// More matches on one line are not highlighted.
const MAX_HIGHLIGHTS: usize = 100;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Pattern {
    /// A regular expression, in ripgrep's syntax
    #[arg(value_name = "PATTERN")]
    text: String,
    /// Match letters in either case
    #[arg(short, long)]
    ignore_case: bool,
    /// Take the pattern as literal text
    #[arg(short = 'F', long)]
    fixed_strings: bool,
    /// Match only whole words
    #[arg(short, long)]
    word_regexp: bool,
}

pub struct Matcher {
    regex: Regex,
    may_be_anchored: bool,
}

impl Matcher {
    pub fn new(pattern: &Pattern) -> Result<Self> {
        let Pattern { text, ignore_case, fixed_strings, word_regexp } = pattern;
        let compile = |source: &str| {
            let regex =
                RegexBuilder::new(source).case_insensitive(*ignore_case).multi_line(true).build();
            regex.map_err(|error| {
                // The lines before the last one repeat the pattern.
                let error = error.to_string();
                let why = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Error::usage(format!("the pattern is not a valid regular expression: {why}"))
                    .try_this("-F searches for literal text")
            })
        };
        let source = if *fixed_strings { regex::escape(text) } else { text.clone() };
        // It is compiled by itself first, since `a)(b` would be valid inside a group.
        let mut regex = compile(&source)?;
        if *word_regexp {
            regex = compile(&format!(r"\b{{start-half}}(?:{source})\b{{end-half}}"))?;
        }
        let has_anchor = ["^", "$", r"\A", r"\z"].iter().any(|anchor| text.contains(anchor));
        Ok(Self { regex, may_be_anchored: has_anchor && !fixed_strings })
    }

    /// True only if no run of these bytes would match if it stood alone.
    pub fn is_absent_from(&self, bytes: &[u8]) -> bool {
        !self.may_be_anchored && !self.regex.is_match(bytes)
    }

    /// Where the matching lines are. A match across lines joins them into one.
    pub fn lines(&self, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let found = self.regex.find_at(text, next?)?;
            let start = memchr::memrchr(b'\n', &text[..found.start()]).map_or(0, |end| end + 1);
            let last = found.end().saturating_sub(1).max(found.start());
            let end = memchr::memchr(b'\n', &text[last..]).map_or(text.len(), |rest| last + rest);
            next = Some(end + 1).filter(|next| *next < text.len());
            // A final newline does not start another line.
            (start < text.len() || text.is_empty()).then_some(start..end)
        })
    }

    pub fn highlight(&self, line: &[u8]) -> Highlighted {
        let ranges = self.regex.find_iter(line).take(MAX_HIGHLIGHTS).map(|found| found.range());
        Highlighted { text: line.into(), ranges: ranges.collect() }
    }
}
