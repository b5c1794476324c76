//! The headline, the tree, the hex dump and the table cell.

use cachectl::decode::write_hex_dump;

use crate::{assert_shows_safely, guessed, gzip, json_of, tree_of};

const OBJECT: &[u8] = b"O:4:\"User\":4:{s:2:\"id\";i:7;s:4:\"tags\";a:1:{i:0;s:1:\"\xff\";}s:4:\"none\";a:0:{}s:2:\"me\";r:1;}";

#[test]
fn the_headline_names_layers_and_sizes() {
    let packed = gzip(format!("[{}0]", "0,".repeat(3000)).as_bytes());
    assert_eq!(guessed(&packed).headline(), format!("gzip → JSON, {} B → 6.0 kB", packed.len()));
    assert_eq!(guessed(b"\xff\0").headline(), "binary data, 2 B");
}

#[test]
fn the_tree_is_indented() {
    let expected = r#"User {
  "id": 7,
  "tags": [
    <1 B: ff>
  ],
  "none": [],
  "me": same as #
}
"#;
    assert_eq!(tree_of(&guessed(OBJECT), 8), (expected.to_owned(), false));
    for max_lines in 0..8 {
        let start = expected.split_inclusive('\n').take(max_lines).collect();
        assert_eq!(tree_of(&guessed(OBJECT), max_lines), (start, true));
    }
}

#[test]
fn a_cell_is_one_line_of_bounded_length() {
    let whole = r#"User {"id": 7, "tags": [<1 B: ff>], "none": [], "me": same as #}"#;
    assert_eq!(guessed(OBJECT).one_line(whole.len()), whole);
    assert_eq!(guessed(OBJECT).one_line(10), "User {\"id…");
    assert_eq!(guessed(OBJECT).one_line(0), "");
    assert_eq!(guessed("één\ntwee").one_line(20), "één\\ntwee");
    assert_eq!(guessed("één twee").one_line(3), "éé…");
}

#[test]
fn unpacked_text_keeps_its_lines_and_unpacked_bytes_are_a_hex_dump() {
    let text = guessed(gzip(b"one \"1\"\r\ntwo\n"));
    assert!(!text.is_plain_text());
    assert_eq!(tree_of(&text, 9).0, "one \"1\"\ntwo\n");
    let bytes = guessed(gzip(b"\xff\0"));
    assert!(!bytes.is_opaque());
    assert!(tree_of(&bytes, 9).0.starts_with("00000000  ff 00 "));
    assert_eq!(json_of(&bytes), r#"{"base64":"/wA="}"#);
}

#[test]
fn a_long_string_is_cut_in_the_tree_but_not_in_json() {
    let json = format!("[\"{}\"]", "é".repeat(5000));
    assert!(tree_of(&guessed(&json), 9).0.ends_with("é\"… (cut, 10.0 kB in all)\n]\n"));
    assert_eq!(json_of(&guessed(&json)), json);
}

#[test]
fn nothing_in_a_value_acts_on_the_terminal() {
    let hostile = "\x1b[2J\u{9b}\u{202e}\x7f\r";
    let quoted = format!("{}:\"{hostile}\"", hostile.len());
    let object = format!("O:{quoted}:2:{{s:{quoted};a:1:{{i:0;s:{quoted};}}i:0;r:2;}}");
    for value in [object.as_bytes(), hostile.as_bytes(), &gzip(hostile.as_bytes())] {
        assert_shows_safely(&guessed(value));
        assert!(tree_of(&guessed(value), 9).0.contains(r"\u001b[2J\u009b\u202e\u007f\r"));
    }
}

#[test]
fn the_hex_dump_has_offsets_and_ascii() {
    let lines = [
        "00000000  30 31 32 33 34 35 36 37  38 39 61 62 63 64 65 66  |0123456789abcdef|\n",
        "00000010  1b ff                                             |..|\n",
    ];
    for max_lines in 0..=2 {
        let mut out = Vec::new();
        let is_cut = write_hex_dump(b"0123456789abcdef\x1b\xff", &mut out, max_lines).unwrap();
        assert_eq!(
            (String::from_utf8(out).unwrap(), is_cut),
            (lines[..max_lines].concat(), max_lines < 2)
        );
    }
}
