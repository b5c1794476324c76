//! Finds the words that Tab may complete to.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustyline::completion::Pair;

use super::candidates::{self, Candidate, CandidateKind};
use super::line_analysis::{Expected, LineAnalysis, command_names};
use super::name_scan::{ScanState, Subject};
use super::server_names::ServerNames;
use crate::model::{Bytes, Kind};
use crate::syntax::{Word, tokens};
use crate::target::profiles;

/// Where the last word of `line` starts, and what to list and to put in its place.
pub fn complete(line: &str, kind: Kind, server_names: &RefCell<ServerNames>) -> (usize, Vec<Pair>) {
    let mut tokens: Vec<_> = tokens(line.as_bytes()).collect();
    let last = tokens.pop_if(|token| token.span.end == line.len());
    let (start, stem) =
        last.map_or((line.len(), Word::bare("")), |token| (token.span.start, token.word));
    let words: Vec<_> = tokens.into_iter().map(|token| token.word).collect();
    let analysis =
        LineAnalysis::of(&words, kind, &|name| server_names.borrow_mut().fetch_docs(name));
    let sample = [&stem].into_iter().chain(&words).find(|word| !word.bytes.is_empty());
    let mut collector = Collector {
        stem: &stem,
        is_upper_case: sample.is_some_and(is_upper_case),
        candidates: Vec::new(),
        state: ScanState::Complete,
    };
    if stem.is_long_option()
        || stem.bytes == b"-" && !stem.quoted
        || analysis.expected.is_empty() && analysis.remainder.is_empty()
    {
        collector.add_options(&analysis);
    }
    if !stem.is_long_option() {
        for expected in analysis.expected {
            collector.add(expected, kind, &mut server_names.borrow_mut());
        }
    }
    (start, candidates::present(collector.candidates, &collector.state, &stem, &line[start..]))
}

fn is_upper_case(word: &Word) -> bool {
    word.bytes.iter().any(u8::is_ascii_uppercase) && !word.bytes.iter().any(u8::is_ascii_lowercase)
}

struct Collector<'a> {
    stem: &'a Word,
    /// The user writes commands in upper case.
    is_upper_case: bool,
    candidates: Vec<Candidate>,
    state: ScanState,
}

impl Collector<'_> {
    fn add(&mut self, expected: Expected, kind: Kind, server_names: &mut ServerNames) {
        let subject = match &expected {
            Expected::Command => {
                return command_names(kind)
                    .for_each(|name| self.add_word(name, self.is_upper_case));
            }
            Expected::Keyword(word) => {
                return self
                    .add_word(word, self.is_upper_case && !word.contains(char::is_lowercase));
            }
            Expected::File => return self.add_files(),
            Expected::Profile => {
                let names = profiles().into_iter().flat_map(|(_, profiles)| profiles.into_keys());
                return names.for_each(|name| {
                    self.add_data(format!("@{name}").into(), CandidateKind::Data)
                });
            }
            Expected::Key(key_type) => Subject::Keys(key_type.clone()),
            Expected::Pattern => Subject::Keys(None),
            Expected::Setting => Subject::Settings,
            Expected::Member(collection, key) => Subject::Members(collection.clone(), key.clone()),
        };
        let (names, state) = server_names.names(subject, &self.stem.bytes);
        self.state = state;
        for name in names {
            // As a pattern, such a name would stand for other keys too.
            if expected != Expected::Pattern || !name.iter().any(|byte| b"*?[\\".contains(byte)) {
                self.add_data(name, CandidateKind::Data);
            }
        }
    }

    fn add_word(&mut self, word: &str, in_upper_case: bool) {
        let word = if in_upper_case { word.to_uppercase() } else { word.to_lowercase() };
        let start = word.as_bytes().get(..self.stem.bytes.len());
        if !self.stem.quoted
            && start.is_some_and(|start| start.eq_ignore_ascii_case(&self.stem.bytes))
        {
            self.candidates.push(Candidate { bytes: word.into(), kind: CandidateKind::Syntax });
        }
    }

    fn add_options(&mut self, analysis: &LineAnalysis) {
        for option in &analysis.options {
            let Some(name) = option.long() else { continue };
            if self.stem.bytes.contains(&b'=') {
                for choice in &option.choices {
                    self.add_word(&format!("{name}={choice}"), false);
                }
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
                    true => self.add_data([folder, &found, b"/"].concat(), CandidateKind::Folder),
                    false => self.add_data([folder, &found].concat(), CandidateKind::Data),
                }
            }
        }
    }

    fn add_data(&mut self, bytes: Bytes, kind: CandidateKind) {
        if bytes.starts_with(&self.stem.bytes) {
            self.candidates.push(Candidate { bytes, kind });
        }
    }
}
