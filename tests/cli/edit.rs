//! `edit`, and the check that `set --encode` makes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use crate::support::{Cluster, Outcome, Server, both};

fn store(server: &Server, line: &str, sample: &str) {
    let bytes = fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/values").join(sample));
    server.cachectl().line(line).stdin(bytes.unwrap()).run().ok();
}

/// Runs `line` with a shell script as the editor. In it, `$1` is the file and `client` is cachectl.
fn edit(server: &Server, line: &str, script: &str) -> Outcome {
    let client =
        format!("client() {{ '{}' {} \"$@\"; }}", env!("CARGO_BIN_EXE_cachectl"), server.url());
    fs::write(server.path("editor"), format!("{client}\n{script}\n")).unwrap();
    fs::create_dir_all(server.path("tmp")).unwrap();
    let editor = format!("sh '{}'", server.path("editor").display());
    server.cachectl().env("VISUAL", editor).env("TMPDIR", server.path("tmp")).line(line).run()
}

fn kept_text(server: &Server, outcome: &Outcome) -> String {
    let folder = fs::read_dir(server.path("tmp")).unwrap().next().unwrap().unwrap().path();
    let file = folder.join("value.json");
    assert!(outcome.stderr.contains(file.to_str().unwrap()), "{outcome:?}");
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&folder), mode(&file)), (0o700, 0o600));
    let text = fs::read_to_string(file).unwrap();
    fs::remove_dir_all(folder).unwrap();
    text
}

fn has_ttl(server: &Server, key: &str) -> bool {
    (3500..=3600).contains(&server.run(&format!("ttl {key}")).ok().trim().parse::<i64>().unwrap())
}

#[test]
fn a_value_keeps_its_serialization_flags_and_ttl() {
    for server in both() {
        let flags = if server.is_redis() { "" } else { "--flags 3" };
        store(&server, &format!("set k --file - --ttl 1h {flags}"), "dalli-marshal-zlib.bin");
        let result = edit(&server, "edit k --json", "sed -i s/Winter/Summer/ \"$1\"").json();
        let lines = json!([
            {"change": "removed", "line": 2, "text": "\"title\": \"Winter sale\","},
            {"change": "added", "line": 2, "text": "\"title\": \"Summer sale\","},
        ]);
        assert_eq!(
            result,
            json!({"changed": true, "format": "zlib → Ruby Marshal", "lines": lines})
        );
        assert_eq!(fs::read_dir(server.path("tmp")).unwrap().count(), 0);

        server.run("edit k --set /items/0/price=1 --set /new=true").ok();
        let value = server.run("get k --decode").json();
        assert_eq!(
            [&value["title"], &value["items"][0]["price"], &value["new"]],
            [&json!("Summer sale"), &json!(1), &json!(true)]
        );
        assert!(server.run("get k").stdout.starts_with(b"x\x9c") && has_ttl(&server, "k"));
        assert!(server.is_redis() || server.run("inspect k --json").json()["flags"] == 3);
    }
}

#[test]
fn text_is_edited_as_it_is_and_an_untouched_value_is_not_written() {
    for server in both() {
        server.script("set k hello\nset j '{\"a\": 1}'\n").ok();
        edit(&server, "edit k", "echo ' world' >> \"$1\"").ok();
        assert_eq!(server.run("get k").ok(), "hello world");
        server.run("edit k --set =42").ok();
        assert_eq!(server.run("get k").ok(), "42");
        assert_eq!(edit(&server, "edit j --json", "true").json()["changed"], false);
        assert_eq!(server.run("get j").ok(), "{\"a\": 1}");
        server.run("edit absent --set /a=1").fails(1, "no such key, so nothing was stored");
    }
}

#[test]
fn a_key_that_changed_meanwhile_is_left_alone_and_the_text_is_kept() {
    for server in both() {
        for (change, left) in [("set k [2]", "[2]"), ("delete k", "")] {
            server.run("set k [1]").ok();
            let outcome = edit(
                &server,
                "edit k",
                &format!("set -f; client {change} >/dev/null; echo [3] > \"$1\""),
            );
            outcome.fails(1, "changed meanwhile");
            assert_eq!(
                (kept_text(&server, &outcome), server.run("get k").text()),
                ("[3]\n".into(), left.into())
            );
        }
        server.run("set k [1]").ok();
        edit(&server, "edit k", "client expire k 1h; echo [3] > \"$1\"").ok();
        assert!(has_ttl(&server, "k"));
    }
}

