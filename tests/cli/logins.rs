//! Logging in to Redis and memcached, and keeping the password out of sight.

use std::fs;

use crate::deployments::enter;
use crate::support::{Cachectl, Outcome, Server, cachectl, wait_until};

const PASSWORD: &str = "hunter2@/%?#";
const ENCODED: &str = "hunter2%40%2F%25%3F%23";

fn redis() -> Server {
    let server = Server::redis_with(&["--requirepass", "admin"]);
    server.raw(format!("auth admin\r\nacl setuser app on >{PASSWORD} ~* +@all\r\n"));
    server
}

/// A memcached beside the files that `-Y users` and `-S` need.
fn memcached(option: &str) -> Server {
    Server::start("memcached", "memcached".into(), |command, port, folder| {
        fs::write(folder.join("users"), format!("app:{PASSWORD}\n")).unwrap();
        fs::write(folder.join("memcached.conf"), "mech_list: plain\n").unwrap();
        command
            .env("SASL_CONF_PATH", folder)
            .args(["-u", "root", "-l", "127.0.0.1", "-U", "0", "-p", &port.to_string()])
            .args(option.split(' '));
    })
}

fn as_user(server: &Server, login: &str) -> Cachectl {
    cachectl().arg(server.url().replace("://", &format!("://{login}@")))
}

#[track_caller]
fn assert_discreet(outcome: &Outcome) {
    let shown = outcome.text() + &outcome.stderr;
    assert!(!shown.contains("hunter2"), "{shown}");
}

#[test]
fn the_password_comes_from_the_url_a_flag_or_the_environment() {
    for server in [redis(), memcached("-Y users")] {
        let ways = [
            as_user(&server, &format!("app:{ENCODED}")),
            as_user(&server, &format!("app:{ENCODED}")).env("CACHECTL_PASSWORD", "other"),
            as_user(&server, "app").env("CACHECTL_PASSWORD", PASSWORD),
            as_user(&server, "app:").env("CACHECTL_PASSWORD", PASSWORD),
            as_user(&server, "app:other").arg("-a").arg(PASSWORD),
            server.cachectl().line("--user app --pass").arg(PASSWORD),
            server.cachectl().line("--user app").env("CACHECTL_PASSWORD", PASSWORD),
        ];
        for way in ways {
            let outcome = way.line("--trace").stdin("set k v\nget k\nnodes\n").run();
            assert!(outcome.ok().starts_with("OK\nv\n"));
            assert_discreet(&outcome);
        }
        let large = format!("set k {}", "x".repeat(5000));
        for line in ["get k", "set k w", "set k 'two words'", &large, "ping", "nodes"] {
            server.run(line).fails(4, "requires a login");
        }
        server.run("--user app get k").fails(4, "no password");
        let wrong = as_user(&server, "app:hunter2").line("--trace set k w").run();
        wrong.fails(4, "cannot log in");
        assert_discreet(&wrong);
    }
}

#[test]
fn redis_cli_ways_to_log_in_work() {
    let server = redis();
    as_user(&server, "admin").line("ping").run().ok();
    as_user(&server, ":admin").line("ping").run().ok();
    server.cachectl().env("REDISCLI_AUTH", "admin").line("ping").run().ok();
    let flags =
        format!("-h 127.0.0.1 -p {} -c -n 3 -a admin --no-auth-warning set k v", server.port);
    cachectl().line(&flags).run().ok();
    assert!(server.raw("auth admin\r\nselect 3\r\nexists k\r\n").ends_with(":1\r\n"));
    server.raw("auth admin\r\nacl setuser guest on nopass +@all\r\n");
    assert!(as_user(&server, "guest:").line("acl whoami").run().ok().starts_with("guest"));
}

#[test]
fn a_terminal_asks_for_the_password_without_showing_it() {
    for server in [redis(), memcached("-Y users")] {
        for line in ["--user app ping", "--user app --askpass ping"] {
            let mut terminal = server.cachectl().line(line).on_terminal(100, 20);
            terminal.wait_for("Password for");
            wait_until("the echo is off", || !terminal.echoes());
            terminal.send(&format!("{PASSWORD}\r"));
            assert!(!terminal.wait_for("PONG").contains("hunter2"));
        }
    }
}

