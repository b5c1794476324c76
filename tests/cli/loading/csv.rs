use serde_json::json;

use super::{get, import, keys, ttl, utf16};
use crate::support::{Server, both};

const KEY: &str = "--key user:{id}";

#[test]
fn a_row_becomes_a_hash_with_its_cells_as_typed() {
    let server = Server::redis();
    let file = "id,name,zip,note\n007,\"Lee, \"\"A\"\"\",01234,\"two\r\nlines\"\n2, é ,1.50,\n";
    assert_eq!(import(&server, "--key user:{id} --ttl 1h --json", file).json()["restored"], 2);
    assert_eq!(
        server.run("hgetall user:007 --json").json(),
        json!({"id": "007", "name": "Lee, \"A\"", "zip": "01234", "note": "two\r\nlines"})
    );
    assert_eq!(
        server.run("hgetall user:2 --json").json(),
        json!({"id": "2", "name": " é ", "zip": "1.50", "note": ""})
    );
    assert!((3500..=3600).contains(&ttl(&server, "user:2")));
    assert_eq!(import(&server, "--key user:{id} --json", file).json()["existing"], 2);
}

#[test]
fn a_value_template_makes_strings_under_the_guards() {
    let (options, file) = ("--key {{u}}:{id} --value <{email}>", "id,email\n1,a@example.com\n");
    for server in both() {
        import(&server, &format!("{options} --read-only"), file).fails(2, "read-only");
        import(&server, &format!("{options} --dry-run"), file).ok();
        assert!(keys(&server).is_empty());
        import(&server, &format!("{options} --prefix p:"), file).ok();
        assert_eq!(get(&server, "p:{u}:1"), "<a@example.com>");
    }
    import(&Server::memcached(), KEY, file).fails(2, "--value");
}

#[test]
fn csv_is_read_as_spreadsheets_save_it() {
    let server = Server::redis();
    let text = [
        "id;name\r\n1;é, x\r\n",
        "id\tname\n1\té, x",
        "\u{feff}id,name\r1,\"é, x\"\r",
        "sep=;\nUsers, all;\n\nID; Name ;\n;;\n1;é, x;\n\n",
        "\"id\", \"name\"\n1, \"é, x\"\n",
        "id\n\nid|name\n1|é, x\n",
    ];
    let files = text.map(|text| (text.into(), "")).into_iter().chain([
        (utf16("id\tname\r\n1\té, x\r\n"), ""),
        (b"id;name\n1;\xe9, x\n".into(), "--charset windows-1252"),
    ]);
    for (file, option) in files {
        import(&server, &format!("--key u:{{id}} --value {{name}} {option}"), file).ok();
        assert_eq!(keys(&server), ["u:1"]);
        assert_eq!(server.run("getdel u:1").ok(), "é, x");
    }
}

#[test]
fn bad_rows_are_reported_by_line_before_anything_is_written() {
    let server = Server::redis();
    let file = "id,name\r\n1,\"a\r\nb\"\r\n\r\n2\r\n3,c,d\r\n,e\r\n4,\"f\"g\r\n1,h\r\nid,name\r\n";
    let outcome = import(&server, KEY, file);
    for cause in [
        "line 5: the row has 1 cell,",
        "line 6: the row has 3 cells",
        "line 7: `id` is empty",
        "line 8: a quoted cell",
        "line 9: the key `user:1` is also on line 2",
        "line 10: the row repeats the header",
        "6 errors",
    ] {
        outcome.fails(3, cause);
    }
    import(&server, KEY, "id,name\n1,a\n2,\"b\n3,c\n").fails(3, "line 3: a quote");
    import(&server, KEY, b"id,name\n1,a\n2,\xe9\n").fails(3, "--charset");
    import(&server, KEY, "id,a,a\n1,2,3\n").fails(3, "two columns are named `a`");
    import(&server, KEY, "id,a\n#N/A,2\n").fails(3, "line 2: `id` is #N/A, the error of");
    import(&server, KEY, "id,a\n1 ,2\n").fails(3, "line 2: `id` has a space around it");
    import(&server, KEY, "id,\n1,2\n").fails(3, "column 2 has a value but no name");
    assert!(keys(&server).is_empty());
}

