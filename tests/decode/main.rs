//! The value decoders and encoders, through the library's interface.

mod content_length;
mod editing;
mod encoding;
mod formats;
mod frameworks;
mod guessing;
mod limits;
mod samples;
mod search;
mod views;
mod wrong_guesses;

use std::io::Write;

use cachectl::decode::{Decoded, Format, JsonAllowance, decode};

fn json_of(decoded: &Decoded) -> String {
    String::from_utf8(JsonAllowance::new(0).json_of(decoded).unwrap()).unwrap()
}

/// The terminal view without colour, and whether it was cut.
fn tree_of(decoded: &Decoded, max_lines: usize) -> (String, bool) {
    colored::control::set_override(false);
    let mut out = Vec::new();
    let is_cut = decoded.write_tree(&mut out, max_lines).unwrap();
    (String::from_utf8(out).unwrap(), is_cut)
}

fn layers_of(decoded: &Decoded) -> String {
    decoded.headline().split(',').next().unwrap().to_owned()
}

#[track_caller]
fn guessed(bytes: impl AsRef<[u8]>) -> Decoded {
    decode(bytes.as_ref(), None, None).unwrap()
}

#[track_caller]
fn forced(format: &str, bytes: impl AsRef<[u8]>) -> String {
    json_of(&decode(bytes.as_ref(), None, Some(format.parse().unwrap())).unwrap())
}

#[track_caller]
fn refusal(bytes: impl AsRef<[u8]>, format: Option<Format>) -> String {
    decode(bytes.as_ref(), None, format).map(|decoded| decoded.headline()).unwrap_err().to_string()
}

/// What holds for every decoded value, whatever it came from.
#[track_caller]
fn assert_shows_safely(decoded: &Decoded) {
    let (json, tree, line) = (json_of(decoded), tree_of(decoded, 5000).0, decoded.one_line(40));
    serde_json::from_str::<serde::de::IgnoredAny>(&json).unwrap();
    assert!(line.chars().count() <= 40, "{line}");
    let is_unsafe = |c: char| c.is_control() || ('\u{202a}'..='\u{202e}').contains(&c);
    for shown in [tree.replace('\n', ""), line] {
        assert!(!shown.contains(is_unsafe), "{shown:?}");
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
