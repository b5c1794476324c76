//! Values that real clients wrote, whole and damaged.

use std::path::Path;

use cachectl::decode::{Decoding, Format, decode};
use serde::Deserialize;

use crate::{assert_shows_safely, guessed, gzip, json_of, layers_of, tree_of};

#[derive(Deserialize)]
pub struct Sample {
    pub file: String,
    pub flags: Option<u32>,
    pub layers: String,
    shows: Vec<String>,
}

pub fn read(file: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/values").join(file)).unwrap()
}

pub fn samples() -> impl Iterator<Item = (Sample, Vec<u8>)> {
    let samples: Vec<Sample> = serde_json::from_slice(&read("index.json")).unwrap();
    samples.into_iter().map(|sample| {
        let bytes = read(&sample.file);
        (sample, bytes)
    })
}

#[test]
fn each_sample_shows_its_layers_and_data() {
    for (sample, bytes) in samples() {
        let decoded = decode(&bytes, sample.flags, None).unwrap();
        assert_eq!(layers_of(&decoded), sample.layers, "{}", sample.file);
        for view in [json_of(&decoded), tree_of(&decoded, usize::MAX).0] {
            for text in &sample.shows {
                assert!(view.contains(text), "{} lacks {text}: {view}", sample.file);
            }
        }
    }
}

#[test]
fn only_bare_scalars_need_their_flags() {
    for (sample, bytes) in samples().filter(|(_, bytes)| bytes.len() > 8) {
        let json = json_of(&decode(&bytes, sample.flags, None).unwrap());
        assert_eq!(json_of(&guessed(&bytes)), json, "{}", sample.file);
        assert_eq!(json_of(&guessed(gzip(&bytes))), json, "{} in gzip", sample.file);
    }
}

#[test]
fn each_language_s_types_read_as_plain_data() {
    let pickles = (0..=5).map(|protocol| (format!("pickle-types-{protocol}"), "pickle-types"));
    let others = ["php-types", "igbinary-types", "java-types"].map(|name| (name.to_owned(), name));
    for (value, expected) in pickles.chain(others) {
        let json = json_of(&guessed(read(&format!("{value}.bin"))));
        let expected = String::from_utf8(read(&format!("{expected}.json"))).unwrap();
        assert_eq!(json, expected.trim_end(), "{value}");
    }
}

#[test]
fn java_collections_are_lists_and_maps() {
    for (file, item, count) in
        [("java-lists.bin", "[1,2]", 22), ("java-maps.bin", r#"{"a":1}"#, 12)]
    {
        assert_eq!(json_of(&guessed(read(file))), format!("[{}]", vec![item; count].join(",")));
    }
}

#[test]
fn fastlz_level_2_follows_far_matches() {
    let json = json_of(&guessed(read("php-memcached-serialize-fastlz2.bin")));
    let value: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(value["a"].as_str().unwrap().len(), 9000);
    assert_eq!(value["a"], value["b"]);
    assert_eq!(value["gap"], "-".repeat(60_000));
}

#[test]
fn a_cut_value_is_an_error_if_it_names_its_format() {
    let has_no_signature = [
        "redis-msgpack",
        "redis-protobuf",
        "msgpack-php",
        "php-session",
        "lzf",
        "bson",
        "cbor",
        "csharp",
        "snappy",
        "picture",
        "pickle-plain-0",
        "pickle-types-0",
        "pickle-types-1",
    ];
    for (sample, bytes) in samples().filter(|(_, bytes)| bytes.len() > 20) {
        if !has_no_signature.iter().any(|name| sample.file.contains(name)) {
            let cut = decode(&bytes[..bytes.len() * 2 / 3], sample.flags, None);
            let error = cut.map(|decoded| decoded.headline()).expect_err(&sample.file).to_string();
            assert!(error.starts_with("not valid"), "{error}");
        }
    }
}

#[test]
fn no_damage_makes_a_decoder_panic_or_print_unsafely() {
    let mut rng = fastrand::Rng::with_seed(7);
    for (sample, bytes) in samples().filter(|(_, bytes)| bytes.len() < 4000) {
        for _ in 0..150 {
            let mut damaged = bytes.clone();
            for _ in 0..rng.usize(1..4) {
                let at = rng.usize(..damaged.len());
                match rng.u8(..4) {
                    0 => damaged.truncate(at + 1),
                    1 => damaged.insert(at, rng.u8(..)),
                    _ => damaged[at] = rng.u8(..),
                }
            }
            let format =
                rng.choice(Format::NAMES).unwrap().parse().ok().filter(|_| rng.u8(..4) == 0);
            let decoding = Decoding { format, deep: rng.bool(), ..Decoding::default() };
            if let Ok(decoded) = decoding.decode(&damaged, sample.flags.filter(|_| rng.bool())) {
                assert_shows_safely(&decoded);
            }
        }
    }
}
