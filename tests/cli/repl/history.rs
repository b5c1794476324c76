use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use super::Repl;
use crate::support::{Cachectl, Server};

fn program(server: &Server) -> Cachectl {
    server.cachectl().env("XDG_STATE_HOME", server.path("state"))
}

fn file(server: &Server) -> PathBuf {
    server.path("state/cachectl/history")
}

fn prepare(server: &Server, content: impl AsRef<[u8]>) {
    fs::create_dir_all(file(server).parent().unwrap()).unwrap();
    fs::write(file(server), content).unwrap();
}

fn saved(server: &Server) -> String {
    String::from_utf8_lossy(&fs::read(file(server)).unwrap()).into()
}

fn mode(path: PathBuf) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn history_is_private_and_outlives_the_repl() {
    let server = Server::redis();
    let home = || server.cachectl().env("HOME", server.path(""));
    let mut repl = Repl::start(home());
    for line in ["incr first", "incr first", " incr unsaved", "incr second"] {
        repl.run(line);
    }
    drop(repl);
    let path = server.path(".local/state/cachectl/history");
    assert_eq!(fs::read_to_string(&path).unwrap(), "incr first\nincr second\n");
    assert_eq!(mode(path), 0o600);
    let mut repl = Repl::start(home());
    assert_eq!(repl.run("\x1b[A"), "2");
    assert_eq!(repl.run("\x12firs"), "3");
    let listing = repl.run("history FIRST");
    assert!(listing.contains("incr first") && !listing.contains("second"), "{listing}");
    assert_eq!(home().line("history second").run().ok(), "2\tincr second\n");
}

#[test]
fn several_repls_keep_each_others_lines_while_the_file_is_cut_back() {
    let server = Server::redis();
    prepare(&server, (1..12_000).map(|number| format!("get old-{number}\n")).collect::<String>());
    let mut one = Repl::start(program(&server));
    one.run("get one-a");
    let mut other = Repl::start(program(&server));
    other.run("get other-a");
    one.run("get one-b");
    let text = saved(&server);
    assert!(text.ends_with("get old-11999\nget one-a\nget other-a\nget one-b\n"));
    assert_eq!(text.lines().count(), 10_002);
    assert_eq!(mode(file(&server)), 0o600);
    assert!(other.run("history").contains("one-b"));
}

#[test]
fn a_damaged_line_costs_only_itself() {
    let server = Server::redis();
    prepare(&server, b"\xef\xbb\xbfget a\r\nget \xff\xfe\n\0\0\0\n\nget \x1b[2J\nget b\nget torn");
    Repl::start(program(&server)).run("get c");
    assert_eq!(
        program(&server).arg("history").run().ok(),
        "1\tget a\n2\tget b\n3\tget torn\n4\tget c\n"
    );
    assert_eq!(mode(file(&server)), 0o600);
}

#[test]
fn a_history_that_cannot_be_kept_costs_one_warning() {
    let server = Server::redis();
    fs::write(server.path("state"), "").unwrap();
    let mut repl = Repl::start(program(&server));
    repl.terminal.wait_for("will not be saved");
    assert_eq!(repl.run("incr k"), "1");
    assert_eq!(repl.run("\x1b[A"), "2");
}

#[test]
fn a_link_to_dev_null_keeps_nothing() {
    let server = Server::redis();
    fs::create_dir_all(file(&server).parent().unwrap()).unwrap();
    std::os::unix::fs::symlink("/dev/null", file(&server)).unwrap();
    assert_eq!(Repl::start(program(&server)).run("incr k"), "1");
    assert_eq!(program(&server).arg("history").run().ok(), "");
}

#[test]
fn no_secret_enters_the_history() {
    let server = Server::redis_with(&["--requirepass", "sesame"]);
    let mut repl = Repl::start(program(&server).env("CACHECTL_PASSWORD", "sesame"));
    repl.run("get kept");
    for line in [
        "sesame",
        "auth sesame",
        "AUTH \"s3cret",
        "auht s3cret",
        "hello 2 auth default s3cret",
        "acl setuser reader on >s3cret",
        "config set masterauth s3cret",
        "config set requirepass 's3cret",
        "migrate nowhere x k 0 1 auth s3cret",
        "connect redis://u:s3cret@ extra",
        "connect -as3cret",
        "redis-cli -as3cret",
        "acl dryrun default auth s3cret",
        "# auth s3cret",
        "127.0.0.1:6379> auth s3cret",
    ] {
        repl.run(line);
    }
    repl.paste("get pasted\racl setuser reader \\\r>s3cret\rauth \"a\rs3cret\"\rget last");
    assert_eq!(saved(&server), "get kept\nget pasted\nget last\n");
    repl.terminal.send("\x12s3c");
    repl.terminal.wait_for("failed reverse-i-search");
}

#[test]
fn history_takes_the_output_options() {
    let server = Server::redis();
    prepare(&server, "get a --json\nget b\n");
    let run = |line: &str| program(&server).line(line).run();
    assert_eq!(run("history get b --json").ok(), "[{\"number\":2,\"line\":\"get b\"}]\n");
    assert_eq!(run("history --json").json().as_array().unwrap().len(), 2);
    assert_eq!(run("history -- --json").ok(), "1\tget a --json\n");
    run("history --jsno").fails(2, "did you mean `--json`?");
    let script = program(&server).stdin("history --csv b\nhistory b\n").run();
    assert_eq!(script.ok(), "number,line\r\n2,get b\r\n2\tget b\n");
}
