use std::fs;

use rustix::process::Signal;

use crate::support::{Server, cachectl, wait_until};

const UNSAFE: [char; 5] = ['\u{200f}', '\u{2028}', '\u{61c}', '\u{202e}', '\u{9b}'];

#[test]
fn unsafe_characters_never_reach_a_terminal() {
    let server = Server::redis();
    let text = format!("a{}z", String::from_iter(UNSAFE));
    server.run(&format!("mset {text} {text} k {text}")).ok();
    for line in [
        "keys",
        "keys --raw",
        "keys --json",
        "keys --csv",
        "get k",
        "get k --out /dev/tty",
        "--trace get k",
        &format!("expire k {text}"),
    ] {
        let mut terminal = server.cachectl().line(line).on_terminal(200, 50);
        terminal.finish();
        terminal.wait_until(|screen| screen.contains("a\\") && screen.contains('z'));
        let shown = String::from_utf8_lossy(&terminal.bytes()).into_owned();
        assert!(!shown.contains(UNSAFE), "{line}: {shown:?}");
    }
    server.run("get k --out saved").ok();
    assert_eq!(fs::read_to_string(server.path("saved")).unwrap(), text);
}

#[test]
fn a_history_entry_with_a_direction_mark_is_kept_in_a_safe_spelling() {
    let state = tempfile::tempdir().unwrap();
    fs::create_dir(state.path().join("cachectl")).unwrap();
    fs::write(state.path().join("cachectl/history"), "get a\u{200f}b é\n").unwrap();
    let listed = cachectl().env("XDG_STATE_HOME", state.path()).line("--json history").run();
    assert_eq!(listed.json()[0]["line"], r#"get "a\xe2\x80\x8fb" é"#);
}

#[test]
fn a_signal_at_the_password_prompt_restores_echo() {
    for (signal, code) in [(Signal::TERM, 143), (Signal::HUP, 129), (Signal::INT, 130)] {
        let mut terminal = cachectl().line("--askpass ping").on_terminal(80, 24);
        wait_until("echo is off", || !terminal.echoes());
        terminal.signal(signal);
        assert_eq!(terminal.finish(), code);
        assert!(terminal.echoes(), "{code}");
    }
}
