//! Edited text back into stored values.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cachectl::decode::{Decoding, Editable, Encoding, Format, decode, encode};
use cachectl::model::{Contents, Value};
use fastrand::Rng;

use crate::samples::{read, samples};
use crate::{guessed, gzip, json_of};

fn open(bytes: &[u8], flags: Option<u32>, decoding: Decoding) -> Result<Editable, String> {
    Editable::new(Contents::String(Value { bytes: bytes.into(), flags }), decoding)
        .map_err(|error| error.to_string())
}

fn stored(editable: &mut Editable, text: &str) -> Result<Vec<u8>, String> {
    match editable.rebuild(text.as_bytes()).map_err(|error| error.to_string())? {
        (Contents::String(value), _) => Ok(value.bytes),
        other => panic!("{other:?}"),
    }
}

fn set_with(
    decoding: Decoding,
    bytes: impl AsRef<[u8]>,
    assignment: &str,
) -> Result<Vec<u8>, String> {
    let mut editable = open(bytes.as_ref(), None, decoding)?;
    let assigned = editable.text_with(&[assignment.into()]).map_err(|error| error.to_string())?;
    stored(&mut editable, &assigned.text)
}

pub fn set(bytes: impl AsRef<[u8]>, assignment: &str) -> Result<Vec<u8>, String> {
    set_with(Decoding::default(), bytes, assignment)
}

fn edited(bytes: impl AsRef<[u8]>, text: &str) -> Result<Vec<u8>, String> {
    stored(&mut open(bytes.as_ref(), None, Decoding::default())?, text)
}

fn replace(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let at = memchr::memmem::find(bytes, old.as_bytes()).unwrap();
    [&bytes[..at], new.as_bytes(), &bytes[at + old.len()..]].concat()
}

#[test]
fn each_sample_keeps_its_layers_or_is_refused() {
    let mut edits = 0;
    for (sample, bytes) in samples() {
        let Ok(mut editable) = open(&bytes, sample.flags, Decoding::default()) else {
            let refused = [
                "java",
                "protobuf",
                "picture",
                "bson",
                "bool",
                "links",
                "php-session",
                "php-types",
                "igbinary-types",
                "pickle-types",
            ];
            assert!(
                refused.iter().any(|name| sample.file.contains(name)),
                "{} is refused",
                sample.file
            );
            continue;
        };
        let original = editable.text().to_owned();
        assert_eq!(stored(&mut editable, &original).unwrap(), bytes, "{}", sample.file);
        let Some(word) = ["Zoë", "Winter", "mira"].into_iter().find(|word| original.contains(word))
        else {
            continue;
        };
        let text = original.replacen(word, "Renée", 1);
        let new = stored(&mut editable, &text).expect(&sample.file);
        let reopened = open(&new, sample.flags, Decoding::default()).expect(&sample.file);
        assert_eq!(reopened.format_name(), sample.layers, "{}", sample.file);
        // A shared tuple has become two.
        let data = |text| serde_json::from_str::<serde_json::Value>(text).map_err(|_| text);
        assert!(data(reopened.text()) == data(&text) || text.contains("$ref"), "{}", sample.file);
        edits += 1;
    }
    assert!(edits >= 35, "{edits}");
}

#[test]
fn the_bytes_are_those_that_the_real_serializer_writes() {
    for (file, pointer, old) in [
        ("php-plain.bin", "/name", "mira"),
        ("igbinary-plain.bin", "/name", "mira"),
        ("marshal-types.bin", "/name", "mira"),
        ("cbor.bin", "/roles/0", "admin"),
        ("redis-msgpack.bin", "/roles/0", "admin"),
        ("laravel-session.bin", "/roles/0", "admin"),
    ] {
        let (bytes, new) = (read(file), old.to_uppercase());
        let changed = set(&bytes, &format!("{pointer}={new:?}")).unwrap();
        assert_eq!(
            changed.escape_ascii().to_string(),
            replace(&bytes, old, &new).escape_ascii().to_string(),
            "{file}"
        );
    }
}

