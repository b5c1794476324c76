use std::fs;

use rustix::process::Signal;

use crate::support::{Server, both, cachectl, wait_until};

fn is_running(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn the_whole_job_ends_before_the_lock_is_freed() {
    let server = Server::redis();
    let worker = "trap '' TERM; echo $$ >> pids; while [ -e pids ]; do sleep 0.1; done";
    fs::write(server.path("worker"), worker).unwrap();
    // An orphan, a process with an empty environment, and the end of a pipeline.
    let job = "(sh worker &); env -i PATH=$PATH sh worker | sh worker";
    let fetch = server.cachectl().line("fetch k --ttl 1m -- sh -c").arg(job).spawn();
    let pids = || fs::read_to_string(server.path("pids")).unwrap_or_default();
    wait_until("the job runs", || pids().lines().count() == 3);
    fetch.signal(Signal::TERM);
    wait_until("the lock is freed", || server.raw("exists k:cachectl-lock\r\n") == ":0\r\n");
    assert!(!pids().lines().any(is_running));
    fetch.finish().exits(143);
}

#[test]
fn a_finished_command_keeps_its_background_processes() {
    let server = Server::redis();
    let job = "touch alive; while [ -e alive ]; do sleep 0.1; done > /dev/null 2>&1 & printf $!";
    let pid = server.cachectl().line("fetch k --ttl 1m -- sh -c").arg(job).run().ok();
    assert!(is_running(&pid));
}

#[test]
fn the_command_can_use_the_terminal() {
    let server = Server::redis();
    let job = "echo name? > /dev/tty; read name < /dev/tty; echo hello $name";
    let fetch = server.cachectl().line("fetch k --ttl 1m -- sh -c").arg(job);
    let mut terminal = fetch.on_terminal(80, 24);
    terminal.wait_for("name?");
    terminal.send("Ann\r");
    terminal.wait_for("hello Ann");
    assert_eq!(terminal.finish(), 0);
}

#[test]
fn a_lock_that_no_caller_could_hold_is_not_waited_for() {
    for server in both() {
        for (key, ttl, flaw) in [("a", "0", "has no TTL"), ("b", "1h", "has too long a TTL")] {
            server.run(&format!("set {key}:cachectl-lock other --ttl {ttl}")).ok();
            let outcome = server.run(&format!("fetch {key} --ttl 1m -- printf fresh"));
            outcome.fails(0, flaw);
            assert_eq!(outcome.text(), "fresh");
            assert_eq!(
                server.script(format!("get {key}\nget {key}:cachectl-lock\n")).ok(),
                "fresh\nother\n"
            );
        }
    }
}

#[test]
fn one_near_cache_keeps_prefixes_databases_and_servers_apart() {
    let (far, other, near) = (Server::redis(), Server::redis(), Server::memcached());
    let (url, config) = (far.url(), far.path("config.toml"));
    let profile = |name| format!("[profiles.{name}]\nurl = '{url}'\nprefix = '{name}:'\n");
    fs::write(&config, profile("a") + &profile("b")).unwrap();
    let run = |target: &str, line: &str, tail: &str| {
        let line = format!("{target} {line} --near {} {tail}", near.url());
        cachectl().env("CACHECTL_CONFIG", &config).line(&line).run()
    };
    let targets = ["@a", "@b", &url, &format!("{url}/1"), &other.url()];
    for key in ["u".to_owned(), "u".repeat(250)] {
        let fetch = |target, value| {
            run(target, &format!("fetch {key} --ttl 1h"), &format!("-- printf {value}"))
        };
        for target in targets {
            let outcome = fetch(target, target);
            assert_eq!((outcome.ok().as_str(), outcome.stderr.as_str()), (target, ""));
        }
        // Only the near copies are left.
        far.raw("flushall\r\n");
        other.raw("flushall\r\n");
        run(&url, &format!("delete a:{key}"), "").ok();
        assert_eq!(fetch("@a", "reloaded").ok(), "reloaded");
        targets[1..].iter().for_each(|target| assert_eq!(fetch(target, "reloaded").ok(), *target));
    }
}
