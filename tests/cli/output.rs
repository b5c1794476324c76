//! The four formats, in a pipe and on a terminal.

use serde_json::json;

use crate::support::Server;

fn awkward() -> Server {
    let server = Server::redis();
    let script = r#"set text "a,\"b\"\nc"
set binary "\xff\x00"
set formula =1+1
set negative -5
set hostile "\x1b]0;title\x07\xc2\x9b2J"
hset map "\xff" 1 "\x1b[2J" "\x1b[2J"
zadd scores 1.5 a inf b"#;
    server.script(script).ok();
    server
}

#[test]
fn plain_cells_can_be_typed_back() {
    let server = awkward();
    assert_eq!(
        server.run("get text binary formula").ok(),
        "text\t\"a,\\\"b\\\"\\nc\"\nbinary\t\"\\xff\\x00\"\nformula\t=1+1\n"
    );
    assert_eq!(server.run("-0 mget text").ok(), "text\0a,\"b\"\nc\0");
    assert_eq!(server.run("get binary").stdout, b"\xff\0");
}

#[test]
fn json_is_always_valid() {
    let server = awkward();
    assert_eq!(
        server.run("--json get text binary").json(),
        json!({"text": "a,\"b\"\nc", "binary": {"base64": "/wA="}})
    );
    assert_eq!(server.run("--json hgetall map").json()[0], json!([{"base64": "/w=="}, "1"]));
    assert_eq!(
        server.run("zrange scores 0 -1 withscores --json").json(),
        json!([{"member": "a", "score": 1.5}, {"member": "b", "score": "inf"}])
    );
    assert_eq!(server.run("get none --json").exits(1), "null\n");
    assert_eq!(server.run("set k v --json").ok(), "\"OK\"\n");
}

#[test]
fn csv_is_safe_in_a_spreadsheet() {
    let expected = "key,value\r\ntext,\"a,\"\"b\"\"\nc\"\r\nformula,'=1+1\r\nnegative,-5\r\nbinary,\"\"\"\\xff\\x00\"\"\"\r\n";
    assert_eq!(awkward().run("--csv get text formula negative binary").ok(), expected);
}

#[test]
fn nothing_from_a_server_acts_on_the_terminal() {
    let server = awkward();
    for format in ["table", "plain", "json", "csv"] {
        for line in [
            "get hostile",
            "hgetall map",
            "-0 hgetall map",
            "call hgetall map",
            "eval \"return {err='\\x1b[2J'}\" 0",
            "eval \"return {ok='\\x1b[2J'}\" 0",
        ] {
            let mut terminal = server
                .cachectl()
                .line(&format!("--color never --format {format} {line}"))
                .on_terminal(80, 24);
            terminal.wait_until(|screen| screen.contains('J'));
            terminal.finish();
            let shown = String::from_utf8(terminal.bytes()).unwrap();
            assert!(
                !shown.contains(
                    |character: char| character.is_control() && !"\r\n\t".contains(character)
                ),
                "{format} {line}: {shown:?}"
            );
        }
    }
}

#[test]
fn a_table_fits_the_terminal_and_says_what_it_cut() {
    let server = Server::redis();
    server.script(format!("rpush l {} {}\n", "日本語".repeat(200), "item ".repeat(999))).ok();
    let terminal = server.cachectl().line("lrange l 0 -1").on_terminal(60, 600);
    let screen = terminal.wait_for("--raw");
    assert!(screen.contains("500 more rows") && screen.contains("long cells cut"), "{screen}");
    let mut boxed = screen.lines().filter(|line| line.starts_with('│'));
    assert!(
        boxed.all(|line| line.ends_with('│') && unicode_width::UnicodeWidthStr::width(line) <= 60),
        "{screen}"
    );
    assert_eq!(server.run("lrange l 0 -1 --format table").ok().matches("item").count(), 999);
}

#[test]
fn a_terminal_gets_friendly_figures_and_real_indexes() {
    let server = Server::redis();
    server.script("set k v --ttl 2h5m59s\nrpush l a b c\n").ok();
    server.cachectl().line("ttl k").on_terminal(80, 10).wait_for("2h 5m");
    server.cachectl().line("get none").on_terminal(80, 10).wait_for("(nil)");
    server.cachectl().line("lrange l -1 -1").on_terminal(80, 10).wait_for("2 │ c");
}

#[test]
fn colour_follows_the_option_and_the_environment() {
    let server = Server::redis();
    let is_coloured = |program: crate::support::Cachectl| {
        let terminal = program.line("set k v").on_terminal(80, 10);
        terminal.wait_for("OK");
        terminal.bytes().contains(&0x1b)
    };
    assert!(is_coloured(server.cachectl()));
    assert!(!is_coloured(server.cachectl().env("NO_COLOR", "1")));
    assert!(!is_coloured(server.cachectl().line("--color never")));
    assert!(!server.run("--format table set k v").ok().contains('\x1b'));
    assert!(server.run("--format table --color always set k v").ok().contains('\x1b'));
}

#[test]
fn a_trace_shows_the_protocol_and_masks_secrets() {
    let server = Server::redis_with(&["--requirepass", "hunter2"]);
    let traced = server
        .cachectl()
        .line("-a hunter2 --trace")
        .stdin("get k\nacl setuser u on >hunter2 bad\nauht hunter2\n")
        .run();
    assert!(
        traced.stderr.contains("> GET\\r\\n")
            && traced.stderr.contains("< $-1\\r\\n")
            && !traced.stderr.contains("hunter2"),
        "{traced:?}"
    );
    let mistyped =
        server.script("auth --hunter2\n").stderr + &server.run("-a hunter2 authhunter2").stderr;
    assert!(mistyped.contains("WRONGPASS") && !mistyped.contains("hunter2"), "{mistyped}");
    let revealing = server
        .cachectl()
        .line("-a hunter2 --trace")
        .stdin("config get requirepass\nmulti\nconfig get requirepass\nping\nexec\n")
        .run();
    assert!(!revealing.stderr.contains("hunter2"), "{revealing:?}");
}

#[test]
fn a_narrow_table_drops_minor_columns_and_keeps_addresses_whole() {
    let server = Server::redis();
    let client = std::net::TcpStream::connect(server.address()).unwrap();
    let address = client.local_addr().unwrap().to_string();
    for (width, kept) in [(80, &["addr", "idle", "cmd", "omem"][..]), (30, &["addr"])] {
        let terminal = server.cachectl().line("client list").on_terminal(width, 24);
        let screen = terminal.wait_for("more columns");
        let titles: Vec<_> = screen.lines().nth(1).unwrap().split('│').map(str::trim).collect();
        assert!(
            kept.iter().all(|title| titles.contains(title)) && !titles.contains(&"fd"),
            "{screen}"
        );
        assert!(screen.contains(&address), "{screen}");
        assert!(screen.lines().next().unwrap().ends_with('╮'), "{screen}");
    }
}

#[test]
fn a_narrow_table_wraps_text_and_never_a_time() {
    let server = Server::redis_with(&["--slowlog-log-slower-than", "0"]);
    server.run(&format!("echo {}", "long".repeat(20))).ok();
    let screen = server.cachectl().line("slowlog get").on_terminal(60, 60).wait_for("╯");
    let time = regex::Regex::new(r"│ \d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ │").unwrap();
    assert!(time.is_match(&screen) && screen.contains("longlong"), "{screen}");
}
