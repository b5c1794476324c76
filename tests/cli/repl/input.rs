use rustix::process::Signal;

use super::Repl;
use crate::support::{Server, both, cachectl, wait_until};

fn wait_until_blocked(server: &Server) {
    wait_until("the command blocks", || {
        server.raw("info clients\r\n").contains("blocked_clients:1")
    });
}

#[test]
fn ctrl_c_drops_the_line_and_nothing_behind_it() {
    let server = Server::redis();
    let mut repl = Repl::start(server.cachectl());
    repl.terminal.send("set dropped 1\x03\x12drop\x03set kept 1\rexists dropped kept kept\r");
    repl.terminal.wait_for("\n2\n");
}

#[test]
fn ctrl_c_ends_a_wait_and_the_next_reply_is_the_right_one() {
    let server = Server::redis();
    let mut repl = Repl::start(server.cachectl());
    repl.run("set k right");
    repl.terminal.send("blpop queue 0\r");
    wait_until_blocked(&server);
    repl.press("\x03");
    assert_eq!(repl.run("get k"), "right");
    for (line, sign) in [("subscribe news\r", "Listening"), ("every 10ms ping\r", "PONG\nPONG")] {
        repl.terminal.send(line);
        repl.terminal.wait_for(sign);
        assert!(!repl.press("\x03").contains("error"));
        assert_eq!(repl.run("get k"), "right");
    }
}

#[test]
fn a_pasted_block_runs_line_by_line_past_ordinary_errors() {
    for server in both() {
        let mut repl = Repl::start(server.cachectl());
        let screen = repl.paste("set k 1\r\n\r\n# a comment\r\nget \"k\r\nincr\tk 5\r\n");
        assert!(screen.contains("never closed"), "{screen}");
        assert_eq!(server.run("get k").ok(), "6");
    }
}

#[test]
fn a_pasted_block_stops_where_later_lines_would_go_astray() {
    let mut server = Server::redis();
    let mut repl = Repl::start(server.cachectl());
    for line in ["select 99", "selct 1", "auth wrong", "connect @nowhere", "set a b --read-only"] {
        let screen = repl.paste(&format!("incr before\r{line}\rincr after\rincr after"));
        assert!(screen.contains("its last 2 lines were not run"), "{screen}");
    }
    repl.terminal.send("\x1b[200~blpop queue 0\rincr after\x1b[201~\r");
    wait_until_blocked(&server);
    assert!(repl.press("\x03").contains("its last line was not run"));
    assert_eq!(
        server.run("get before after --json").exits(1),
        "{\"before\":\"5\",\"after\":null}\n"
    );
    server.kill();
    assert!(repl.paste("ping\rping").contains("its last line was not run"));
}

#[test]
fn a_question_is_answered_by_the_user_and_never_by_a_later_line() {
    let server = Server::redis();
    let mut repl = Repl::start(server.cachectl());
    repl.run("set k v");
    repl.terminal.send("\x1b[200~flush\ry\rset later v\x1b[201~\r");
    repl.terminal.wait_for("[y/N]");
    assert!(repl.press("n\r").contains("its last 2 lines were not run"));
    repl.terminal.send("\x0cping\rflush\ry\rincr typed\r");
    repl.terminal.wait_until(|screen| screen.contains("PONG") && screen.contains("[y/N]"));
    repl.terminal.send("n\r");
    wait_until("the typed line runs", || server.run("get typed").text() == "1");
    assert_eq!(server.run("exists k later").ok(), "1\n");
}

#[test]
fn lines_typed_during_a_command_all_run() {
    let server = Server::redis();
    let mut repl = Repl::start(server.cachectl());
    repl.terminal.send("blpop queue 0\r");
    wait_until_blocked(&server);
    // More than the editor reads at once, so some still wait in the terminal at the question.
    repl.terminal.send(&format!("flush\r{}", "y\rincr n\r".repeat(150)));
    repl.terminal.wait_until(|screen| screen.matches("incr n").count() > 40);
    server.script("set k v\nrpush queue go").ok();
    wait_until("every line has run", || server.run("get n").text() == "150");
    assert_eq!(server.run("get k").ok(), "v");
}

#[test]
fn input_that_is_not_utf8_is_dropped_with_a_message() {
    let server = Server::redis();
    let mut repl = Repl::start(server.cachectl());
    repl.terminal.send_bytes(b"set caf\xe9 v\r");
    repl.terminal.wait_for("not UTF-8");
    repl.wait_for_prompts(2);
    assert_eq!(repl.run("dbsize"), "0");
}

#[test]
fn a_killed_repl_leaves_the_terminal_as_it_was() {
    let server = Server::redis();
    for program in [server.cachectl(), cachectl().arg("sandbox")] {
        let mut repl = Repl::start(program);
        assert!(!repl.terminal.echoes());
        repl.terminal.signal(Signal::TERM);
        assert_eq!(repl.terminal.finish(), 143);
        assert!(repl.terminal.echoes());
        wait_until("bracketed paste is off", || !repl.terminal.screen().bracketed_paste());
    }
}