#[test]
fn a_last_row_of_totals_is_not_stored() {
    let server = Server::redis();
    for rows in ["id,n\n1,2\nTotal,2\n", "name,id\na,1\nSum:,1001\n", "n,id\n1,a\n1,TOTAL\n"] {
        import(&server, KEY, rows).fails(3, "line 3: the last row looks like totals");
    }
    assert!(keys(&server).is_empty());
    import(&server, KEY, "id,method\ntotal,avg\n1,sum\n").ok();
    assert_eq!(keys(&server).len(), 2);
}

#[test]
fn a_footer_or_an_unseen_space_is_one_error() {
    let server = Server::redis();
    for (rows, cause) in [
        ("1,a\n2\u{a0},b\n", "line 3: `id` has a space around it (U+00A0)"),
        ("\u{200b}1,a\n", "line 2: `id` has a space around it (U+200B)"),
        ("1,a\n\u{a0},b\n", "line 3: `id` is empty"),
        ("1,a\n\nExported on 2027-01-04,\n", "line 4: the row looks like a footer"),
        ("1,a\r\n,\r\nPage 1 of 1,\r\nConfidential,\r\n", "line 4: the row looks like a footer"),
        ("1,a\nTotal\n", "line 3: the row has 1 cell"),
    ] {
        let outcome = import(&server, KEY, format!("id,name\n{rows}"));
        outcome.fails(3, cause);
        outcome.fails(3, "has 1 error");
    }
    assert!(keys(&server).is_empty());
}

#[test]
fn rows_that_only_resemble_a_footer_are_stored() {
    let server = Server::redis();
    for file in [
        "id,name\n1,a\n\n2,\n",
        "id,name\r\nOslo,a\r\nNew York,\r\n",
        "id,name\r\r\nOslo,a\r\r\nNew York,\r\r\n",
        "id,name\n\nNew York,\nOslo,a\n",
        "id\nOslo\n\nNew York\n",
    ] {
        assert_eq!(import(&server, &format!("{KEY} --replace --json"), file).json()["restored"], 2);
    }
}

#[test]
fn a_formula_that_keeps_zeros_is_its_text() {
    let server = Server::redis();
    import(&server, KEY, "id,zip,sum\n=\"007\",\"=\"\"01234\"\"\",=\"a\"&\"b\"\n").ok();
    assert_eq!(
        server.run("hgetall user:007 --json").json(),
        json!({"id": "007", "zip": "01234", "sum": "=\"a\"&\"b\""})
    );
}

#[test]
fn a_repeat_is_found_among_more_keys_than_are_held_in_memory() {
    let server = Server::redis();
    let rows: String = (0..1000).chain([0]).map(|id| format!("{id}\n")).collect();
    let key = format!("--key {}{{id}}", "k".repeat(10_000));
    import(&server, &key, format!("id\n{rows}")).fails(3, "line 1002: the key");
    assert!(keys(&server).is_empty());
}

#[test]
fn the_wrong_options_for_a_file_are_explained() {
    let server = Server::redis();
    import(&server, "", "id;name\n1;a\n").fails(2, "the columns are id, name");
    import(&server, KEY, "1,a\n2,b\n").fails(2, "no column is named `id`");
    import(&server, KEY, "*1\r\n$4\r\nPING\r\n").fails(2, "wire protocol");
    import(&server, KEY, b"PK\x03\x04\x14\0").fails(2, "workbook");
    import(&server, "--key user", "id\n1\n").fails(2, "names no column");
    import(&server, "--key user:{id", "id\n1\n").fails(2, "{NAME}");
    import(&server, "--ttl 1h", "id\n1\n").fails(2, "--key");
    import(&server, "", "set a 1\n").fails(2, "`run`");
}
