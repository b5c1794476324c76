use std::fs;

use super::Repl;
use crate::support::{Server, both};

#[test]
fn the_prompt_says_where_a_command_will_go() {
    let [redis, memcached] = both();
    let mut repl = Repl::start(redis.cachectl());
    let place = format!("Redis {}", redis.address());
    assert_eq!(repl.prompt(), format!("{place}>"));
    for (line, rest) in [
        ("select 2", "[2]>"),
        ("multi", "[2] (transaction)>"),
        ("discard", "[2]>"),
        ("close", "[2] (closed)>"),
        ("connect", "[2]>"),
    ] {
        repl.run(line);
        assert_eq!(repl.prompt(), format!("{place}{rest}"));
    }
    repl.run(&format!("connect {}", memcached.url()));
    assert_eq!(repl.prompt(), format!("memcached {}>", memcached.address()));
}

#[test]
fn a_profile_shows_with_its_colour_and_guards() {
    let server = Server::redis();
    let profile = format!(
        "[profiles.live]\nurl = '{}'\ncolor = 'red'\nread_only = true\nprefix = \"app\\u001b\"",
        server.url()
    );
    fs::write(server.path("config"), profile).unwrap();
    let mut repl = Repl::start(server.cachectl().env("CACHECTL_CONFIG", server.path("config")));
    repl.run("connect @live");
    assert_eq!(
        repl.prompt(),
        format!(r#"Redis @live ({}) (read-only, prefix "app\x1b")>"#, server.address())
    );
    let screen = repl.terminal.screen();
    assert_eq!(screen.cell(screen.cursor_position().0, 0).unwrap().fgcolor(), vt100::Color::Idx(1));
}

#[test]
fn after_a_restart_it_has_the_same_login_and_database_but_no_transaction() {
    let mut server = Server::redis_with(&["--requirepass", "sesame"]);
    let mut repl = Repl::start(server.cachectl());
    for line in ["auth sesame", "select 3", "multi", "set queued 1"] {
        repl.run(line);
    }
    server.restart();
    assert!(repl.run("set stray 1").contains("transaction is gone"));
    assert_eq!(repl.run("set k v"), "OK");
    assert!(server.raw("auth sesame\r\ninfo keyspace\r\n").contains("db3:keys=1,"));
    assert_eq!(repl.prompt(), format!("Redis {}[3]>", server.address()));
}

#[test]
fn a_server_that_is_down_shows_in_the_prompt_until_it_is_back() {
    for mut server in both() {
        server.kill();
        let mut repl = Repl::start(server.cachectl());
        assert!(repl.prompt().ends_with("(disconnected)>"));
        assert!(repl.run("get k").contains("error"));
        server.restart();
        assert_eq!(repl.run("set k v"), "OK");
        assert!(repl.prompt().ends_with(&format!("{}>", server.address())));
    }
}

#[test]
fn it_survives_every_error() {
    let server = Server::redis();
    let mut repl = Repl::start(server.cachectl());
    repl.run("hset h f v");
    for (line, said) in [
        ("get", "usage: get key"),
        ("get h", "hgetall h"),
        ("gte k", "did you mean `get`"),
        ("get \"k", "never closed"),
        ("set k --file missing", "cannot read missing"),
        ("run -", "holds the commands"),
        ("sandbox", "from the shell"),
        ("locate", "required"),
    ] {
        let output = repl.run(line);
        assert!(output.contains(said), "{line}: {output}");
    }
    assert_eq!(repl.run("ping"), "PONG");
}

#[test]
fn format_timing_and_clear_adjust_the_session() {
    let server = Server::redis();
    let mut repl = Repl::start(server.cachectl());
    repl.run("format json");
    assert_eq!(repl.run("ping"), "\"PONG\"");
    repl.run("timing on");
    assert!(repl.run("ping").ends_with("s)"));
    assert_eq!(repl.press("clear\r").trim_end(), repl.prompt());
}

#[test]
fn leaving_says_that_an_open_transaction_did_not_run() {
    let server = Server::redis();
    for keys in ["exit\r", "QUIT\r", "\x04"] {
        let mut repl = Repl::start(server.cachectl());
        repl.run("multi");
        repl.terminal.send(keys);
        assert_eq!(repl.terminal.finish(), 0);
        repl.terminal.wait_for("did not run");
    }
}
