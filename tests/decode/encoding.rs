//! JSON into the formats that applications read.

use cachectl::decode::{Encoding, encode};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::forced;

fn refusal(json: impl AsRef<[u8]>, encoding: Encoding) -> String {
    encode(json.as_ref(), encoding).unwrap_err().to_string()
}

#[test]
fn the_bytes_are_those_of_the_real_serializers() {
    let json = "\u{feff}{\"z\":[1,-2.5,null],\"a\":\"é\",\"t\":true}\r\n".as_bytes();
    let php = r#"a:3:{s:1:"z";a:3:{i:0;i:1;i:1;d:-2.5;i:2;N;}s:1:"a";s:2:"é";s:1:"t";b:1;}"#;
    let msgpack = b"\x83\xa1z\x93\x01\xcb\xc0\x04\0\0\0\0\0\0\xc0\xa1a\xa2\xc3\xa9\xa1t\xc3";
    assert_eq!(encode(json, Encoding::Php).unwrap(), php.as_bytes());
    assert_eq!(encode(json, Encoding::Msgpack).unwrap(), msgpack);
    assert_eq!(encode(json, Encoding::Json).unwrap(), &json[3..json.len() - 2]);
}

#[test]
fn what_is_not_json_is_refused() {
    for encoding in [Encoding::Json, Encoding::Msgpack, Encoding::Php] {
        for json in ["", "{'a':1}", "[1,]", "{} {}", "NaN"] {
            assert!(refusal(json, encoding).contains("at line 1 column"), "{json}");
        }
        assert!(refusal(b"\xff\xfe[\0]\0", encoding).contains("not UTF-8"));
    }
    assert!("xml".parse::<Encoding>().unwrap_err().ends_with("json, msgpack, php"));
}

#[test]
fn what_would_change_is_refused() {
    for encoding in [Encoding::Msgpack, Encoding::Php] {
        for number in [
            "18446744073709551616",
            "-9223372036854775809",
            "1e400",
            "1e-400",
            "0.12345678901234567890123",
        ] {
            assert!(refusal(number, encoding).contains("put it in quotes"), "{number}");
        }
        assert!(refusal(r#"{"a":1,"a":2}"#, encoding).contains("appears twice"));
        assert!(refusal(r#""\ud83d""#, encoding).contains("surrogate"));
    }
    assert!(refusal("9223372036854775808", Encoding::Php).contains("64-bit integer"));
    for number in
        ["18446744073709551615", "0.1", "10.50", "0.10000000000000001", "5e-324", "-0.0", "0e9"]
    {
        assert!(encode(number.as_bytes(), Encoding::Msgpack).is_ok(), "{number}");
    }
}

fn random_value(rng: &mut Rng, depth: u8) -> Value {
    let text = |rng: &mut Rng| {
        (0..rng.usize(..40)).map(|_| rng.char('\0'..'\u{2100}')).collect::<String>()
    };
    match rng.u8(..if depth == 0 { 5 } else { 7 }) {
        0 => Value::Null,
        1 => json!(rng.bool()),
        2 => json!(rng.i64(..) >> rng.u8(..64)),
        3 => json!(f64::from(rng.i32(..)) / 8.0),
        4 => json!(text(rng)),
        5 => (0..rng.usize(..18)).map(|_| random_value(rng, depth - 1)).collect(),
        // PHP has one empty array for both `[]` and `{}`.
        _ => (0..rng.usize(1..18)).map(|_| (text(rng), random_value(rng, depth - 1))).collect(),
    }
}

#[test]
fn any_json_survives_encoding_and_decoding() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..300 {
        let value = random_value(&mut rng, 3);
        for name in Encoding::NAMES {
            let encoded = encode(value.to_string().as_bytes(), name.parse().unwrap()).unwrap();
            assert_eq!(serde_json::from_str::<Value>(&forced(name, encoded)).unwrap(), value);
        }
    }
}
