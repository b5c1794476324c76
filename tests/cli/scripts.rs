//! Scripts: order, errors, files as people save them, and pipes.

use std::fs;

use crate::support::{Server, both};

#[test]
fn pipelining_does_not_change_the_output() {
    let mut random = fastrand::Rng::with_seed(11);
    let forms = [
        "set K N",
        "set K text",
        "add K N",
        "replace K N --keep-ttl",
        "append K 1",
        "get K",
        "get K k0 k1",
        "incr K N",
        "decr K N",
        "incr K --initial N",
        "delete K k2",
        "exists K k3",
        "persist K",
        "expire K 1h",
        "expire K 0",
        "nonsense K",
        "2 decr K",
    ];
    let mut line = || {
        forms[random.usize(..forms.len())]
            .replace('K', &format!("k{}", random.u8(..12)))
            .replace('N', &random.u8(..).to_string())
            + "\n"
    };
    let script: String =
        ["flush --yes\n".into()].into_iter().chain((0..3000).map(|_| line())).collect();
    for server in both() {
        let [narrow, wide] = ["1", "1000"]
            .map(|window| server.cachectl().arg("--window").arg(window).stdin(&*script).run());
        assert_eq!(narrow.exits(3), wide.exits(3));
        assert_eq!(narrow.stderr, wide.stderr);
    }
}

#[test]
fn an_error_holds_its_place_and_the_script_goes_on() {
    let script = "set k text\nincr k\nget \"open\nget none\nget k\n";
    for server in both() {
        let plain = server.script(script);
        assert_eq!(plain.exits(3), "OK\n(error)\n(error)\n\ntext\n");
        assert!(
            plain.stderr.starts_with("line 2: ") && plain.stderr.contains("\nline 3: "),
            "{plain:?}"
        );
        let json = server.cachectl().arg("--json").stdin(script).run().exits(3);
        let documents: Vec<serde_json::Value> =
            json.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert!(
            documents[1]["error"].is_string() && documents[3].is_null() && documents[4] == "text"
        );
    }
}

#[test]
fn stop_on_error_sends_nothing_after_the_failure() {
    for server in both() {
        fs::write(server.path("script"), "set k text\nget none\nincr k\nset after 1\n").unwrap();
        server.run("run script --stop-on-error").fails(3, "line 3");
        server.run("exists after").exits(1);
    }
}

#[test]
fn a_failed_change_of_session_stops_the_script() {
    let server = Server::redis();
    for (line, code) in [
        ("select 99", 3),
        ("call select 99", 3),
        ("selct 1", 2),
        ("select \"1", 2),
        ("auth wrong", 3),
        ("flush", 2),
        ("connect nowhere", 2),
    ] {
        server.script(format!("ping\n{line}\nset after 1\n")).fails(code, "line 2");
        server.run("exists after").exits(1);
    }
}

#[test]
fn connect_moves_the_script_to_another_server() {
    let [redis, memcached] = both();
    assert_eq!(
        redis
            .script(format!(
                "set k redis\nconnect {}\nset k other\nget k\nexit\nset k never\n",
                memcached.url()
            ))
            .ok(),
        "OK\nOK\nother\n"
    );
    assert_eq!(redis.run("get k").ok(), "redis");
    redis.script("close\nget k\n").fails(4, "closed");
    assert_eq!(redis.script("close\nconnect\nget k\n").ok(), "redis\n");
}

#[test]
fn files_work_as_people_save_them() {
    let server = Server::redis();
    assert_eq!(
        server.script("\u{feff}# note\r\n\r\n  SET k {\"a\":1}  \r\n\t\r\nGet\tk").ok(),
        "OK\n{\"a\":1}\n"
    );
    let utf16: Vec<u8> = "\u{feff}set k v\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    server.script(utf16).fails(2, "UTF-16");
    server.script("rpush l a\rrpush l b\r").fails(2, "carriage return");
    server.run("exists l").exits(1);
    server.run("run missing").fails(3, "missing");
    server.script("set k --file -\n").fails(2, "stdin");
}

#[test]
fn a_program_can_hold_a_conversation() {
    for server in both() {
        let mut session = server.cachectl().spawn();
        session.send("set n 40\nincr n\n");
        session.wait_for("41\n");
        session.send("incr n\nget ");
        session.wait_for("42\n");
        session.send("n\n");
        assert_eq!(session.finish().ok(), "OK\n41\n42\n42\n");
    }
}

#[test]
fn large_requests_and_large_replies_do_not_deadlock() {
    let value = "x".repeat(400_000);
    let script =
        format!("set k {value}\n{}", format!("get k\nget k\nget k\nset k {value}\n").repeat(40));
    for server in both() {
        assert_eq!(server.script(&*script).ok().len(), 3 + 40 * (3 * 400_001 + 3));
    }
}

#[test]
fn a_command_leaves_stdin_alone() {
    let server = Server::redis();
    let looped = server
        .cachectl()
        .in_shell("printf 'a\\nb\\n' | while read -r key; do cachectl set \"$key\" 1; done");
    assert_eq!(looped.ok(), "OK\nOK\n");
}