#[test]
fn bad_text_or_a_failed_editor_stores_nothing() {
    let server = Server::redis();
    server.run("set k [1]").ok();
    for (script, code, cause) in
        [("echo [2 > \"$1\"", 2, "not JSON"), ("echo [2 > \"$1\"; exit 1", 3, "editor failed")]
    {
        let outcome = edit(&server, "edit k", script);
        outcome.fails(code, cause);
        assert_eq!(
            (kept_text(&server, &outcome), server.run("get k").ok()),
            ("[2\n".into(), "[1]".into())
        );
    }
    server.run("edit k").fails(2, "EDITOR");
}

#[test]
fn refusals_and_guards_come_before_the_editor() {
    let opened = |server: &Server, line| {
        edit(server, line, &format!("touch '{}'", server.path("opened").display()))
    };
    for server in both() {
        store(&server, "set java --file -", "java-object.bin");
        server.run("set a:k [1]").ok();
        opened(&server, "edit java").fails(2, "cannot write Java serialization");
        opened(&server, "--read-only edit a:k").fails(2, "read-only");
        opened(&server, "edit a:k field").fails(2, "no fields");
        assert!(!server.path("opened").exists());
        server.run("--prefix a: edit k --set /0=2").ok();
        assert_eq!(server.run("get a:k").ok(), "[2]");
    }
    let server = Server::memcached_with(&["-C"]);
    server.run("set k [1]").ok();
    opened(&server, "edit k").fails(2, "compare-and-swap");
}

