//! Any bytes either fail to decode, or give valid JSON and views that are safe for a terminal.
//!
//! `FORMAT` names the parser to fuzz. Without it the guesser runs, under changing flags.
#![no_main]

use std::sync::LazyLock;

use cachectl::decode::{Encoding, Format, decode, encode};

const FLAGS: &[u32] = &[0, 1, 2, 3, 7, 16, 52, 84, 148, 256, 512, 768, 1024, 1280, 1536, 1792];

static FORMAT: LazyLock<Option<Format>> =
    LazyLock::new(|| std::env::var("FORMAT").ok().map(|name| name.parse().unwrap()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let flags = FLAGS.get(bytes.len() % (2 * FLAGS.len())).copied();
    let Ok(decoded) = decode(bytes, flags, *FORMAT) else { return };

    let mut shown = Vec::new();
    decoded.write_json(&mut shown).unwrap();
    serde_json::from_slice::<serde::de::IgnoredAny>(&shown).unwrap();
    decoded.write_tree(&mut shown, 100).unwrap();
    shown.extend(decoded.one_line(50).bytes());
    assert!(!String::from_utf8(shown).unwrap().contains(|c: char| c.is_control() && c != '\n'));

    for (encoding, format) in [(Encoding::Msgpack, Format::Msgpack), (Encoding::Php, Format::Php)] {
        if let Ok(encoded) = encode(bytes, encoding) {
            decode(&encoded, None, Some(format)).unwrap();
        }
    }
});
