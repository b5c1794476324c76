//! The profiles and the history of release 0.1.0 open whole. Its archives are in `moving_data`.

use std::fs;

use serde_json::json;

use super::certificates::Certificates;
use super::{column, enter, tls};
use crate::support::{Server, cachectl, free_port};

const CONFIG: &str = include_str!("config-0.1.0.toml");
const HISTORY: &str = include_str!("history-0.1.0.txt");

#[test]
fn every_setting_of_a_profile_has_its_effect() {
    let (files, port) = (Certificates::new(), free_port());
    files.issue("server", "DNS:cache.test", 1);
    files.issue("client", "DNS:client.test", 1);
    let redis = tls::redis(&files, "server", port, true);
    redis.script("acl setuser app on '>open sesame' ~* +@all\nselect 2\nset café:k two").ok();
    let pool = [Server::memcached(), Server::memcached()];
    let config = CONFIG
        .replace("TLS_PORT", &port.to_string())
        .replace("REDIS", &redis.address())
        .replace("MEMCACHED", &pool[0].address())
        .replace("OTHER_POOL_NODE", &pool[1].address());
    fs::write(files.file("config.toml"), config).unwrap();
    let program = |line: &str| {
        cachectl()
            .env("CACHECTL_CONFIG", files.file("config.toml"))
            .env("HOME", files.file(""))
            .env("STAGING_PASSWORD", "open sesame")
            .line(line)
    };

    assert_eq!(program("profiles --names").run().ok().lines().count(), 11);
    for line in ["@prod get k", "@login get café:k"] {
        assert_eq!(program(line).run().ok(), "two");
    }
    program("@prod set k v").run().fails(2, "read-only");
    assert_eq!(program("@staging.eu acl whoami").run().ok().trim(), "app");
    program("@staging.eu set k v").run().ok();
    program("@sessions set k v").run().ok();
    assert_eq!(pool.iter().filter(|node| node.run("get session:k").code == 0).count(), 1);
    for (profile, color) in [("@prod", 11), ("@staging.eu", 1)] {
        let terminal = program(profile).on_terminal(120, 30);
        terminal.wait_until(|screen| screen.trim_end().ends_with('>'));
        let screen = terminal.screen();
        let first_cell = screen.cell(screen.cursor_position().0, 0).unwrap();
        assert_eq!(first_cell.fgcolor(), vt100::Color::Idx(color));
    }
}

#[test]
fn every_entry_of_a_history_is_listed_recalled_and_kept() {
    let server = Server::redis();
    let path = server.path("state/cachectl/history");
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, HISTORY).unwrap();
    let program = || server.cachectl().env("XDG_STATE_HOME", server.path("state"));

    let listed = program().line("--json history").run().ok();
    assert_eq!(column(listed.as_bytes(), "line"), json!(HISTORY.lines().collect::<Vec<_>>()));
    let mut terminal = program().on_terminal(120, 30);
    enter(&mut terminal, "\x12set motd", "OK");
    assert_eq!(server.run("get motd").ok(), "two\nlines, a \"quote\" and a \\ backslash");
    let recalled = HISTORY.lines().nth(1).unwrap();
    assert_eq!(fs::read_to_string(path).unwrap(), format!("{HISTORY}{recalled}\n"));
}
