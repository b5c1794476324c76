use rustix::process::Signal;

use super::{as_user, fill, key_count, sorted_lines};
use crate::support::{Server, both, wait_until};

#[test]
fn only_the_matching_keys_are_deleted() {
    for server in both() {
        fill(&server, "tmp:#", 3000);
        server
            .script("set \"tmp:a keep\" v\nset \"tmp:\\r\\nflush_all\\xff\" v\nset keep v\n")
            .ok();
        assert_eq!(server.run("del --match tmp:* --yes").ok(), "3002\n");
        assert_eq!(server.run("keys").ok(), "keep\n");
        assert_eq!(server.run("delete --match tmp:* --yes").exits(1), "0\n");
        if server.is_redis() {
            let commands = server.raw("info commandstats\r\n");
            assert!(commands.contains("cmdstat_unlink") && !commands.contains("cmdstat_keys"));
        }
    }
}

#[test]
fn guards_and_dry_runs_change_nothing() {
    for server in both() {
        fill(&server, "tmp:#", 2);
        server.run("delete --match *").fails(2, "--yes");
        server.run("expire --match * 0").fails(2, "delete every key");
        server.run("--read-only delete --match * --yes").fails(2, "read-only");
        server.run("delete tmp:0 --match * --yes").fails(2, "tmp:0");
        let rehearsal = server.run("--read-only delete --match * --dry-run --yes");
        rehearsal.fails(0, "would delete 2 keys");
        assert_eq!(sorted_lines(rehearsal), ["tmp:0", "tmp:1"]);
        assert_eq!(key_count(&server), 2);
    }
}

#[test]
fn expire_keeps_to_its_filters_and_prefix() {
    for server in both() {
        server.script("set app|a v\nset app|b v --ttl 1h\nset other v\n").ok();
        assert_eq!(server.run("--prefix app| expire --match * 45d --no-ttl --yes").ok(), "1\n");
        let ttl = |key| server.run(&format!("ttl {key}")).ok().trim().parse::<i64>().unwrap();
        assert!(ttl("app|a") > 44 * 86_400 && ttl("app|b") <= 3600 && ttl("other") == -1);
    }
}

#[test]
fn a_terminal_is_asked_with_the_count_and_the_server() {
    let server = Server::redis();
    fill(&server, "tmp:#", 3);
    for (answer, code, left) in [("n\r", 2, 3), ("y\r", 0, 0)] {
        let mut terminal = server.cachectl().line("delete --match tmp:*").on_terminal(120, 24);
        let question = terminal.wait_for("[y/N]");
        assert!(question.contains("3 keys") && question.contains(&server.address()), "{question}");
        terminal.send(answer);
        assert_eq!((terminal.finish(), key_count(&server)), (code, left));
    }
}

#[test]
fn a_filter_that_cannot_be_judged_deletes_nothing() {
    let server = Server::redis();
    fill(&server, "tmp:#", 5);
    for filter in ["--no-ttl", "--min-size 1", "--idle 0", "--type ReJSON-RL"] {
        let limited = as_user(&server, "~* +@all -pttl -memory -object -type");
        limited.line(&format!("delete --match * {filter} --yes")).run().fails(4, "will not tell");
    }
    as_user(&server, "~* +@read").line("delete --match * --yes").run().fails(3, "NOPERM");
    assert_eq!(key_count(&server), 5);
}

#[test]
fn ctrl_c_tells_the_true_count() {
    for server in both() {
        fill(&server, "tmp:#", 900);
        let running = server.cachectl().line("delete --match * --rate 20 --yes").spawn();
        wait_until("some keys are gone", || key_count(&server) < 898);
        running.signal(Signal::INT);
        let outcome = running.finish();
        outcome
            .fails(130, &format!("interrupted after deleting {} keys", 900 - key_count(&server)));
    }
}
