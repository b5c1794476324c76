//! What is, and is not, taken for a format.

use cachectl::decode::{Format, decode};

use crate::{forced, guessed, gzip, json_of, layers_of, refusal};

#[test]
fn ordinary_text_stays_text() {
    let texts = [
        "",
        "hello",
        "Zoë",
        "Mrs.",
        "N.",
        "(see above).",
        "Very good\n.",
        "{not json}",
        "[INFO] up",
        "a:b;",
        "i:x;",
        "hi|there;",
        "x^2 + 1",
        "GIF89a is a format",
        "007",
        "hihihihi",
        "\nhello world@\n",
        "\x1b[31mred\x1b[0m\n",
    ];
    for text in texts {
        for flags in [None, Some(0), Some(4), Some(16)] {
            let decoded = decode(text.as_bytes(), flags, None).unwrap();
            assert!(decoded.is_plain_text(), "{text:?} as {}", decoded.headline());
            assert_eq!(serde_json::from_str::<String>(&json_of(&decoded)).unwrap(), text);
        }
    }
}

#[test]
fn a_json_scalar_is_text_on_a_terminal_and_itself_in_json() {
    for text in ["42", "1.50", "true", "\"quoted\""] {
        assert!(guessed(text).is_plain_text());
        assert_eq!(json_of(&guessed(text)), text);
    }
    assert_eq!(forced("text", "42"), "\"42\"");
}

#[test]
fn random_text_is_never_a_format() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let letter =
            |rng: &mut fastrand::Rng| if rng.u8(..10) == 0 { '\n' } else { rng.char(' '..='~') };
        let text: String = (0..rng.usize(5..60)).map(|_| letter(&mut rng)).collect();
        assert!(guessed(&text).is_plain_text(), "{text:?}");
    }
}

#[test]
fn random_bytes_are_never_a_format() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        let mut bytes = vec![0; rng.usize(8..200)];
        rng.fill(&mut bytes);
        // A few start with a signature, and count as damaged.
        if let Ok(decoded) = decode(&bytes, None, None) {
            assert!(decoded.is_opaque() || decoded.is_plain_text(), "{bytes:02x?}");
        }
    }
}

#[test]
fn bitmaps_and_other_encodings_of_text_are_opaque() {
    let utf16: Vec<u8> = "Hello, world".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in
        [&[0; 64][..], &[0xff; 64], &[0x88; 4096], b"\xa3100", b"caf\xe9", b"\0\0\0\x02", &utf16]
    {
        assert!(guessed(bytes).is_opaque(), "{bytes:02x?}");
    }
}

#[test]
fn small_values_are_still_recognised() {
    let cases: [(&[u8], &str); 6] = [
        (b"\x81\xa1a\x01", "MessagePack"),
        (b"\x93\x01\x02\x03", "MessagePack"),
        (b"\x08\x96\x01\x10\x20\x18\x07", "protobuf"),
        (b"\x0a\x05hello", "protobuf"),
        (b"i:5;", "PHP serialize"),
        (b"\ts:3:\"abc\";", "LZF → PHP serialize"),
    ];
    for (bytes, layers) in cases {
        assert_eq!(layers_of(&guessed(bytes)), layers);
    }
}

#[test]
fn a_long_msgpack_array_needs_no_text() {
    assert_eq!(layers_of(&guessed([&b"\xdc\0\x20"[..], &[0xff; 32]].concat())), "MessagePack");
}

#[test]
fn a_guess_must_consume_the_whole_value() {
    assert!(guessed(b"\x81\xa4name\xa4mira\x00").is_opaque());
    assert!(guessed(b"\x08\x01\x12\x04mira\x00").is_opaque());
    assert!(guessed(r#"{"a":1} and more"#).is_plain_text());
}

#[test]
fn colliding_flags_go_by_the_bytes_unless_overridden() {
    let decoded = decode(b"12", Some(768), None).unwrap();
    assert_eq!(
        (decoded.headline().as_str(), json_of(&decoded).as_str()),
        ("number as text, 2 B", "12")
    );
    assert_eq!(json_of(&decode(b"12", Some(768), Some(Format::JavaLong)).unwrap()), "12594");
}

#[test]
fn a_forced_format_is_looked_for_inside_compression() {
    assert_eq!(forced("protobuf", gzip(b"\x08\x96\x01")), r#"{"1":150}"#);
    assert_eq!(forced("text", gzip(b"[1]")), r#""[1]""#);
    assert_eq!(forced("gzip", gzip(b"[1]")), "[1]");
    assert_eq!(forced("LZF", b"\x02abc"), r#""abc""#);
}

#[test]
fn errors_name_the_layers_and_the_place() {
    assert_eq!(
        refusal(gzip(b"a:1:{i:0;"), None),
        "not valid gzip → PHP serialize: it ends too early at byte 9"
    );
    assert_eq!(
        refusal("hello", Some(Format::Json)),
        "not valid JSON: expected value at line 1 column 1"
    );
    for name in Format::NAMES.iter().filter(|&&name| name != "text") {
        assert!(
            refusal("wholly ordinary text", name.parse().ok()).starts_with("not valid"),
            "{name}"
        );
    }
    assert!("yaml".parse::<Format>().unwrap_err().contains("json, msgpack, php"));
}
