//! Shows a connection's bytes on stderr, a line of the protocol at a time.

use std::io::{self, Write};

use crate::syntax::{escape, is_unsafe, mask_passwords};

/// A longer line is cut to this many bytes.
const LONGEST_LINE: usize = 1024;

#[derive(Default)]
pub struct Trace {
    pub hides_replies: bool,
}

impl Trace {
    pub fn sent(&self, bytes: &[u8]) {
        show('>', bytes);
    }

    pub fn sent_secret(&self, label: &str) {
        show('>', format!("{label} *** (masked)").as_bytes());
    }

    pub fn received(&self, bytes: &[u8]) {
        show('<', if self.hides_replies { b"*** (masked)" } else { bytes });
    }
}

fn show(arrow: char, bytes: &[u8]) {
    let mut text = String::new();
    for line in bytes.split_inclusive(|byte| *byte == b'\n') {
        let (start, rest) = line.split_at(line.len().min(LONGEST_LINE));
        let start = escape(start, |character| is_unsafe(character) || character == '\\');
        let start = mask_passwords(&start);
        text += &match rest.len() {
            0 => format!("{arrow} {start}\n"),
            more => format!("{arrow} {start}… ({more} more bytes)\n"),
        };
    }
    let _ = io::stderr().write_all(text.as_bytes());
}
