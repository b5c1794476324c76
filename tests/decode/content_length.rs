//! The `Content-Length` of an edited HTTP response.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::editing::set;

fn set_text(stored: &str, assignment: &str) -> String {
    String::from_utf8(set(stored, assignment).unwrap()).unwrap()
}

#[test]
fn a_content_length_follows_its_body() {
    // The body is `abc`, or that in base64, and N is its length.
    for (shape, assignment) in [
        (r#"{"headers":{"content-length":N},"body":"abc"}"#, r#"/body="abcdé""#),
        (r#"{"Content-Length":"N","body":"abc"}"#, r#"/body="abcdé""#),
        (r#"[200,{"Content-length":["N"]},["abc"]]"#, r#"/2/0="abcdé""#),
        (r#"{"headers":["Age: 3","Content-Length: N"],"content":["abc"]}"#, r#"/content/-="dé""#),
        (r#"{"Header":{"Content-Length":["N"]},"Body":"YWJj"}"#, r#"/Body="YWJjZMOp""#),
        (
            "x-goog-stored-content-length: 3\r\ncontent-length: N\r\n\r\nabc",
            r#"="x-goog-stored-content-length: 3\r\ncontent-length: 3\r\n\r\nabcdé""#,
        ),
    ] {
        let body = if assignment.contains("/-") { r#"abc","dé"# } else { "abcdé" };
        let expected = shape.replace('N', "6").replace("abc", body).replace("YWJj", "YWJjZMOp");
        assert_eq!(set_text(&shape.replace('N', "3"), assignment), expected);
    }
}

#[test]
fn a_response_in_the_body_of_another_corrects_both() {
    let around = |body: &str| json!({"headers": {"Content-Length": body.len()}, "body": body});
    let twice = |body| around(&around(body).to_string()).to_string();
    assert_eq!(set_text(&twice("abc"), r#"/body/body="ten or more""#), twice("ten or more"));
}

#[test]
fn an_empty_body_is_not_taken_for_base64() {
    assert_eq!(
        set_text(r#"{"headers":{"Content-Length":"0"},"body":""}"#, r#"/body="pong""#),
        r#"{"headers":{"Content-Length":"4"},"body":"pong"}"#
    );
}

#[test]
fn a_content_length_of_something_else_is_left_alone() {
    for (json, pointer) in [
        (r#"{"headers":{"Content-Length":9},"body":"abc"}"#, "/body"),
        (r#"{"headers":{"Content-Length":3},"body":"xyz","status":"abc"}"#, "/status"),
        (r#"{"headers":{"Content-Length":3},"body":"xyz","data":"abc"}"#, "/data"),
        (r#"{"headers":{"Content-Length":3},"value":"xyz","statusText":"abc"}"#, "/statusText"),
        (r#"{"headers":{"Content-Length":3},"tags":["abc"]}"#, "/tags/0"),
        (r#"{"headers":{"Content-Length":3,"ETag":"abc"},"body":"xyz"}"#, "/headers/ETag"),
        (r#"{"note":"abc","uploads":[{"content_length":3}]}"#, "/note"),
        (r#"{"content":"abc","content_length":3}"#, "/content"),
        (r#"{"requestHeaders":{"Content-Length":3},"body":"abc"}"#, "/body"),
        (r#"[[["Age","abc"],["Content-Length","6"]],"uvwxyz"]"#, "/0/0/1"),
        (r#"{"body":"abc","old":{"headers":{"Content-Length":3},"body":"xyz"}}"#, "/body"),
    ] {
        let new = set_text(json, &format!(r#"{pointer}="longer""#));
        assert_eq!(new, json.replace("abc", "longer"));
    }
}

/// A value with a response in it. Every other string has the length `decoy`, and every other
/// number is that length.
fn page(seed: u64, decoy: usize, body: &str) -> Value {
    let mut rng = Rng::with_seed(seed);
    let (number, text) = (decoy.to_string(), "x".repeat(decoy));
    let mut pairs = ["Age", "X-Content-Length", "x-amzn-remapped-content-length", "Retry-After"]
        .map(|name| (name, number.clone()))
        .to_vec();
    pairs.push(("Access-Control-Expose-Headers", "Content-Length".into()));
    pairs.push((["Content-Length", "content-length"][rng.usize(..2)], body.len().to_string()));
    rng.shuffle(&mut pairs);
    let (pairs, line) = (pairs.iter(), |(name, value): &(&str, String)| format!("{name}: {value}"));
    let headers: Value = match rng.u8(..8) {
        0 => pairs.cloned().collect(),
        1 => pairs.map(|(name, value)| (*name, json!([value]))).collect(),
        2 => pairs.map(|(name, value)| json!([name, value])).collect(),
        3 => pairs.flat_map(|(name, value)| [json!(name), json!(value)]).collect(),
        4 => pairs.map(|(name, value)| json!({"name": name, "value": value})).collect(),
        5 => pairs.map(line).collect(),
        6 => pairs.map(line).collect::<Vec<_>>().join("\r\n").into(),
        _ => {
            let store: Value = pairs.map(|(name, value)| (*name, json!([name, value]))).collect();
            json!({"_store": store})
        }
    };
    let other = json!({"headers": {"Content-Length": number}, "body": text});
    json!({
        "note": text,
        "uploads": [{"name": text, "content_length": decoy}],
        "page": {
            "headers": headers, "body": body, "statusText": text, "data": text, "tags": [text],
            "size": decoy, "requestHeaders": {"Content-Length": number}, "previous": other,
        },
    })
}

#[test]
fn an_edit_changes_only_its_own_place_and_a_real_content_length() {
    let mut rng = Rng::with_seed(11);
    let places = "/page/body /note /uploads/0/name /page/statusText /page/data /page/tags/0";
    for seed in 0..1000 {
        let (length, new) = (rng.usize(..13), ["y", "é"][rng.usize(..2)].repeat(rng.usize(..13)));
        let old = page(seed, length, &"x".repeat(length));
        for pointer in places.split(' ') {
            let mut expected =
                if pointer == "/page/body" { page(seed, length, &new) } else { old.clone() };
            *expected.pointer_mut(pointer).unwrap() = json!(new);
            let stored = set_text(&old.to_string(), &format!("{pointer}={new:?}"));
            assert_eq!(stored, expected.to_string(), "{pointer} of {old}");
        }
    }
}
