//! Values that are built to exhaust the stack, the memory or the reader's patience.

use cachectl::decode::{Decoding, Encoding, Format, JsonAllowance, decode_preview, encode};

use crate::{assert_shows_safely, guessed, gzip, json_of, refusal, tree_of};

const MAX_DEPTH: usize = 512;
const JAVA: &[u8] = b"\xac\xed\x00\x05";

/// One value of each format, with containers nested `depth` deep.
fn nested(depth: usize) -> Vec<Vec<u8>> {
    let wrap = |head: &[u8], open: &[u8], core: &[u8], close: &[u8], tail: &[u8]| {
        [head, &open.repeat(depth - 1), core, &close.repeat(depth - 1), tail].concat()
    };
    let java_node = [JAVA, b"sr\0\x01N\0\0\0\0\0\0\0\0\x02\0\x01L\0\x01nt\0\x03LN;xp"].concat();
    let java_list = [JAVA, b"sr\0\x13java.util.ArrayList\0\0\0\0\0\0\0\0\x03\0\0xp"].concat();
    vec![
        wrap(b"", b"{\"a\":", b"[1]", b"}", b""),
        wrap(b"", b"\x81\xa1a", b"\x91\x01", b"", b""),
        wrap(b"", b"O:1:\"A\":1:{s:1:\"a\";", b"a:0:{}", b"}", b""),
        wrap(b"\0\0\0\x02", b"\x17\x01A\x14\x01\x11\x01a", b"\x14\0", b"", b""),
        wrap(b"\x80\x02", b"]", b"]", b"a", b"."),
        wrap(b"\x08\x01", b"\x13\x08\x01", b"", b"\x14", b""),
        wrap(b"\x04\x08", b"o:\x06A\x06:\x07@a", b"[\0", b"", b""),
        wrap(b"", b"\xa1\x62id", b"\x81\x01", b"", b""),
        wrap(&java_node, b"sq\0\x7e\0\0", b"p", b"", b""),
        wrap(&java_list, b"sq\0\x7e\0\0", b"x", b"x", b""),
    ]
}

#[test]
fn the_deepest_value_fits_a_small_stack() {
    for value in nested(MAX_DEPTH) {
        let decoded = guessed(value);
        assert!(json_of(&decoded).len() >= 2 * MAX_DEPTH, "{}", decoded.headline());
        assert_shows_safely(&decoded);
    }
    let json = &nested(MAX_DEPTH)[0];
    for encoding in [Encoding::Msgpack, Encoding::Php] {
        assert_eq!(json_of(&guessed(encode(json, encoding).unwrap())).as_bytes(), json);
    }
}

#[test]
fn a_deeper_value_is_refused() {
    let endless_classes = [JAVA, b"s", &b"r\0\x01A\0\0\0\0\0\0\0\0\x02\0\0".repeat(5000)].concat();
    let endless_enums =
        [JAVA, b"~r\0\x01E\0\0\0\0\0\0\0\0\x12\0\0xp", &b"~q\0\x7e\0\0".repeat(5000)].concat();
    let protobuf = (0..MAX_DEPTH + 1).fold(
        b"\x12\x7f".iter().copied().chain([b'a'; 127]).collect(),
        |inner: Vec<u8>, _| {
            [&[0x0a, inner.len() as u8 | 0x80, (inner.len() >> 7) as u8], &inner[..], b"\x10\x01"]
                .concat()
        },
    );
    for value in
        [nested(MAX_DEPTH + 1), nested(50_000), vec![endless_classes, endless_enums, protobuf]]
            .concat()
    {
        assert!(refusal(value, None).ends_with("nested deeper than 512 levels"));
    }
}

#[test]
fn a_compression_bomb_is_refused() {
    let bomb = zstd::encode_all(&vec![0; 1_000_000][..], 1).unwrap().repeat(300);
    assert_eq!(
        refusal(bomb, None),
        "zstd is past a decoding limit: larger than 256 MB when decoded"
    );
    let fastlz = [&b"\x20a\xe0"[..], &[0xff; 1_100_000], b"\0\0"].concat();
    assert!(refusal([&[0xff; 4], &fastlz[..]].concat(), Some(Format::Fastlz)).contains("256 MB"));
    let onion = (0..5).fold(b"core".to_vec(), |inner, _| gzip(&inner));
    assert!(refusal(onion, None).ends_with("compressed more than 4 times"));
}

#[test]
fn too_many_values_are_refused() {
    let array = b"ur\0\x02[L\0\0\0\0\0\0\0\0\x02\0\0xp\x7f\xff\xff\xff";
    let nulls = vec![b'p'; 20_000_001];
    assert!(refusal([JAVA, array, &nulls].concat(), None).ends_with("more than 20 million values"));
}

