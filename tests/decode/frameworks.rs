//! Frameworks' wrappers, nested strings, character sets and schemas.

use std::io::Write;

use cachectl::decode::{Decoding, Format, Schema, decode, decode_name};

use crate::samples::read;
use crate::{forced, guessed, gzip, json_of, layers_of};

const USER: &str = r#"{"id":17653,"name":"Zoë Østby","roles":["admin","editor"]}"#;

fn json_with(decoding: Decoding, value: impl AsRef<[u8]>) -> String {
    json_of(&decoding.decode(value.as_ref(), None).unwrap())
}

#[test]
fn one_user_reads_the_same_in_each_format() {
    for name in ["bson", "cbor", "dalli-marshal", "flask-caching", "laravel-session"] {
        assert_eq!(json_of(&guessed(read(&format!("{name}.bin")))), USER, "{name}");
    }
    assert!(forced("php", read("laravel-session.bin")).starts_with(r#""a:3:{"#));
    assert_eq!(json_of(&guessed(format!("{USER:?}"))), USER);
}

#[test]
fn strings_inside_a_value_are_decoded_on_request() {
    let task = read("celery-task.bin");
    assert!(!json_of(&guessed(&task)).contains("Zoë"));
    let deep = json_with(Decoding { deep: true, ..Decoding::default() }, task);
    assert!(deep.starts_with(&format!(r#"{{"body":[[],{USER},"#)), "{deep}");
}

#[test]
fn brotli_is_read_only_when_named() {
    assert!(guessed(read("json-brotli.bin")).is_opaque());
    assert_eq!(
        forced("brotli", read("json-brotli.bin")),
        json_of(&guessed(read("json-snappy.bin")))
    );
}

#[test]
fn other_framings_are_found() {
    let (json, msgpack) = (USER.as_bytes(), b"\x81\xa4name\xa4mira");
    let mut snappy = snap::write::FrameEncoder::new(Vec::new());
    snappy.write_all(json).unwrap();
    let block = |bytes: &[u8]| {
        let block = lz4_flex::block::compress(bytes);
        [&[0xc4, block.len() as u8][..], &block].concat()
    };
    let rails =
        [&b"\0\x11\x01"[..], &(-1_f64).to_le_bytes(), &[0xff; 4], &read("dalli-marshal.bin")];
    let cases = [
        (snappy.into_inner().unwrap(), "snappy → JSON"),
        (
            [&b"\x93\xd5\x62\x06\x05"[..], &block(&msgpack[..6]), &block(&msgpack[6..])].concat(),
            "LZ4 → MessagePack",
        ),
        (
            [&b"l4:\x1f\x8b"[..], &lz4_flex::block::compress_prepend_size(json)].concat(),
            "Magento → LZ4 → JSON",
        ),
        (rails.concat(), "Rails entry → Ruby Marshal"),
        ([&b"\xd9\xd9\xf7"[..], b"\x01"].concat(), "CBOR"),
    ];
    for (value, layers) in cases {
        assert_eq!(layers_of(&guessed(value)), layers);
    }
}

#[test]
fn dalli_s_compressed_text_is_not_php_s_json() {
    assert_eq!(json_of(&decode(&gzip(b"[INFO] up"), Some(6), None).unwrap()), r#""[INFO] up""#);
    assert!(decode(b"[INFO] up", Some(6), None).is_err());
}

#[test]
fn a_character_set_applies_to_whole_values_and_to_strings() {
    let charset = |name: &str| Decoding { charset: name.parse().ok(), ..Decoding::default() };
    assert_eq!(json_with(charset("latin-1"), b"caf\xe9"), r#""café""#);
    assert_eq!(json_with(charset("latin1"), "café"), r#""café""#);
    assert_eq!(json_with(charset("gbk"), gzip(b"[\"\xd6\xd0\xce\xc4\"]")), r#"["中文"]"#);
    assert_eq!(json_with(charset("latin1"), b"a:1:{i:0;s:4:\"caf\xe9\";}"), r#"["café"]"#);
    assert_eq!(json_with(charset("utf-16le"), b"h\0i\0"), r#""hi""#);
    assert_eq!(json_of(&guessed(b"\xfe\xff\0[\x001\0]")), "[1]");
}

#[test]
fn serialized_names_are_decoded() {
    assert_eq!(decode_name(b"\xac\xed\0\x05t\0\x04user").unwrap(), "user");
    assert_eq!(decode_name(b"users:\xac\xed\0\x05t\0\x017").unwrap(), "users:7");
    assert_eq!(decode_name(b"\x81\xa1a\x01"), None);
}

#[test]
fn cbor_and_bson_types_read_as_plain_data() {
    let cbor = b"\x9f\xc1\x1a\x51\x4b\x67\xb0\xc3\x49\x01\0\0\0\0\0\0\0\0\xf9\x3e\0\x7f\x61a\x61b\xff\xd8\x20\x61u\x38\x63\xff";
    assert_eq!(
        forced("cbor", cbor),
        r#"["2013-03-21T20:04:00Z",-18446744073709551617,1.5,"ab",{"$tag":32,"$value":"u"},-100]"#
    );
    let bson = b"\x32\0\0\0\x07i\0abcdefghijkl\x09t\0\xe8\x03\0\0\0\0\0\0\x13d\0\x9e\x07\0\0\0\0\0\0\0\0\0\0\0\0\x3c\x30\0";
    assert_eq!(
        json_of(&guessed(bson)),
        r#"{"i":{"$oid":"6162636465666768696a6b6c"},"t":"1970-01-01T00:00:01Z","d":19.50}"#
    );
}

#[test]
fn protobuf_is_read_with_its_schema() {
    let source = r#"syntax = "proto3"; package shop; import "google/protobuf/timestamp.proto";
        enum State { NEW = 0; OPEN = 1; }
        message Node { Node next = 1; }
        message Offer { sint32 delta = 1; repeated uint32 sizes = 2; State state = 3;
            map<string, int32> stock = 4; google.protobuf.Timestamp at = 5; repeated string tags = 6; }"#;
    let folder = tempfile::tempdir().unwrap();
    let (proto, set) = (folder.path().join("shop.proto"), folder.path().join("shop.pb"));
    std::fs::write(&proto, source).unwrap();
    let mut compiler = protox::Compiler::new([folder.path()]).unwrap();
    std::fs::write(
        &set,
        compiler.include_imports(true).open_file(&proto).unwrap().encode_file_descriptor_set(),
    )
    .unwrap();

    let offer =
        b"\x08\x03\x12\x03\x01\xac\x02\x18\x01\x22\x03\x0a\x01a\x2a\x02\x08\x3c\x32\x01x\x48\x07";
    let expected = r#"{"delta":-2,"sizes":[1,300],"state":"OPEN","stock":{"a":0},"at":"1970-01-01T00:01:00Z","tags":["x"],"9":7}"#;
    for file in [proto, set] {
        let schema = Some(Schema::load(&file).unwrap());
        let named = |name| Decoding { schema, message: Some(name), ..Decoding::default() };
        let refusal = |name, value: &[u8]| named(name).decode(value, None).unwrap_err().to_string();
        assert_eq!(json_with(named("shop.Offer"), offer), expected);
        assert_eq!(json_with(named("Offer"), gzip(offer)), expected);
        assert!(named("Other").check().unwrap_err().ends_with("shop.Node, shop.Offer"));
        assert!(refusal("Offer", b"\x0d\0\0\0\0").contains("field 1 has another type"));
        assert!(refusal("Node", &[0x0b; 600]).ends_with("512 levels"));
    }
    assert!(decode(offer, None, Some(Format::Protobuf)).is_ok());
}