#[test]
fn python_s_types_survive() {
    // {'t': (1, 2.0), 'b': b'x', 's': {1}}
    let pickle =
        b"\x80\x04}(\x8c\x01tK\x01G@\0\0\0\0\0\0\0\x86\x8c\x01bC\x01x\x8c\x01s\x8f(K\x01\x90u.";
    let expected = b"\x80\x04}(\x8c\x07renamed(K\x01G@\x08\0\0\0\0\0\0t\x8c\x01bC\x01y\x8c\x01s\x8c\x08builtins\x8c\x03set\x93](K\x01K\x02e\x85Ru.";
    assert_eq!(edited(pickle, r#"{"renamed":[1,3],"b":"y","s":[1,2]}"#).unwrap(), expected);
    assert!(set(pickle, "/s/-=[1]").unwrap_err().contains("member of a set"));
}

#[test]
fn python_s_dates_and_decimals_can_be_changed() {
    let date = |state: &[u8]| [b"\x80\x03cdatetime\ndate\n(C\x04", state, b"tR."].concat();
    assert_eq!(
        set(date(b"\x07\xe8\x05\x06"), r#"="2028-01-31""#).unwrap(),
        date(b"\x07\xec\x01\x1f")
    );
    for (name, new, shown) in [
        ("at", r#""2030-12-01T23:00:01.25+00:00""#, r#""2030-12-01T23:00:01.25+00:00""#),
        ("price", "2.50", "2.50"),
        ("price", r#""2.50""#, "2.50"),
    ] {
        let changed = set(read("pickle-plain-5.bin"), &format!("/{name}={new}")).unwrap();
        assert!(json_of(&guessed(changed)).contains(&format!("{name:?}:{shown},")), "{new}");
    }
}

#[test]
fn records_that_share_their_keys_are_read_and_changed_one_by_one() {
    let record = |index| format!(r#"{{"id":{index},"Aa":1,"BB":2,"n{index}":"x"}}"#);
    let json = format!("[{}]", (0..300).map(record).collect::<Vec<_>>().join(","));
    for encoding in [Encoding::Json, Encoding::Msgpack, Encoding::Php] {
        let changed = set(encode(json.as_bytes(), encoding).unwrap(), "/200/id=-1").unwrap();
        assert_eq!(json_of(&guessed(changed)), json.replace(":200,", ":-1,"));
    }
}

#[test]
fn a_python_object_keeps_its_arguments() {
    let point = b"\x80\x02cgeo\nPoint\nK\x01\x85\x81.";
    assert!(edited(point, r#"{"$class":"geo.Point"}"#).unwrap_err().contains("keep its $args"));
}

#[test]
fn numbers_keep_their_width_and_floats_stay_floats() {
    // Go's int64(5), uint16(6) and int8(7), and a string.
    let numbers = b"\x94\xd3\0\0\0\0\0\0\0\x05\xcd\0\x06\xd0\x07\xa4mira";
    assert_eq!(set(numbers, r#"/3="MIRA""#).unwrap(), replace(numbers, "mira", "MIRA"));
    assert_eq!(
        edited(numbers, r#"[-1,65535,128,"mira"]"#).unwrap(),
        b"\x94\xd3\xff\xff\xff\xff\xff\xff\xff\xff\xcd\xff\xff\xcc\x80\xa4mira"
    );
    assert_eq!(set("a:1:{i:0;d:INF;}", r#"/0="-inf""#).unwrap(), b"a:1:{i:0;d:-INF;}");
}

#[test]
fn a_shared_tuple_or_php_array_is_stored_as_copies() {
    assert_eq!(set(b"\x80\x02(K\x01\x852l.", "/-=null").unwrap(), b"\x80\x02]((K\x01t(K\x01tNe.");
    let igbinary = set(b"\0\0\0\x02\x14\x02\x06\0\x14\x01\x06\0\x05\x06\x01\x01\x01", "/0/0=false");
    assert_eq!(json_of(&guessed(igbinary.unwrap())), "[[false],[true]]");
    assert_eq!(set("uid|i:7;", r#"/name="a""#).unwrap(), br#"uid|i:7;name|s:1:"a";"#);
}

#[test]
fn moved_changed_and_added_items_get_the_right_types() {
    // [:a, "b", 1.5], then {a: :x}
    let list = b"\x04\x08[\x08:\x06a\"\x06bf\x081.5";
    assert_eq!(edited(list, r#"[1.5,"a"]"#).unwrap(), b"\x04\x08[\x07f\x081.5:\x06a");
    assert_eq!(edited(list, r#"["c","b",2]"#).unwrap(), b"\x04\x08[\x08:\x06c\"\x06bf\x082.0");
    assert_eq!(
        set(b"\x04\x08{\x06:\x06a:\x06x", "/b=1").unwrap(),
        b"\x04\x08{\x07:\x06a:\x06x:\x06bi\x06"
    );
    let objects = r#"a:2:{i:0;O:1:"A":1:{s:1:"n";i:1;}i:1;O:1:"B":1:{s:1:"n";i:2;}}"#;
    assert_eq!(
        edited(objects, r#"[{"n":3,"$class":"B"}]"#).unwrap(),
        br#"a:1:{i:0;O:1:"B":1:{s:1:"n";i:3;}}"#
    );
    assert_eq!(
        set(r#"a:1:{i:5;s:1:"a";}"#, r#"/7={"base64":"/w=="}"#).unwrap(),
        b"a:2:{i:5;s:1:\"a\";i:7;s:1:\"\xff\";}"
    );
}

#[test]
fn what_cannot_be_kept_is_refused_with_the_reason() {
    for (bytes, reason) in [
        (read("java-object.bin"), "cannot write Java serialization"),
        (read("marshal-links.bin"), "cannot be written back exactly"),
        (b"a:2:{i:0;i:1;i:1;R:2;}".into(), "a PHP reference"),
        (br#"a:2:{i:0;O:1:"A":0:{}i:1;C:1:"B":10:{x:i:0;r:2;}}"#.into(), "a PHP reference"),
        (b"\x80\x02]K\x01a2\x86.".into(), "in two places"),
        (b"\x82\x01\xa5first\xa11\xa6second".into(), "two keys with one name"),
        (br#"["\ud83d"]"#.into(), "surrogate"),
        (b"\xff\0".into(), "no known format"),
    ] {
        let refusal = open(&bytes, None, Decoding::default()).err().unwrap();
        assert!(refusal.contains(reason), "{refusal}");
    }
    for (file, assignment, reason) in [
        ("pickle-plain-5.bin", r#"/at="2030-01-01""#, "/at must keep its type and any time zone"),
        (
            "pickle-plain-5.bin",
            r#"/at="2030-01-01T00:00:00+02:00""#,
            "as in 2024-05-06T07:08:09+00:00",
        ),
        ("pickle-plain-5.bin", r#"/at="2030-02-30T00:00:00+00:00""#, "/at must keep its type"),
        ("pickle-plain-5.bin", r#"/price="cheap""#, "/price must keep its type"),
        ("pickle-plain-5.bin", r#"/id="x""#, "/id has a type that cachectl cannot write"),
        ("php-plain.bin", r#"/$class="Admin""#, "must keep its $class"),
        ("php-plain.bin", r#"/new={"$class":"Admin"}"#, "cannot be given a $class"),
        ("php-plain.bin", "/list/0=9223372036854775808", "64-bit integer"),
        ("marshal-types.bin", "/point/z=1", "Ruby struct"),
        ("marshal-types.bin", "/offer/id=1", "start with @"),
        ("cbor.bin", "/a/b=1", "nothing at"),
        ("cbor.bin", "/name=Mira", "needs its quotes"),
    ] {
        let refusal = set(read(file), assignment).unwrap_err();
        assert!(refusal.contains(reason), "{refusal}");
    }
}

#[test]
fn nested_strings_and_character_sets_are_written_back() {
    let deep = Decoding { deep: true, ..Decoding::default() };
    let task = set(read("celery-task.bin"), r#"/body/1/name="Mira""#).unwrap();
    assert!(json_of(&guessed(&task)).starts_with(r#"{"body":"W1tdLHsi"#));
    assert!(json_of(&deep.decode(&task, None).unwrap()).contains(r#""name":"Mira""#));

    let latin1 = Decoding { charset: "latin1".parse().ok(), ..Decoding::default() };
    assert_eq!(
        set_with(latin1, b"a:1:{i:0;s:1:\"\xe9\";}", r#"/0="èe""#).unwrap(),
        b"a:1:{i:0;s:2:\"\xe8e\";}"
    );
    assert!(set_with(latin1, b"caf\xe9", r#"="中""#).unwrap_err().contains("lacks"));
}

#[test]
fn each_compression_reads_what_it_writes() {
    let mut rng = Rng::with_seed(9);
    for (file, format) in [
        ("json-brotli.bin", Some(Format::Brotli)),
        ("phpredis-serialize-lzf.bin", None),
        ("php-memcached-serialize-fastlz.bin", None),
    ] {
        for length in [0, 40, 3000, 140_000] {
            let text: String = (0..length / 20)
                .map(|_| {
                    rng.char('a'..='d').to_string().repeat(if rng.u8(..50) == 0 {
                        400
                    } else {
                        rng.usize(1..24)
                    })
                })
                .collect();
            let decoding = Decoding { format, ..Decoding::default() };
            let new = set_with(decoding, read(file), &format!("=[{text:?}]")).unwrap();
            assert_eq!(
                json_of(&decode(&new, None, format).unwrap()),
                format!("[{text:?}]"),
                "{file}"
            );
        }
    }
}

#[test]
fn no_damaged_value_or_text_makes_editing_panic() {
    let mut rng = Rng::with_seed(10);
    let replacements = ["null", "1", "\"x\"", "[]", "{}", "[[1,2]]", r#"{"$data":1}"#];
    for (sample, mut bytes) in samples().filter(|(_, bytes)| bytes.len() < 1200) {
        for _ in 0..30 {
            let at = rng.usize(..bytes.len());
            let intact = std::mem::replace(&mut bytes[at], rng.u8(..));
            if let Ok(mut editable) = open(&bytes, sample.flags, Decoding::default()) {
                let mut pointers = Vec::new();
                let _ = Decoding::default().search(&bytes, sample.flags, |piece| {
                    pointers.push(piece.pointer.to_owned());
                    false
                });
                let assignment = format!(
                    "{}={}",
                    rng.choice(pointers).unwrap_or_default(),
                    rng.choice(replacements).unwrap()
                );
                if let Ok(assigned) = editable.text_with(&[assignment])
                    && let Ok(new) = stored(&mut editable, &assigned.text)
                {
                    assert!(!new.is_empty(), "{}", sample.file);
                }
            }
            bytes[at] = intact;
        }
    }
}

#[test]
fn json_keeps_the_white_space_around_it() {
    assert_eq!(set("\u{feff} [1]\r\n", "/0=2").unwrap(), "\u{feff} [2]\r\n".as_bytes());
    assert_eq!(set(r#"["[1]\n"]"#, "/0/0=2").unwrap(), br#"["[2]\n"]"#);
}

#[test]
fn the_text_of_a_known_string_class_can_be_changed() {
    let object = |class: &str, text: &str| {
        [b"\x80\x02c", class.as_bytes(), b"\n(X\x03\0\0\0", text.as_bytes(), b"t\x81."].concat()
    };
    for class in ["django.utils.safestring\nSafeString", "markupsafe\nMarkup"] {
        let old = object(class, "old");
        assert_eq!(set(&old, r#"/$args/0="new""#).unwrap(), object(class, "new"));
        for assignment in ["/$args/0=1", r#"/$args/-="x""#, r#"/$args="x""#] {
            assert!(set(&old, assignment).unwrap_err().contains("must be one string"));
        }
    }
    let other = set(object("shop\nSku", "old"), r#"/$args/0="new""#);
    assert!(other.unwrap_err().contains("$args cannot be changed"));
}

/// The pointers at which `grep` finds exactly this text.
fn pointers_of(text: &str, bytes: &[u8]) -> Vec<String> {
    let mut pointers = Vec::new();
    let note = |piece: cachectl::decode::Piece| {
        pointers.extend((piece.text == text.as_bytes()).then(|| piece.pointer.to_owned()));
        false
    };
    Decoding::default().search(bytes, None, note).unwrap();
    pointers
}

fn php_string(bytes: &[u8]) -> Vec<u8> {
    [format!("s:{}:\"", bytes.len()).as_bytes(), bytes, b"\";"].concat()
}

fn in_php_array(bytes: &[u8]) -> Vec<u8> {
    [&b"a:1:{i:0;"[..], &php_string(bytes), b"}"].concat()
}

#[test]
fn a_pointer_from_grep_is_set_inside_the_same_layers() {
    let (old, new) = ("<p>the old page</p>", "<p>a page that is new</p>");
    let encodings: [fn(&str) -> Vec<u8>; 8] = [
        |text| gzip(text.as_bytes()),
        |text| gzip(format!("{text:?}").as_bytes()),
        |text| BASE64_STANDARD.encode(text).into(),
        |text| BASE64_STANDARD.encode(gzip(text.as_bytes())).into(),
        |text| php_string(text.as_bytes()),
        |text| php_string(&gzip(text.as_bytes())),
        |text| format!("[{text:?}]").into(),
        |text| encode(format!(r#"{{"page":{text:?}}}"#).as_bytes(), Encoding::Msgpack).unwrap(),
    ];
    let deep = Decoding { deep: true, ..Decoding::default() };
    let view = |bytes: &[u8]| {
        let decoded = deep.decode(bytes, None).unwrap();
        (decoded.layer_names(), json_of(&decoded))
    };
    let replaced =
        |bytes: Vec<u8>| set(&bytes, &format!("{}={new:?}", pointers_of(old, &bytes)[0])).unwrap();
    for encoded in encodings {
        assert_eq!(view(&replaced(encoded(old))), view(&encoded(new)));
        let array = replaced(in_php_array(&encoded(old)));
        let start = memchr::memchr(b'"', &array).unwrap() + 1;
        assert_eq!(view(&array[start..array.len() - 3]), view(&encoded(new)));
    }
    assert_eq!(set(r#""old""#, r#"="new""#).unwrap(), br#""new""#);
}

#[test]
fn nothing_is_encoded_twice_and_a_scalar_can_replace_json_in_a_string() {
    let [old, new] = ["the old secret", "a new secret"].map(|text| BASE64_STANDARD.encode(text));
    assert_eq!(set(&old, &format!("={new:?}")).unwrap(), new.as_bytes());
    let in_json = |json: &str| format!(r#"{{"a":{json}}}"#).into_bytes();
    for (old, new) in [
        (&*format!("{old:?}"), &*format!("{new:?}")),
        (&*format!("{old:?}"), "null"),
        (r#""a:1:{i:0;i:1;}""#, r#""a:1:{i:0;i:2;}""#),
        (r#""[1]""#, r#""[2]""#),
        (r#""[1]""#, r#""text""#),
    ] {
        assert_eq!(set(in_json(old), &format!("/a={new}")).unwrap(), in_json(new));
    }
    let beside = set(in_json(&format!("{old:?}")), r#"/b="text""#).unwrap();
    assert!(beside.ends_with(br#","b":"text"}"#));
    let zipped = gzip(b"new");
    let assignment = format!(r#"/0={{"base64":"{}"}}"#, BASE64_STANDARD.encode(&zipped));
    assert_eq!(set(in_php_array(&gzip(b"old")), &assignment).unwrap(), in_php_array(&zipped));
}

#[test]
fn a_nested_string_that_cannot_be_written_is_kept_but_not_changed() {
    let java = b"\xac\xed\0\x05t\0\x10a string in Java";
    let refusal = set(in_php_array(java), r#"/0="new""#).unwrap_err();
    assert!(refusal.contains("/0 is stored as Java serialization"), "{refusal}");
    assert!(memchr::memmem::find(&set(in_php_array(java), "/-=null").unwrap(), java).is_some());
    assert!(open(&php_string(java), None, Decoding::default()).is_err());
}