#[test]
fn nothing_runs_behind_a_failed_login_or_database() {
    let server = Server::redis();
    as_user(&server, "app:wrong").stdin("set k v\n").run().fails(4, "WRONGPASS");
    server.run("-a unneeded set k v").fails(4, "cannot log in");
    server.run("-n 99 set k v").fails(4, "database 99");
    assert_eq!(server.raw("dbsize\r\n"), ":0\r\n");
}

#[test]
fn an_open_memcached_is_never_sent_the_password() {
    let server = Server::memcached();
    let outcome = as_user(&server, "app:hunter2").line("--trace get k").run();
    assert!(outcome.code == 1 && !outcome.stderr.contains("masked"), "{outcome:?}");
    assert!(server.raw("stats\r\n").contains("STAT cmd_set 0\r\n"));
    server.cachectl().env("CACHECTL_PASSWORD", "for-redis").line("ping").run().ok();
    server.run("-a hunter2 ping").fails(2, "--user");
}

#[test]
fn every_node_of_a_pool_gets_the_login() {
    let nodes = [memcached("-Y users"), memcached("-Y users"), Server::memcached()];
    let url =
        format!("memcached://app:{ENCODED}@{}", nodes.each_ref().map(Server::address).join(","));
    assert_eq!(cachectl().arg(url).line("ping").run().ok(), "PONG\n");
}

#[test]
fn a_memcached_with_sasl_says_so_without_a_timeout() {
    let server = memcached("-S");
    server.run("--timeout 0 get k").fails(4, "SASL");
    as_user(&server, "app:hunter2").line("--timeout 0 set k v").run().fails(4, "SASL");
}

#[test]
fn a_reader_can_read_and_use_the_repl() {
    let server = redis();
    server.raw("auth admin\r\nacl setuser reader on >sesame ~* +@read\r\nset k stored\r\n");
    let reader = || as_user(&server, "reader:sesame");
    assert_eq!(reader().line("get k").run().ok(), "stored");
    assert_eq!(reader().line("keys").run().ok(), "k\n");
    assert!(reader().line("analyze").run().ok().contains("string"));
    assert!(reader().line("nodes").run().ok().contains("primary\tunknown"));
    reader().line("locate k").run().ok();
    reader().line("set k v").run().fails(3, "NOPERM");
    let mut repl = reader().on_terminal(120, 40);
    enter(&mut repl, "get k", "stored");
    assert!(!repl.screen().contents().contains("NOPERM"));
}

#[test]
fn a_login_by_command_survives_a_reconnect() {
    let server = redis();
    let mut repl = server.cachectl().on_terminal(200, 40);
    enter(&mut repl, &format!("auth app {PASSWORD}"), "OK");
    server.raw("auth admin\r\nclient kill user app\r\n");
    // Only a connection that has rested is checked before use.
    std::thread::sleep(std::time::Duration::from_millis(50));
    enter(&mut repl, "acl whoami", "app");
}

#[test]
fn a_password_in_a_command_stays_out_of_traces_and_errors() {
    let server = Server::redis();
    for line in [
        "auth hunter2",
        "auth app hunter2",
        "auht hunter2",
        "hello 2 auth app hunter2",
        "acl setuser app >hunter2 bogus",
        "acl setuser app <hunter2",
        "config set masterauth hunter2\nconfig set masterauth ''",
        "multi\nauth app hunter2 more words\nexec",
        "connect redis://app:hunter2@127.0.0.1:port",
        "redis://app:hunter2@127.0.0.1:port",
    ] {
        assert_discreet(&server.cachectl().arg("--trace").stdin(line).run());
    }
    // Its error repeats the arguments.
    let without_auth = Server::redis_with(&["--rename-command", "auth", ""]);
    let outcome = without_auth.run("--trace -a hunter2 -n 1 ping");
    outcome.fails(4, "cannot log in");
    assert_discreet(&outcome);
}

#[test]
fn a_password_in_a_mistyped_target_stays_out_of_errors() {
    let server = Server::redis();
    let url = format!("redis://app:hunter2@{}", server.address());
    for line in [
        format!("-h {url} ping"),
        format!("{url}/db ping"),
        format!("{} {url} ping", server.url()),
        format!("{} ping {url} extra", server.url()),
        format!("{} ping --node {url}", server.url()),
        format!("@{url} ping"),
        format!("-p {url} ping"),
        "redis://app:hunter2 ping".into(),
        "-u app:hunter2@cache.test ping".into(),
    ] {
        let outcome = cachectl().line(&line).run();
        assert_eq!(outcome.code, 2, "{line}: {outcome:?}");
        assert_discreet(&outcome);
    }
}
