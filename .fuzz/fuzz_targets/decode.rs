//! Any bytes either fail to decode, or give valid JSON and views that are safe for a terminal.
//! They can be searched, and what can be edited can be stored again.
//!
//! `FORMAT` names the parser to fuzz. Without it the guesser runs, under changing flags.
//! `CHARSET`, `PROTO` and `MESSAGE` stand for the options of those names.
#![no_main]

use std::env::var;
use std::sync::LazyLock;

use cachectl::decode::{
    Decoding, Editable, Encoding, Format, JsonAllowance, Schema, decode, decode_name, encode,
};
use cachectl::model::{Contents, Value};

const FLAGS: &[u32] = &[0, 1, 2, 3, 6, 7, 16, 52, 84, 148, 256, 512, 768, 1024, 1280, 1536, 1792];

static DECODING: LazyLock<Decoding> = LazyLock::new(|| Decoding {
    format: var("FORMAT").ok().map(|name| name.parse().unwrap()),
    charset: var("CHARSET").ok().map(|name| name.parse().unwrap()),
    schema: var("PROTO").ok().map(|path| Schema::load(path.as_ref()).unwrap()),
    message: var("MESSAGE").ok().map(|name| &*name.leak()),
    deep: false,
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let flags = FLAGS.get(bytes.len() % (2 * FLAGS.len())).copied();
    let decoding = Decoding { deep: bytes.len() % 3 == 0, ..*DECODING };
    decode_name(bytes);
    decoding.raw_search_suffices(bytes, flags);
    let mut pointer = String::new();
    let _ = decoding.search(bytes, flags, |piece| {
        piece.pointer.clone_into(&mut pointer);
        false
    });
    let Ok(decoded) = decoding.decode(bytes, flags) else { return };

    if let Some(json) = JsonAllowance::new(bytes.len()).json_of(&decoded) {
        serde_json::from_slice::<serde::de::IgnoredAny>(&json).unwrap();
    }
    let mut shown = decoded.one_line(50).into_bytes();
    decoded.write_tree(&mut shown, 100).unwrap();
    assert!(!String::from_utf8(shown).unwrap().contains(|c: char| c.is_control() && c != '\n'));

    let stored = Contents::String(Value { bytes: bytes.into(), flags });
    if let Ok(mut editable) = Editable::new(stored.clone(), decoding) {
        let text = editable.text().to_owned();
        assert_eq!(editable.rebuild(text.as_bytes()).unwrap().0, stored);
        if let Ok(assigned) = editable.text_with(&[format!("{pointer}=\"new\"")]) {
            let _ = editable.rebuild(assigned.text.as_bytes());
        }
    }
    for (encoding, format) in [(Encoding::Msgpack, Format::Msgpack), (Encoding::Php, Format::Php)] {
        if let Ok(encoded) = encode(bytes, encoding) {
            decode(&encoded, None, Some(format)).unwrap();
        }
    }
});
