use vt100::Color;

use super::Repl;
use crate::support::{Server, wait_until};

/// The cell under the first character of `text` in the line that is being typed.
fn cell(repl: &Repl, text: &str) -> vt100::Cell {
    let screen = repl.terminal.screen();
    screen.cell(0, screen.contents().find(text).unwrap() as u16).unwrap().clone()
}

#[test]
fn hints_show_what_is_still_to_type() {
    let server = Server::redis();
    let mut repl = Repl::start(server.cachectl());
    repl.shows("lrange", "lrange key start stop");
    repl.shows("LRANGE --json l ", "LRANGE --json l start stop");
    assert!(cell(&repl, "start").dim() && !cell(&repl, "l start").dim());
    repl.shows("hset h f v f ", "hset h f v f value [field value ...]");
    repl.shows("add k v --ttl ", "add k v --ttl duration");
    repl.shows("every 1s ", "every 1s command [argument ...]");
    repl.shows("locate ", "locate key");
}

#[test]
fn a_hint_stays_on_its_row() {
    let server = Server::redis();
    let mut repl = Repl::sized(server.cachectl(), 60, 10);
    repl.shows("set 名前 値 ", "set 名前 値 [NX|XX] [GET] [EX secon…");
    // The screen looks the same before the last space has been read.
    crate::support::wait_until("the cursor follows the space", || {
        repl.terminal.screen().cursor_position() == (0, 35)
    });
}

#[test]
fn the_right_arrow_takes_a_suggestion_and_never_a_usage() {
    let server = Server::redis();
    let mut repl = Repl::start(server.cachectl());
    repl.run("incr visits 5");
    repl.shows("incr v", "incr visits 5");
    assert_eq!(repl.run("incr v\x1b[C"), "10");
    assert_eq!(repl.run("incr v"), "1");
    assert_eq!(repl.run("incr w \x1b[C"), "1");
}

#[test]
fn the_server_is_asked_about_other_commands_only_when_they_are_typed() {
    let server = Server::redis();
    let mut repl = Repl::start(server.cachectl());
    repl.shows("lrange ", "lrange key start stop");
    let was_asked = || server.raw("info commandstats\r\n").contains("cmdstat_command");
    assert!(!was_asked());
    repl.terminal.send("\x15lolwut ");
    wait_until("the server is asked", was_asked);
    let has_docs = server.raw("command docs lolwut\r\n").contains("summary");
    wait_until("the hint shows", || {
        repl.terminal.send("\x15\x0clolwut version ");
        repl.prompt().ends_with(if has_docs { "lolwut version version" } else { "lolwut version" })
    });
}

#[test]
fn commands_keys_and_strings_are_highlighted_unless_colour_is_off() {
    let server = Server::redis();
    for (program, is_painted) in [
        (server.cachectl(), true),
        (server.cachectl().env("NO_COLOR", "1"), false),
        (server.cachectl().arg("--color=never"), false),
        (server.cachectl().env("NO_COLOR", "1").arg("--color=always"), true),
    ] {
        let mut repl = Repl::start(program);
        repl.run(if is_painted { "ping --color never" } else { "ping --color always" });
        repl.shows("setnx name \"text\"", "setnx name \"text\"");
        let colors = ["Redis", "name", "\"text"].map(|text| cell(&repl, text).fgcolor());
        assert_eq!(
            colors,
            if is_painted { [4, 6, 2].map(Color::Idx) } else { [Color::Default; 3] }
        );
        assert_eq!(cell(&repl, "setnx").bold(), is_painted);
        repl.shows("llen ", "llen key");
        assert!(cell(&repl, "key").dim());
    }
}