#[test]
fn small_collections_are_edited_whole() {
    let server = Server::redis();
    server
        .script("hset h a 1 p 'a:1:{i:0;i:1;}'\nrpush l a b\nsadd s a b\nzadd z 1 a inf b\n")
        .ok();
    for (key, text, read, expected) in [
        (
            "h",
            r#"{"b":2,"p":[1,2]}"#,
            "hmget h a b p",
            json!({"a": null, "b": "2", "p": "a:2:{i:0;i:1;i:1;i:2;}"}),
        ),
        ("l", r#"["c",{"x":1},"a"]"#, "lrange l 0 -1", json!(["c", "{\"x\":1}", "a"])),
        ("s", r#"["c"]"#, "smembers s", json!(["c"])),
        ("z", r#"{"b":"inf","c":0.1}"#, "zrangebyscore z 0.1 inf", json!(["c", "b"])),
    ] {
        server.run(&format!("expire {key} 1h")).ok();
        edit(&server, &format!("edit {key}"), &format!("echo '{text}' > \"$1\"")).ok();
        let read = server.run(&format!("{read} --json"));
        assert_eq!(serde_json::from_slice::<serde_json::Value>(&read.stdout).unwrap(), expected);
        assert!(has_ttl(&server, key), "{key}");
    }
    server.run("edit l --set =[]").fails(2, "`delete` removes the key");
    edit(&server, "edit s", "client sadd s d; echo '[\"e\"]' > \"$1\"").exits(1);
    let members: Vec<_> = (0..1001).map(|number| number.to_string()).collect();
    server.script(format!("rpush big {}\nxadd x * a 1\n", members.join(" "))).ok();
    server.run("edit big --set /0=1").fails(2, "1,000 members");
    server.run("edit x --set /0=1").fails(2, "cannot be edited");
    server.run("edit big 1000 --set =7").ok();
    assert_eq!(server.run("lindex big -1").ok(), "7");
}

#[test]
fn a_field_is_no_conflict_with_others_and_keeps_its_ttl() {
    let server = Server::redis();
    store(&server, "hset h task --file -", "celery-task.bin");
    let has_field_ttls = server.has_command("hexpire");
    if has_field_ttls {
        server.run("call hexpire h 3600 FIELDS 1 task").ok();
    }
    edit(&server, "edit h task", "client hset h other 1; sed -i s/send_mail/send_post/ \"$1\"")
        .ok();
    server.run("edit h task --set /body/1/id=5").ok();
    let task = server.run("hget h task --deep").json();
    assert_eq!(
        (&task["headers"]["task"], &task["body"][1]["id"]),
        (&json!("send_post"), &json!(5))
    );
    assert!(!has_field_ttls || server.raw("HTTL h FIELDS 1 task\r\n").contains(":3"));
}

#[test]
fn a_user_without_multi_changes_nothing() {
    let server = Server::redis();
    server.script("set k [1]\nacl setuser default -multi\n").ok();
    server.run("edit k --set /0=2").exits(3);
    assert_eq!(server.run("get k").ok(), "[1]");
}

#[test]
fn keys_of_a_cluster_are_edited_where_they_are() {
    let cluster = Cluster::start();
    for key in ["a", "b", "c"] {
        cluster.seed().script(format!("hset {key} f [1]\nedit {key} --set /f/0=2\n")).ok();
        assert_eq!(cluster.seed().run(&format!("hget {key} f")).ok(), "[2]");
    }
}

#[test]
fn encode_does_not_replace_another_serialization_unasked() {
    for server in both() {
        store(&server, "set k --file -", "redis-pickle.bin");
        server.run("set k [1] --encode json").fails(2, "holds Python pickle");
        server
            .script("set n [1] --encode php\nset n [2] --encode php\nset n [3] --encode json\n")
            .exits(2);
        assert_eq!(server.run("get n").ok(), "a:1:{i:0;i:2;}");
        server.script("set k 1 --encode msgpack --force\nset k 2 --encode msgpack\nset t text\nset t [1] --encode php\n").ok();
    }
}

#[test]
fn serialized_names_are_shown_decoded() {
    let server = Server::redis();
    server.script(r#"hset h "\xac\xed\x00\x05t\x00\x04user" 1"#).ok();
    assert_eq!(server.run("hgetall h --decode").json(), json!({"user": 1}));
    assert!(server.run("hgetall h --format table").ok().contains("user (Java)"));
    assert!(server.run("hkeys h --json").ok().contains("base64"));
}

#[test]
fn on_a_terminal_the_editor_has_the_keyboard_and_ctrl_c() {
    let server = Server::redis();
    server.run("set k [1]").ok();
    fs::write(
        server.path("editor"),
        "trap 'echo caught' INT; echo ready; until read -r line; do :; done; echo $line > \"$1\"",
    )
    .unwrap();
    let editor = format!("sh '{}'", server.path("editor").display());
    let mut terminal = server.cachectl().env("EDITOR", editor).line("edit k").on_terminal(80, 24);
    terminal.wait_for("ready");
    terminal.send("\x03");
    terminal.wait_for("caught");
    terminal.send("[2]\n");
    assert!(terminal.wait_for("Stored (JSON).").contains("- 1\n+ 2\n"));
    assert_eq!((terminal.finish(), server.run("get k").ok()), (0, "[2]".into()));
}

#[test]
fn a_key_that_set_adds_is_reported_in_every_format() {
    let server = Server::redis();
    for format in ["", "--json", "--csv"] {
        server.run(r#"set k {"price":1,"tags":[]}"#).ok();
        let typo = server.run(&format!("edit k --set /pirce=2 {format}"));
        let warning = r#"/pirce did not exist, and was added; did you mean "price"?"#;
        assert!(typo.ok().contains("pirce") && typo.stderr.contains(warning), "{typo:?}");
    }
    assert_eq!(server.run("edit k --set /price=2 --set /tags/-=3").stderr, "");
}

#[test]
fn an_index_may_count_from_the_end_and_a_refusal_names_the_way_out() {
    let server = Server::redis();
    server.script("rpush l [1] [2] [3]\nset shared 'a:2:{i:0;i:1;i:1;R:2;}'").ok();
    server.run("edit l -2 --set /0=7").ok();
    server.run("edit l 3 --set /0=7").fails(1, "no such key, field or index");
    assert_eq!(server.run("lrange l 0 -1").ok(), "[1]\n[7]\n[3]\n");
    server.run("edit shared --set /0=2").fails(2, "`delete` makes it store a fresh value");
}

#[test]
fn a_cached_response_gets_the_length_of_its_new_body() {
    let server = Server::redis();
    store(&server, "set k --file -", "flask-response.bin");
    let diff = server.run(r#"edit k --set '/response/0/email="zed.longer@example.org"'"#).ok();
    assert!(diff.contains("\t\"28\"\n") && diff.contains("\t\"35\"\n"), "{diff}");
    let value = server.run("get k --decode").json();
    assert_eq!(value["headers"]["_list"][1], json!(["Content-Length", "35"]));
    assert_eq!(value["response"], json!(["{\"email\":\"zed.longer@example.org\"}\n"]));

    server.script(r#"hset h headers '{"Content-Length":"3"}' body abc"#).ok();
    server.script(r#"edit h --set '/body="longer"'"#).ok();
    assert_eq!(server.run("hget h headers").ok(), r#"{"Content-Length":"6"}"#);
}

#[test]
fn a_gzipped_page_is_edited_where_grep_finds_it() {
    for server in both() {
        store(&server, "set k --file -", "django-gzip-page.bin");
        assert_eq!(server.run("grep zed@ --json").json()[0]["at"], "/_container/0");
        edit(&server, "edit k", "sed -i s/zed@/zoe@/ \"$1\"").ok();
        assert!(server.run("grep zoe@").ok().contains("/_container/0"));

        server.run(r#"edit k --set '/_container/0="<p>new</p>"'"#).ok();
        assert_eq!(server.run("get k --deep").json()["_container"][0], "<p>new</p>");
        let page = server.run("get k --decode").json();
        let body = BASE64_STANDARD.decode(page["_container"][0]["base64"].as_str().unwrap());
        let (body, header) = (body.unwrap(), &page["headers"]["_store"]["content-length"][1]);
        assert!(
            body.starts_with(b"\x1f\x8b") && *header == json!(body.len().to_string()),
            "{page}"
        );
    }
}

#[test]
fn a_field_that_cannot_be_written_is_not_replaced_by_text() {
    let server = Server::redis();
    store(&server, "hset h java --file -", "java-object.bin");
    server.run("hset h count 1").ok();
    server.run("edit h --set /count=2").ok();
    server.run("edit h --set /java=2").fails(2, "/java is stored as Java serialization");
}

#[test]
fn a_body_in_a_field_of_its_own_corrects_the_header_in_another() {
    let server = Server::redis();
    for (field, headers, body) in [
        ("headers", r#"{"Content-Length":"N"}"#, "abc"),
        ("headers", r#"a:1:{s:14:"content-length";a:1:{i:0;i:N;}}"#, r#"s:3:"abc";"#),
        ("Content-Length", "N", "abc"),
    ] {
        let old = headers.replace('N', "3");
        server.script(format!("delete h\nhset h {field} '{old}' body '{body}' tag abc"));
        server.run(r#"edit h tag --set '="other"'"#).ok();
        assert_eq!(server.run(&format!("hget h {field}")).ok(), old);
        assert!(server.run(r#"edit h body --set '="longer"'"#).ok().contains('6'));
        assert_eq!(server.run(&format!("hget h {field}")).ok(), headers.replace('N', "6"));
        assert_eq!(server.run("hget h body --decode").json(), "longer");
    }
    edit(&server, "edit h body", "client hset h body theirs; echo mine > \"$1\"").exits(1);
    assert_eq!(server.run("hmget h body Content-Length").ok(), "body\ttheirs\nContent-Length\t6\n");
}

#[test]
fn a_pipe_gets_each_changed_line_escaped_once() {
    let server = Server::redis();
    server.script(r#"set k '{"a":"<p>\n"}'"#).ok();
    assert_eq!(
        server.run(r#"edit k --set '/a="\t"'"#).ok(),
        "line\tremoved\t2\t\"a\": \"<p>\\n\"\nline\tadded\t2\t\"a\": \"\\t\"\n"
    );
}
