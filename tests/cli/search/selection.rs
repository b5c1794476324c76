//! `--match`, given several times, and `--keys-from`.

use cachectl::syntax::{quote, split};

use super::sorted;
use crate::support::{Outcome, Server, both, cachectl};

fn with_list(server: &Server, line: &str, list: impl Into<Vec<u8>>) -> Outcome {
    server.cachectl().line(line).line("--keys-from -").stdin(list).run()
}

#[test]
fn several_patterns_take_each_key_once() {
    for server in both() {
        server.script("set p:a1 v\nset p:a2 v\nset p:b1 v\nset p:c2 v\nset a1 v").ok();
        let options = "--prefix p: --match 'a*' --match '?1'";
        assert_eq!(
            sorted(&server.run(&format!("delete --dry-run {options}")).ok()),
            ["a1", "a2", "b1"]
        );
        server.run(&format!("export - {options}")).fails(0, "exported 3 keys");
        assert_eq!(server.run(&format!("delete --yes {options}")).ok(), "3\n");
        assert_eq!(sorted(&server.run("keys").ok()), ["a1", "p:c2"]);
    }
}

#[test]
fn every_key_that_keys_prints_is_read_back() {
    let server = Server::redis();
    let keys = r##"'' ' a ' '#b' '"c"' "d\r" "\xff\x00" 'e\n' "f\tg" Zoë '*' "'h'""##;
    let words = split(keys.as_bytes()).unwrap();
    let script = words.iter().map(|word| format!("set {} v\n", quote(&word.bytes)));
    server.script(script.collect::<String>()).ok();
    let list = server.run("keys").ok();
    server.run("set unlisted v").ok();
    let windows = format!("\u{feff}{}\r\n", list.replace('\n', "\r\n"));
    for list in [&*list, &windows, &list.repeat(2), list.strip_suffix('\n').unwrap()] {
        assert_eq!(with_list(&server, "expire 1h --yes", list).ok(), "11\n");
    }
    assert_eq!(server.run("keys --no-ttl").ok(), "unlisted\n");
}

#[test]
fn a_bad_list_changes_nothing() {
    let server = Server::redis();
    server.run("set a v").ok();
    for (list, cause) in [
        ("a\nb\tstring\n", "line 2: it has a tab"),
        ("a\n\"b\n", "line 2"),
        ("a\n\"b\" c\n", "text after the quoted key"),
        ("a\rb\r", "carriage return"),
        ("a\0\n\0", "NUL"),
    ] {
        with_list(&server, "delete --yes", list).fails(2, cause);
    }
    assert_eq!(with_list(&server, "delete --yes", "").exits(1), "0\n");
    with_list(&server, "delete", "a\n").fails(2, "every key listed in stdin");
    with_list(&server, "delete --yes --read-only", "a\n").fails(2, "read-only");
    with_list(&server, "import -", "a\n").fails(2, "stdin cannot hold both");
    assert_eq!(server.run("keys").ok(), "a\n");
}

#[test]
fn each_tool_takes_the_listed_keys_and_names_the_missing_ones() {
    for server in both() {
        let other = Server::redis();
        server.script("set a 1\nset b 2 --ttl 1h\nset c 3").ok();
        let (archive, url) = (server.path("all.jsonl"), other.url());
        server.cachectl().arg("export").arg(&archive).run().ok();
        let run = |server: &Server, line: &str| {
            let outcome = with_list(server, line, "a\ngone\nb\n");
            outcome.fails(1, "not found: gone");
            assert_eq!(outcome.stderr.matches("not found").count(), 1, "{outcome:?}");
            outcome
        };
        run(&server, "export -").fails(1, "exported 2 keys");
        for (server, line) in [
            (&other, format!("import {}", archive.display())),
            (&server, format!("transfer {url}")),
        ] {
            other.run("flush --yes").ok();
            run(server, &line);
            assert_eq!(sorted(&other.run("keys").ok()), ["a", "b"]);
        }
        other.run("delete b").ok();
        run(&server, &format!("diff {url}")).fails(1, "1 key equal, 0 different, 1 only here");
        let on_file = cachectl().arg(&archive).line("export - --keys-from -").stdin("c\n").run();
        on_file.fails(0, "exported 1 key");
        assert_eq!(run(&server, "delete --no-ttl --dry-run").text(), "a\n");
        assert_eq!(with_list(&server, "delete --yes --match 'b*'", "a\nb\n").ok(), "1\n");
        server.run("set b 2").ok();
        assert_eq!(run(&server, "delete --yes").text(), "2\n");
        assert_eq!(server.run("keys").ok(), "c\n");
    }
}

#[test]
fn a_list_needs_no_scan_and_reaches_every_database() {
    let server = Server::redis_with(&["--rename-command", "SCAN", ""]);
    server.script("set a 0\nset c 0\nselect 2\nset a 2\nset b 2").ok();
    with_list(&server, "export - --all-databases", "a\nb\n").fails(0, "exported 3 keys");
    assert_eq!(with_list(&server, "grep -l 0", "a\n").ok(), "a\n");
    assert_eq!(with_list(&server, "delete --yes", "a\n").ok(), "1\n");
}
