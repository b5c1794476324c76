use rustix::process::Signal;
use vt100::{Color, MouseProtocolMode};

use super::{Browser, fill};
use crate::support::{Server, Terminal, cachectl, wait_until};

#[track_caller]
fn assert_restored(terminal: &Terminal) {
    wait_until("the main screen is back", || !terminal.screen().alternate_screen());
    let screen = terminal.screen();
    assert!(!screen.hide_cursor() && screen.mouse_protocol_mode() == MouseProtocolMode::None);
    wait_until("the terminal echoes", || terminal.echoes());
}

#[test]
fn it_is_restored_however_the_browser_ends() {
    let server = Server::redis();
    for (keys, code) in [("q", 0), ("\x03", 130), ("", 143)] {
        for program in [server.cachectl(), cachectl().arg("sandbox")] {
            let mut browser = Browser::start(program.arg("browse"));
            browser.press("2", "hit ratio");
            match keys {
                "" => browser.terminal.signal(Signal::TERM),
                keys => browser.terminal.send(keys),
            }
            assert_eq!(browser.terminal.finish(), code);
            assert_restored(&browser.terminal);
        }
    }
}

#[test]
fn ctrl_z_leaves_the_screen_and_draws_it_again() {
    let server = Server::redis();
    let mut browser = Browser::of(&server);
    // With no shell above it, the process is not stopped, and so resumes at once.
    browser.press("\x1a?", "show this list");
    let written = String::from_utf8_lossy(&browser.terminal.bytes()).into_owned();
    assert_eq!(
        [written.matches("\x1b[?1049l").count(), written.matches("\x1b[?1049h").count()],
        [1, 2]
    );
}

#[test]
fn it_needs_a_terminal_and_a_server() {
    let server = Server::redis();
    server.run("browse").fails(2, "needs a terminal");
    server.script("browse").fails(2, "needs a terminal");
    assert!(server.run("browse --help").ok().contains("browse [pattern]"));
    assert_eq!(cachectl().arg("browse").on_terminal(80, 24).finish(), 4);
}

#[test]
fn it_opens_from_the_repl_and_returns_there() {
    let server = Server::redis();
    let mut terminal = server.cachectl().on_terminal(80, 24);
    terminal.wait_for("> ");
    terminal.send("browse\r");
    terminal.wait_for("Prefixes");
    terminal.send("q");
    terminal.wait_until(|screen| screen.matches("> ").count() == 2);
    terminal.send("ping\r");
    terminal.wait_for("PONG");
}

#[test]
fn a_servers_text_is_never_a_control_sequence() {
    let server = Server::redis();
    let hostile = r#""\x1b]0;owned\x07\x1b[5m\xc2\x9b2J\xe2\x80\xae東京""#;
    server
        .script(format!(
            "hset {hostile} {hostile} {hostile}\nset {} {hostile}",
            hostile.replace('東', ":1")
        ))
        .ok();
    let mut browser = Browser::of(&server);
    browser.terminal.send("\r\r");
    browser.shows_row("string ·");
    browser.press("hj\r", "1 of 1");
    browser.press("\r", " › ");
    browser.press("d", "This will");
    let written = String::from_utf8_lossy(&browser.terminal.bytes()).into_owned();
    assert!(written.contains('東'));
    for sequence in ["\x1b]0", "\x07", "\x1b[5m", "\u{9b}", "\u{202e}"] {
        assert!(!written.contains(sequence), "{sequence:?}");
    }
}

#[test]
fn it_fits_any_size_and_needs_no_colour() {
    let server = Server::redis();
    fill(&server);
    server.run(&format!("set {} v", "東".repeat(40))).ok();
    let mut browser = Browser::start(server.cachectl().env("NO_COLOR", "1").arg("browse"));
    browser.press("\r\x1b[F", "東…");
    for (columns, rows) in [(1, 1), (9, 4), (30, 7), (160, 40), (80, 24)] {
        browser.terminal.resize(columns, rows);
        let clears =
            |terminal: &Terminal| memchr::memmem::find_iter(&terminal.bytes(), b"\x1b[2J").count();
        let before = clears(&browser.terminal);
        browser.terminal.send("\x0c");
        wait_until("it is drawn again", || clears(&browser.terminal) > before);
    }
    browser.terminal.wait_for("q quit");
    let screen = browser.terminal.screen();
    let cells = || {
        (0..24)
            .flat_map(|row| (0..80).map(move |column| (row, column)))
            .flat_map(|(row, column)| screen.cell(row, column))
    };
    assert!(
        cells().all(|cell| cell.fgcolor() == Color::Default) && cells().any(|cell| cell.inverse())
    );
    assert!(
        (3..12).all(|row| screen.cell(row, 79).unwrap().contents() == "┃"),
        "{}",
        screen.contents()
    );
}

#[test]
fn the_mouse_selects_and_scrolls_and_a_paste_does_nothing() {
    let server = Server::redis();
    fill(&server);
    let mut browser = Browser::of(&server);
    browser.press("\x1b[200~dy\x1b[201~\x1b[<0;6;7M\x1b[<0;6;7m", " 3 keys ");
    browser.press("\x1b[<64;6;7M", " 30 keys ");
    browser.press("\x1b[<0;40;6M", "PHP session");
    browser.press("\x1b[<0;11;2M", "hit ratio");
}

#[test]
fn signals_from_outside_restore_the_terminal_in_the_browser_and_in_top() {
    let server = Server::redis();
    for (command, text) in [("browse", "Prefixes"), ("top", "hit ratio")] {
        let mut terminal = server.cachectl().arg(command).on_terminal(80, 24);
        terminal.wait_for(text);
        let count = |code: &[u8]| memchr::memmem::find_iter(&terminal.bytes(), code).count();
        // With no shell above it, the process is not stopped, and so resumes at once.
        terminal.signal(Signal::TSTP);
        wait_until("it has left and come back", || {
            [count(b"[?1049l"), count(b"[?1049h")] == [1, 2]
        });
        terminal.signal(Signal::CONT);
        wait_until("it has set up the terminal again", || count(b"[?1049h") == 3);
        terminal.wait_for(text);
        terminal.signal(Signal::QUIT);
        assert_eq!(terminal.finish(), 131);
        assert_restored(&terminal);
    }
}

#[test]
fn long_names_that_differ_only_in_the_middle_are_told_apart() {
    let server = Server::redis();
    let key =
        |part| format!("set views.decorators.cache.page.{part}.GET.en-us.America.Chicago v\n");
    server.script(key("home") + &key("basket")).ok();
    let browser = Browser::of(&server);
    browser.shows_row("…basket.GET");
    browser.shows_row("…home.GET");
}