#[test]
fn a_closed_pipe_is_quiet_unless_writes_are_left() {
    let server = Server::redis();
    server.run(&format!("set k {}", "x".repeat(1000))).ok();
    fs::write(server.path("reads"), "get k\n".repeat(20_000)).unwrap();
    fs::write(server.path("mixed"), "get k\n".repeat(20_000) + "set last 1\n").unwrap();
    for line in [
        "cachectl run reads | head -c 1",
        "cachectl 20000 get k | head -c 1",
        "{ yes 'get k' || true; } | cachectl | head -c 1",
    ] {
        let quiet = server.cachectl().in_shell(line);
        assert_eq!((quiet.ok().as_str(), quiet.stderr.as_str()), ("x", ""));
    }
    for line in ["cachectl run mixed", "cachectl 1000000 incr n", "echo 1000000 incr n | cachectl"]
    {
        server.cachectl().in_shell(&format!("{line} | head -c 1")).fails(4, "not sent");
    }
}

#[test]
fn a_refused_line_discards_its_transaction() {
    let server = Server::redis();
    for line in ["set b \"open", "set b", "nodes", "set b 1 --flags 1"] {
        server.script(format!("multi\nset a 1\n{line}\nexec\n")).fails(2, "discarded");
        server.run("exists a").exits(1);
    }
    server.script("multi\nset a 1\n").fails(2, "inside a transaction");
    assert_eq!(
        server.script("multi\nselect 1\nset a 1\nexec\nclose\nconnect\nget a\n").ok(),
        "OK\nQUEUED\nQUEUED\nOK\nOK\n1\n"
    );
}

#[test]
fn every_repeats_a_command() {
    for server in both() {
        assert_eq!(server.run("every 1ms 3 incr n --initial 1").ok(), "1\n2\n3\n");
        let watching = server.cachectl().line("every 10ms get n").spawn();
        watching.wait_for("3\n3\n");
        watching.signal(rustix::process::Signal::INT);
        watching.finish().exits(130);
    }
}

#[test]
fn text_that_is_not_a_command_is_never_taken_for_data_or_run() {
    let server = Server::redis();
    server.run("set session alive").ok();
    server.script("del scratch # old session data\n").fails(2, "comment");
    server.script("*3\r\n$3\r\nset\r\n$1\r\nk\r\n$11\r\ndel session\r\n").fails(2, "wire protocol");
    assert_eq!(
        server.script("get session\nrpush l # \"#\" #\nsort l get # alpha\n").ok(),
        "alive\n3\n#\n#\n#\n"
    );
    assert_eq!(server.run("rpush l a '#' b").ok(), "6\n");
}

#[test]
fn a_closed_pipe_hides_no_failure_and_no_unsent_write() {
    let server = Server::redis();
    server.script(format!("set k {}", "x".repeat(200_000))).ok();
    let cut = |line: &str| server.cachectl().in_shell(&format!("{line} | head -c 1"));
    cut("printf 'get k\\nset k new --timeout 5\\n' | cachectl").fails(4, "not sent");
    cut("printf 'get k\\nmulti\\nlpush k a\\nexec\\n' | cachectl").fails(4, "not sent");
    cut("printf 'multi\\nget k\\nlpush k a\\nexec\\n' | cachectl").fails(3, "WRONGTYPE");
    cut("cachectl every 1ms 100000 incr n").fails(4, "not sent");
}

#[test]
fn a_transaction_that_the_new_user_is_denied_runs_nothing() {
    let server = Server::redis();
    server.raw("acl setuser plain on >word ~* +@all -multi\r\n");
    server.script("multi\nexec\nauth plain word\nmulti\nset a 1\ndiscard\n").fails(3, "line 4");
    server.run("exists a").exits(1);
    server.run("every 1ms 1 select 1").fails(2, "reads or writes");
}

#[test]
fn a_closed_pipe_does_not_change_the_exit_code_of_a_tool() {
    let (server, other) = (Server::redis(), Server::redis());
    server.script("set a:1 x\nset b:1 y\n").ok();
    let unread =
        |line: &str| server.cachectl().in_shell(&format!("exec 3> >(true); wait $!; {line} >&3"));
    unread(&format!("cachectl diff {}", other.url())).exits(1);
    unread("cachectl rename --match 'a:*' 'b:*' --yes").exits(4);
    unread(r"printf '*2\r\n$4\r\nincr\r\n$3\r\na:1\r\n' | cachectl import -").exits(3);
    unread("cachectl keys").ok();
}

#[test]
fn a_tool_takes_options_after_a_quoted_word_that_starts_with_a_dash() {
    let (server, near) = (Server::redis(), Server::redis());
    server.raw("set -a 1\r\n");
    let delete = format!("delete --near {} '-a'", near.url());
    server.script(format!("{delete} --read-only\n")).fails(2, "read-only");
    assert_eq!(server.script(format!("{delete} --prefix other:\n")).text(), "0\n");
    assert_eq!(server.script("keys '-*' --limit 5 --json\n").ok(), "[\"-a\"]\n");
}

#[test]
fn a_long_script_leaves_memcacheds_right_to_recache_to_the_application() {
    let server = Server::memcached();
    server.raw("ms stale 3 F7\r\nold\r\n");
    server.raw("md stale I\r\n");
    let outcome = server.script("get none\n".repeat(300) + "get stale\n");
    assert!(outcome.text().ends_with("\nold\n"), "{outcome:?}");
    assert!(server.raw("mg stale f\r\n").contains(" W"));
}
