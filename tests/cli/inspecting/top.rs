use rustix::process::Signal;

use super::fill;
use crate::support::{Server, both};

#[test]
fn a_pipe_gets_one_row_per_interval() {
    for server in both() {
        fill(&server, "key:#", 3);
        let rows = server.run("top --interval 20ms --count 3 --json").ok();
        assert_eq!(rows.lines().count(), 3);
        let row: serde_json::Value = serde_json::from_str(rows.lines().last().unwrap()).unwrap();
        assert!(row["items"] == 3 && row["bytes_out_per_second"].as_u64() > Some(0), "{row}");
        assert_eq!(server.run("top --interval 20ms --count 2 --csv").ok().lines().count(), 3);
    }
}

#[test]
fn it_survives_a_restart() {
    for mut server in both() {
        let running = server.cachectl().line("top --interval 50ms --json").spawn();
        running.wait_for(r#""status":"up""#);
        server.kill();
        running.wait_for(r#""status":"down""#);
        server.restart();
        fill(&server, "key:#", 7);
        running.wait_for(r#""items":7"#);
        running.signal(Signal::INT);
        assert!(!running.finish().exits(130).contains(":-"));
        server.kill();
        server.run("top").fails(4, "cannot connect");
    }
}

#[test]
fn the_terminal_is_restored_however_it_ends() {
    let server = Server::redis();
    for (keys, code) in [("q", 0), ("\x03", 130), ("", 143)] {
        let mut terminal = server.cachectl().line("top --interval 50ms").on_terminal(60, 24);
        terminal.wait_until(|screen| screen.contains("q quits") && screen.contains('█'));
        assert!(terminal.screen().alternate_screen());
        match keys {
            "" => terminal.signal(Signal::TERM),
            keys => terminal.send(keys),
        }
        assert_eq!(terminal.finish(), code);
        terminal.wait_until(|screen| !screen.contains("q quits"));
        assert!(terminal.echoes());
        assert!(!terminal.screen().alternate_screen() && !terminal.screen().hide_cursor());
    }
}
