//! The corners of each format.

use std::io::Read;

use cachectl::decode::{Format, decode};
use flate2::Compression;
use flate2::read::{DeflateEncoder, ZlibEncoder};

use crate::{forced, guessed, gzip, json_of, layers_of, refusal};

#[track_caller]
fn assert_reads(bytes: impl AsRef<[u8]>, layers: &str, json: &str) {
    let decoded = guessed(bytes);
    assert_eq!((layers_of(&decoded).as_str(), json_of(&decoded).as_str()), (layers, json));
}

fn read_all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn json_keeps_its_digits_and_key_order() {
    let json = r#"{"z":1.10,"a":[1E+400,-0,123456789012345678901234567890],"":{},"z":null}"#;
    assert_reads(json, "JSON", json);
    assert_reads("\u{feff} [ true ,\r\n\t{ \"a\" : false } ]\n", "JSON", r#"[true,{"a":false}]"#);
    assert_reads(r#"["\u00e9\ud83d\ude00\/\b\"\\x", "\ud83d"]"#, "JSON", r#"["é😀/\b\"\\x","�"]"#);
}

#[test]
fn every_framing_of_a_compression_is_found() {
    let json = format!("[{}0]", "1,".repeat(187));
    let (bytes, size) = (json.as_bytes(), json.len() as u32);
    let after_size = |packed: &[u8]| [&size.to_le_bytes(), packed].concat();
    let zlib = read_all(ZlibEncoder::new(bytes, Compression::best()));
    let zstd = zstd::encode_all(bytes, 0).unwrap();
    let block = lz4_flex::block::compress(bytes);
    let mut frame = lz4_flex::frame::FrameEncoder::new(Vec::new());
    std::io::Write::write_all(&mut frame, bytes).unwrap();
    let cases = [
        ("gzip", [gzip(&bytes[..9]), gzip(&bytes[9..])].concat()),
        ("zlib", after_size(&zlib)),
        ("gzip → zlib", gzip(&zlib)),
        ("zlib", zlib),
        ("zstd", after_size(&zstd)),
        ("zstd", zstd),
        ("LZ4", frame.finish().unwrap()),
        ("LZ4", after_size(&block)),
        ("LZ4", [&size.to_be_bytes(), &block[..]].concat()),
    ];
    for (layers, packed) in cases {
        assert_reads(packed, &format!("{layers} → JSON"), &json);
    }
    assert_eq!(forced("deflate", read_all(DeflateEncoder::new(bytes, Compression::best()))), json);
}

#[test]
fn data_after_a_compressed_stream_is_damage() {
    let zlib = read_all(ZlibEncoder::new(&b"text"[..], Compression::best()));
    for packed in [zlib, gzip(b"text"), zstd::encode_all(&b"text"[..], 0).unwrap()] {
        assert!(refusal([&packed[..], b"!"].concat(), None).starts_with("not valid"));
    }
}

#[test]
fn msgpack_has_wide_numbers_bytes_timestamps_and_extensions() {
    let value = b"\x96\xcf\xff\xff\xff\xff\xff\xff\xff\xff\xd1\xff\x00\xca\x3d\xcc\xcc\xcd\xc4\x01\xff\xd6\xff\x00\x00\x00\x3c\xd4\x05a";
    let json = r#"[18446744073709551615,-256,0.1,{"base64":"/w=="},"1970-01-01T00:01:00Z",{"$extension":5,"$data":"a"}]"#;
    assert_reads(value, "MessagePack", json);
    assert_eq!(forced("msgpack", b"\x82\x01\x02\xc3\x03"), r#"{"1":2,"true":3}"#);
    assert_eq!(forced("msgpack", b"\x81\x91\x01\x02"), "[[[1],2]]");
}

#[test]
fn protobuf_numbers_read_as_what_they_likely_are() {
    let value = [
        &b"\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x11"[..],
        &19.5_f64.to_le_bytes(),
        b"\x19",
        &1_700_000_000_000_u64.to_le_bytes(),
        b"\x25",
        &1.25_f32.to_le_bytes(),
        b"\x2d\x07\0\0\0\x32\x02\xff\xfe\x3a\x00",
    ];
    let json = r#"{"1":-1,"2":19.5,"3":1700000000000,"4":1.25,"5":7,"6":{"base64":"//4="},"7":""}"#;
    assert_reads(value.concat(), "protobuf", json);
    assert_eq!(forced("protobuf", b"\x08\x96\x01"), r#"{"1":150}"#);
}

#[test]
fn a_nested_message_may_look_like_text() {
    let name = "a name of exactly thirty-two b..";
    assert_reads(
        format!("\x08\x01\x12\x22\n {name}"),
        "protobuf",
        &format!(r#"{{"1":1,"2":{{"1":"{name}"}}}}"#),
    );
}

#[test]
fn protostuff_has_groups_and_references() {
    assert_reads(
        b"\x08\x07\x13\x0a\x02ab\x14\x13\x0a\x02cd\x14",
        "protostuff",
        r#"{"1":7,"2":[{"1":"ab"},{"1":"cd"}]}"#,
    );
    assert_reads(
        b"\x08\x07\x13\x0a\x02ab\x16\x00\x14",
        "protostuff",
        r##"{"1":7,"2":{"1":"ab","2":{"$ref":"#"}}}"##,
    );
    assert!(refusal(b"\x13\x08\x01\x1c", Some(Format::Protostuff)).contains("not open"));
}

#[test]
fn python_2_strings_and_old_classes_are_read() {
    let pickle = b"(dp0\nS'caf\\xc3\\xa9\\n'\np1\n(i__main__\nOld\np2\n(dp3\nS'n'\np4\nL5L\nsbs.";
    assert_reads(pickle, "Python pickle", r#"{"café\n":{"$class":"__main__.Old","n":5}}"#);
}

#[test]
fn a_call_in_a_pickle_is_only_described() {
    let pickle = b"cbuiltins\nprint\np0\n(Vhello\ntR.";
    assert_reads(pickle, "Python pickle", r#"{"$class":"builtins.print","$args":["hello"]}"#);
}

#[test]
fn a_reference_is_a_json_pointer() {
    let php = r#"a:2:{s:3:"a/~";a:1:{i:0;O:1:"A":0:{}}s:1:"b";r:3;}"#;
    assert_reads(php, "PHP serialize", r##"{"a/~":[{"$class":"A"}],"b":{"$ref":"#/a~1~0/0"}}"##);
}

#[test]
fn pictures_have_their_dimensions() {
    let pictures: [(&str, &[u8]); 3] = [
        ("GIF", b"GIF89a\x18\0\x10\0\0\0\0;"),
        ("JPEG", b"\xff\xd8\xff\xc0\0\x11\x08\0\x10\0\x18\x03\x01\x22\0"),
        ("WebP", b"RIFF\x16\0\0\0WEBPVP8X\x0a\0\0\0\0\0\0\0\x17\0\0\x0f\0\0"),
    ];
    for (kind, bytes) in pictures {
        let json = format!(r#"{{"format":"{kind}","width":24,"height":16}}"#);
        assert_reads(bytes, &format!("{kind} picture 24×16"), &json);
    }
}

#[test]
fn flags_type_bare_scalars() {
    let cases: [(u32, &[u8], &str); 15] = [
        (2, b".5", "0.5"),
        (2, b"-Infinity", r#""-inf""#),
        (1, b"9 ", "9"),
        (3, b"", "false"),
        (256, b"1", "true"),
        (7, b"*", "42"),
        (16, b"42", r#""42""#),
        (512, b"", "0"),
        (512, b"\xff\xff\xff\xfe", "-2"),
        (768, b"\x01\x00", "256"),
        (1024, b"\x03\xe8", r#""1970-01-01T00:00:01Z""#),
        (1280, b"\xff", "-1"),
        (1536, b"\x3d\xcc\xcc\xcd", "0.1"),
        (1792, b"1.5", "1.5"),
        (3 | 5 << 16, b"1", "true"),
    ];
    for (flags, bytes, json) in cases {
        assert_eq!(json_of(&decode(bytes, Some(flags), None).unwrap()), json, "{flags}");
    }
}
