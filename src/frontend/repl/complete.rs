//! Finds the words that Tab may complete to.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustyline::completion::Pair;

use super::candidates::{self, Offer, Sort};
use super::catalog::Catalog;
use super::line_analysis::{Expected, LineAnalysis, command_names};
use super::search::{State, Subject};
use crate::model::{Bytes, Kind};
use crate::syntax::{Word, tokens};
use crate::target::profiles;

/// Where the last word of `line` starts, and what to list and to put in its place.
pub fn complete(line: &str, kind: Kind, catalog: &RefCell<Catalog>) -> (usize, Vec<Pair>) {
    let mut tokens: Vec<_> = tokens(line.as_bytes()).collect();
    let last = tokens.pop_if(|token| token.span.end == line.len());
    let (start, stem) =
        last.map_or((line.len(), Word::bare("")), |token| (token.span.start, token.word));
    let words: Vec<_> = tokens.into_iter().map(|token| token.word).collect();
    let reading = LineAnalysis::of(&words, kind, &|name| catalog.borrow_mut().fetch_docs(name));
    let mut finder = Finder {
        stem: &stem,
        shouts: [&stem]
            .into_iter()
            .chain(&words)
            .find(|word| !word.bytes.is_empty())
            .is_some_and(is_upper_case),
        offers: Vec::new(),
        state: State::Whole,
    };
    if stem.is_long_option()
        || stem.bytes == b"-" && !stem.quoted
        || reading.expected.is_empty() && reading.remainder.is_empty()
    {
        finder.add_options(&reading);
    }
    if !stem.is_long_option() {
        for expected in reading.expected {
            finder.add(expected, kind, &mut catalog.borrow_mut());
        }
    }
    (start, candidates::present(finder.offers, &finder.state, &stem, &line[start..]))
}

fn is_upper_case(word: &Word) -> bool {
    word.bytes.iter().any(u8::is_ascii_uppercase) && !word.bytes.iter().any(u8::is_ascii_lowercase)
}

struct Finder<'a> {
    stem: &'a Word,
    /// The user writes commands in upper case.
    shouts: bool,
    offers: Vec<Offer>,
    state: State,
}

impl Finder<'_> {
    fn add(&mut self, expected: Expected, kind: Kind, catalog: &mut Catalog) {
        let subject = match &expected {
            Expected::Command => {
                return command_names(kind).for_each(|name| self.add_word(name, self.shouts));
            }
            Expected::Keyword(word) => {
                return self.add_word(word, self.shouts && !word.contains(char::is_lowercase));
            }
            Expected::File => return self.add_files(),
            Expected::Profile => {
                let names = profiles().into_iter().flat_map(|(_, profiles)| profiles.into_keys());
                return names.for_each(|name| self.offer(format!("@{name}").into(), Sort::Data));
            }
            Expected::Key(key_type) => Subject::Keys(key_type.clone()),
            Expected::Pattern => Subject::Keys(None),
            Expected::Setting => Subject::Settings,
            Expected::Part(holder, key) => Subject::Parts(holder.clone(), key.clone()),
        };
        let (names, state) = catalog.names(subject, &self.stem.bytes);
        self.state = state;
        for name in names {
            // As a pattern, such a name would stand for other keys too.
            if expected != Expected::Pattern || !name.iter().any(|byte| b"*?[\\".contains(byte)) {
                self.offer(name, Sort::Data);
            }
        }
    }

    fn add_word(&mut self, word: &str, in_upper_case: bool) {
        let word = if in_upper_case { word.to_uppercase() } else { word.to_lowercase() };
        let start = word.as_bytes().get(..self.stem.bytes.len());
        if !self.stem.quoted
            && start.is_some_and(|start| start.eq_ignore_ascii_case(&self.stem.bytes))
        {
            self.offers.push(Offer { bytes: word.into(), sort: Sort::Syntax });
        }
    }

    fn add_options(&mut self, reading: &LineAnalysis) {
        for option in &reading.options {
            let Some(name) = &option.long else { continue };
            if self.stem.bytes.contains(&b'=') {
                option
                    .choices
                    .iter()
                    .for_each(|choice| self.add_word(&format!("{name}={choice}"), false));
            } else {
                self.add_word(name, false);
            }
        }
    }

    fn add_files(&mut self) {
        let stem = &self.stem.bytes;
        let (folder, name) = stem.split_at(memchr::memrchr(b'/', stem).map_or(0, |at| at + 1));
        let entries = fs::read_dir(Path::new(".").join(OsStr::from_bytes(folder)));
        for entry in entries.into_iter().flatten().flatten() {
            let found = entry.file_name().into_encoded_bytes();
            if found.starts_with(name) && (!name.is_empty() || !found.starts_with(b".")) {
                match entry.path().is_dir() {
                    true => self.offer([folder, &found, b"/"].concat(), Sort::Folder),
                    false => self.offer([folder, &found].concat(), Sort::Data),
                }
            }
        }
    }

    fn offer(&mut self, bytes: Bytes, sort: Sort) {
        if bytes.starts_with(&self.stem.bytes) {
            self.offers.push(Offer { bytes, sort });
        }
    }
}
