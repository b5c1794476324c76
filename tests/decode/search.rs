//! The pieces of text that a search sees.

use cachectl::decode::Decoding;
use fastrand::Rng;

use crate::gzip;
use crate::samples::{read, samples};

/// Each piece as `pointer text`, for a search that finds nothing.
fn pieces(value: impl AsRef<[u8]>) -> Vec<String> {
    let mut pieces = Vec::new();
    let searched = Decoding::default().search(value.as_ref(), None, |piece| {
        pieces.push(format!("{} {}", piece.pointer, String::from_utf8_lossy(piece.text)));
        false
    });
    searched.map(|()| pieces).unwrap()
}

#[test]
fn keys_strings_and_numbers_have_their_pointers() {
    let found = pieces(gzip(br#"{"a/b":[1.50,null,"Zo\u00eb"],"in":"{\"x\":7}"}"#));
    assert_eq!(found, ["/a~1b a/b", "/a~1b/0 1.50", "/a~1b/2 Zoë", "/in in", "/in/x x", "/in/x 7"]);

    assert!(pieces(read("celery-task.bin")).contains(&"/body/1/name Zoë Østby".into()));
    assert_eq!(pieces(r#""Zo\u00eb""#), [" Zoë"]);
}

#[test]
fn base64_is_searched_as_it_is_stored_only_if_nothing_inside_matches() {
    let value = "bWlyYUBleGFtcGxlLm9yZw==";
    assert_eq!(pieces(value), [" mira@example.org".into(), format!(" {value}")]);
    let mut calls = 0;
    let matches_all = |_: cachectl::decode::Piece| {
        calls += 1;
        true
    };
    Decoding::default().search(value.as_bytes(), None, matches_all).unwrap();
    assert_eq!(calls, 1);
}

#[test]
fn a_damaged_value_is_searched_as_bytes_and_one_past_a_limit_is_an_error() {
    let cut = r#"a:2:{i:0;s:4:"mira";"#;
    assert_eq!(pieces(cut), [format!(" {cut}")]);
    assert_eq!(pieces(gzip(cut.as_bytes())), [format!(" {cut}")]);
    let too_deep = "[".repeat(600) + &"]".repeat(600);
    assert!(Decoding::default().search(too_deep.as_bytes(), None, |_| false).is_err());
}

#[test]
fn a_raw_search_suffices_only_where_every_piece_is_in_the_bytes() {
    let suffices = |value: &[u8]| Decoding::default().raw_search_suffices(value, None);
    for value in ["", "hello world", "k3J9xQ27vLmN0pRsT4uW8yZa", r#"{"id":7,"name":"Zoë Østby"}"#]
    {
        assert!(suffices(value.as_bytes()), "{value}");
    }
    assert!(samples().all(|(sample, bytes)| {
        ["JSON", "text"].contains(&sample.layers.as_str())
            || !Decoding::default().raw_search_suffices(&bytes, sample.flags)
    }));
    let parts = [
        "[",
        "]",
        "\"",
        "\",\"",
        ",",
        "1",
        "a",
        "\\u0040",
        "\\\"",
        "bWlyYUBleGFtcGxlLm9yZw==",
        "\n",
        "i:5;",
    ];
    let mut rng = Rng::with_seed(8);
    for _ in 0..20_000 {
        let middle: String = (0..rng.u8(..5)).map(|_| parts[rng.usize(..parts.len())]).collect();
        let value = if rng.bool() { format!("[\"{middle}\"]") } else { middle };
        if suffices(value.as_bytes()) {
            for piece in pieces(&value) {
                assert!(value.contains(piece.split_once(' ').unwrap().1), "{piece} of {value}");
            }
        }
    }
}
