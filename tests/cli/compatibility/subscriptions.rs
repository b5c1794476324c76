//! Changing a subscription at the prompt, and RESP3's pushes.

use crate::scans::relay::with_hook;
use crate::support::{Server, wait_until};

#[test]
fn the_prompt_takes_subscription_commands_while_subscribed() {
    let server = Server::redis();
    let publish = |words: &str| server.raw(format!("publish {words}\r\n"));
    let mut terminal = server.cachectl().on_terminal(100, 50);
    terminal.wait_for(">");
    for (line, sign) in [
        ("subscribe news", "Listening to news"),
        ("psubscribe sport*", "Listening to sport*"),
        ("set k v", "only subscription commands"),
        ("unsubscribe news", "Stopped listening to news"),
    ] {
        terminal.send(&format!("{line}\r"));
        terminal.wait_for(sign);
    }
    assert_eq!([publish("news unheard"), publish("sports goal")], [":0\r\n", ":1\r\n"]);
    terminal.wait_until(|screen| {
        screen.lines().any(|line| line.contains("sports") && line.contains("goal"))
    });
    terminal.send("punsubscribe\r");
    terminal.wait_until(|screen| screen.trim_end().ends_with('>'));

    terminal.send("subscribe again\r");
    terminal.wait_for("Listening to again");
    terminal.send("\x04");
    wait_until("the subscription ends", || publish("again x") == ":0\r\n");
    assert_eq!(server.raw("exists k\r\n"), ":0\r\n");
}

#[test]
fn pushes_are_shown_on_stderr() {
    let server = Server::redis();
    server.raw("set 'a b' first\r\n");
    let mut session = server.cachectl().arg("-3").spawn();
    session.send("client tracking on\nget 'a b'\n");
    session.wait_for("first");
    server.raw("set 'a b' second\r\n");
    session.send("ping\n");
    let outcome = session.finish();
    assert_eq!(outcome.ok(), "OK\nfirst\nPONG\n");
    assert_eq!(outcome.stderr, "push: invalidate \"a b\"\n");
}

#[test]
fn a_reply_of_any_form_is_shown_as_a_message() {
    let server = Server::redis();
    let replies = "+OK\r\n*0\r\n*1\r\n+kind\r\n*3\r\n+message\r\n+news\r\n+last\r\n";
    for (command, row) in [("subscribe", "\tOK\n"), ("psubscribe", "\t\tOK\n")] {
        let mock =
            with_hook(&server, |words| words[0].ends_with("subscribe").then(|| replies.into()));
        let running = mock.line(command).arg("news").spawn();
        running.wait_for("news\tlast\n");
        running.signal(rustix::process::Signal::INT);
        assert!(running.finish().exits(130).starts_with(row));
    }
}
