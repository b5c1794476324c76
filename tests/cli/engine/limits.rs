//! No reply can exhaust memory or outlast the timeout.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use rustix::process::Signal;

use crate::support::{Cachectl, Server, cachectl};

/// The program, aimed at a mock that answers with `start` and then repeats `rest` for ever.
fn against_mock(scheme: &str, start: &'static str, rest: String, pause: Duration) -> Cachectl {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("{scheme}://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let rest = rest.clone();
            thread::spawn(move || {
                let mut request = [0; 1024];
                let length = client.read(&mut request).unwrap_or(0);
                if request[..length].ends_with(b"PING\r\n") {
                    return drop(client.write_all(b"+PONG\r\n"));
                }
                let mut sent = client.write_all(start.as_bytes());
                while sent.is_ok() && !rest.is_empty() {
                    thread::sleep(pause);
                    sent = client.write_all(rest.as_bytes());
                }
                let _ = client.read(&mut request);
            });
        }
    });
    cachectl().arg(url)
}

const PUSH: &str = ">1\r\n:1\r\n";

#[test]
fn an_endless_or_huge_reply_is_refused() {
    for (scheme, start, rest, limit) in [
        ("redis", "$4294967295\r\n", "x", "1 GiB"),
        ("redis", "*4294967295\r\n", ":1\r\n", "1 GiB"),
        ("redis", "%9223372036854775807\r\n", ":1\r\n", "1 GiB"),
        ("redis", "", "*1000000\r\n", "1 GiB"),
        ("redis", "", "*1\r\n", "nesting"),
        ("redis", "+", "xxxxxxxx", "64 MiB"),
        ("redis", "", PUSH, "push"),
        ("memcached", "VALUE k 0 4294967295\r\n", "x", "1 GiB"),
        ("memcached", "VA 4294967295\r\n", "x", "1 GiB"),
        ("memcached", "VALUE ", "xxxxxxxx", "64 MiB"),
    ] {
        let mock = against_mock(scheme, start, rest.repeat(8192), Duration::ZERO);
        mock.in_shell("ulimit -v 2000000; cachectl get k").fails(4, limit);
    }
}

#[test]
fn endless_statistics_are_refused() {
    let line = format!("STAT name {}\r\n", "1".repeat(4000));
    against_mock("memcached", "", line, Duration::ZERO)
        .line("stats settings")
        .run()
        .fails(4, "64 MiB");
}

#[test]
fn a_trickle_does_not_outlast_the_timeout() {
    for (scheme, start, rest) in [
        ("redis", "+", "x".into()),
        ("redis", "*1000000\r\n", ":1\r\n".into()),
        ("redis", "", PUSH.repeat(200)),
        ("memcached", "VALUE k 0 1000000\r\n", "x".into()),
    ] {
        let mock = against_mock(scheme, start, rest, Duration::from_millis(20));
        mock.line("--timeout 200ms get k").run().fails(4, "timed out");
    }
}

#[test]
fn only_a_closed_connection_confirms_a_shutdown() {
    for answer in ["garbage\r\n", "+OK\r\n", ":1\r\n"] {
        let mock = against_mock("redis", answer, String::new(), Duration::ZERO);
        assert_eq!(mock.line("shutdown nosave --yes").run().exits(4), "");
    }
    assert_eq!(Server::redis().run("shutdown nosave --yes").ok(), "OK\n");
}

#[test]
fn a_frozen_server_times_out_unless_the_command_waits_for_ever() {
    let server = Server::redis();
    server.run("--timeout 1s blpop queue 1.2").exits(1);
    server.signal(Signal::STOP);
    let lines =
        ["shutdown nosave --yes", "save", "blpop queue 0.1", "xread streams s 0", "wait 1 100"];
    let running = lines.map(|line| server.cachectl().line("--timeout 200ms").line(line).spawn());
    running.into_iter().for_each(|program| program.finish().fails(4, "timed out"));
}