#[test]
fn a_stated_size_allocates_nothing() {
    let values: [(Format, &[u8]); 9] = [
        (Format::Marshal, b"\x04\x08[\x04\xff\xff\xff\x7f"),
        (Format::Cbor, b"\xbb\xff\xff\xff\xff\xff\xff\xff\xff"),
        (Format::Bson, b"\xff\xff\xff\x7f\x02a\0\xff\xff\xff\x7f"),
        (Format::Msgpack, b"\xdd\xff\xff\xff\xff"),
        (Format::Php, b"a:99999999999999:{"),
        (Format::Igbinary, b"\0\0\0\x02\x16\xff\xff\xff\xff"),
        (Format::Pickle, b"\x80\x05\x8e\xff\xff\xff\xff\xff\xff\xff\xff."),
        (Format::Java, b"\xac\xed\0\x05ur\0\x02[J\0\0\0\0\0\0\0\0\x02\0\0xp\xff\xff\xff\xff"),
        (Format::Protobuf, b"\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"),
    ];
    for (format, value) in values {
        assert!(refusal(value, Some(format)).contains("ends too early"), "{format:?}");
    }
}

#[test]
fn shared_values_are_not_expanded() {
    // Each level is a pair of the level below: 2^200 values when spelled out.
    let doubling = [&b"\x80\x02]K\x01a"[..], &b"2\x86".repeat(200), b"."].concat();
    assert!(json_of(&guessed(doubling)).len() < 60_000);
}

#[test]
fn a_long_string_is_repeated_only_so_often() {
    let string = [&b"X\x40\x42\x0f\0"[..], &[b'a'; 1_000_000]].concat();
    let json = json_of(&guessed([&b"\x80\x02("[..], &string, &[b'2'; 10_000], b"l."].concat()));
    assert!(json.len() < 18_000_000);
    assert!(json.ends_with(r##"{"$ref":"#/0"}]"##));
}

#[test]
fn one_state_is_not_copied_into_many_objects() {
    let state = [&b"}q\0("[..], &b"NN".repeat(5000), b"u"].concat();
    let objects = b"cm\nA\n)\x81h\0b".repeat(5000);
    let json = json_of(&guessed([&b"\x80\x02("[..], &state, &objects, b"l."].concat()));
    assert!(json.len() < 500_000);
}

#[test]
fn views_of_a_small_value_that_expands_are_bounded() {
    let zeros = zstd::encode_all(&vec![0; 1_000_000][..], 1).unwrap();
    let (dump, is_cut) = tree_of(&guessed(zeros.repeat(3)), usize::MAX);
    assert!(is_cut && dump.len() < 10_000_000);
    assert!(decode_preview(&zeros.repeat(5), None).is_none());

    let deep_and_wide = format!("{}{}0{}", "[".repeat(500), "0,".repeat(50_000), "]".repeat(500));
    let (tree, is_cut) = tree_of(&guessed(deep_and_wide), usize::MAX);
    assert!(is_cut && tree.len() < 17_000_000);
}

#[test]
fn the_values_of_one_reply_share_a_limit_on_their_json() {
    let number = guessed(format!("[{}]", "1".repeat(999_998)));
    let mut allowance = JsonAllowance::new(0);
    assert_eq!((0..300).map_while(|_| allowance.json_of(&number)).count(), 256);
}

#[test]
fn nested_strings_share_the_limits() {
    let deep = |value: &[u8]| {
        let decoded = Decoding { deep: true, ..Decoding::default() }.decode(value, None);
        decoded.map(|decoded| decoded.headline()).unwrap_err().to_string()
    };
    let bomb = zstd::encode_all(&vec![0; 1_000_000][..], 1).unwrap().repeat(3);
    let item = [&[0xc4, bomb.len() as u8][..], &bomb].concat();
    assert!(
        deep(&[&b"\xdc\0\x64"[..], &item.repeat(100)].concat()).ends_with("256 MB when decoded")
    );

    let lists = |core: &str| format!("{}{core}{}", "[".repeat(300), "]".repeat(300));
    assert!(deep(lists(&format!("{:?}", lists("1"))).as_bytes()).ends_with("512 levels"));
    let onion = (0..6).fold("[1]".to_owned(), |inner, _| format!("[{inner:?}]"));
    assert!(deep(onion.as_bytes()).ends_with("more than 4 times"));
}

#[test]
fn bson_and_snappy_have_the_same_limits() {
    let bson = (0..MAX_DEPTH).fold(b"\x05\0\0\0\0".to_vec(), |inner, _| {
        [&(inner.len() as u32 + 8).to_le_bytes()[..], b"\x03a\0", &inner, b"\0"].concat()
    });
    assert!(refusal(bson, None).ends_with("512 levels"));
    assert!(refusal(b"\xff\xff\xff\xff\x0f\0a", Some(Format::Snappy)).contains("impossible size"));
}
