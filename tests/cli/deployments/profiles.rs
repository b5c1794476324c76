//! Named targets in the config file.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use super::certificates::Certificates;
use super::{enter, held, tls};
use crate::support::{Cachectl, Outcome, Server, cachectl, free_port};

struct Config(TempDir);

impl Config {
    fn new(text: impl AsRef<[u8]>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("config.toml"), text).unwrap();
        Self(folder)
    }

    /// The profile `prod` for a server, with more settings from line 3 on.
    fn prod(server: &Server, settings: &str) -> Self {
        Self::new(format!("[profiles.prod]\nurl = '{}'\n{settings}\n", server.url()))
    }

    fn cachectl(&self) -> Cachectl {
        cachectl().env("CACHECTL_CONFIG", self.0.path().join("config.toml"))
    }

    fn run(&self, line: &str) -> Outcome {
        self.cachectl().line(line).run()
    }
}

#[test]
fn a_profile_works_wherever_a_target_does() {
    let (server, other) = (Server::redis(), Server::memcached());
    let config = Config::prod(&server, "prefix = 'app:'\ncolor = 'Red'");
    config.run("@prod incr n").ok();
    config.run("-u @prod incr n").ok();
    config.cachectl().env("CACHECTL_URL", "@prod").line("incr n").run().ok();
    config.cachectl().arg(other.url()).stdin("connect @prod\nincr n\n").run().ok();
    enter(&mut config.cachectl().arg("@prod").on_terminal(120, 30), "incr n", "prod");
    assert_eq!(held(&server, "app:n").unwrap(), "5");
    config.run("@prdo get k").fails(2, "did you mean `prod`");
}

#[test]
fn the_file_is_found_in_the_config_folder() {
    let server = Server::redis();
    let folder = server.path(".config/cachectl");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("config.toml"), format!("profiles.dev.url = '{}'", server.url()))
        .unwrap();
    cachectl().env("HOME", server.path("")).line("@dev ping").run().ok();
    cachectl().env("XDG_CONFIG_HOME", server.path(".config")).line("@dev ping").run().ok();
    cachectl().line("@dev ping").run().fails(2, ".config/cachectl/config.toml");
    cachectl().line("profiles").run().fails(0, "no profiles yet");
}

#[test]
fn a_mistake_is_an_error_with_its_line_and_leaves_nothing_writable() {
    let server = Server::redis();
    Config::prod(&server, "read_only = true").run("@prod set k v").fails(2, "read-only");
    for mistake in [
        "readonly = true",
        "read-only = true",
        "Read_Only = true",
        "read_only = 'true'",
        "read_only = yes",
        "color = 'rde'",
        "url = 'redis://twice.test'",
        "[profile.other]",
        "[profiles.prod.guards]",
    ] {
        Config::prod(&server, mistake).run("@prod set k v").fails(2, "config.toml, line 3: ");
    }
    let above = Config::new(format!("read_only = true\n[profiles.prod]\nurl = '{}'", server.url()));
    above.run("@prod set k v").fails(2, "line 1: unknown field `read_only`");
    assert_eq!(held(&server, "k"), None);
    above.run(&format!("{} ping", server.url())).ok();
}

#[test]
fn the_file_may_be_saved_as_people_save_files() {
    let server = Server::redis();
    let text =
        format!("# Café\n\n[profiles.prod]\n\turl = ' {} '  \nread_only = true", server.url());
    for saved in [text.replace('\n', "\r\n"), format!("\u{feff}{text}")] {
        Config::new(saved).run("@prod set k v").fails(2, "read-only");
    }
    for pasted in [text.replace(" = ", "\u{a0}= "), text.replace('\'', "’")] {
        Config::new(pasted).run("@prod ping").fails(2, "typographic space or quote");
    }
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let latin1 = text.chars().map(|character| character as u8).collect();
    for saved in [utf16(&format!("\u{feff}{text}")), utf16(&text.replace('é', "e")), latin1] {
        Config::new(saved).run("@prod ping").fails(2, "save the file as UTF-8");
    }
}

#[test]
fn the_password_comes_from_a_variable_or_a_command() {
    let server = Server::redis_with(&["--requirepass", "open sesame"]);
    let config = Config::prod(&server, "password_env = 'PROD_PASSWORD'");
    config.cachectl().env("PROD_PASSWORD", "open sesame").line("@prod ping").run().ok();
    config.run("@prod ping").fails(4, "$PROD_PASSWORD");
    // It must leave the script on stdin alone.
    let config =
        Config::prod(&server, r#"password_command = "cat; printf 'open sesame\\r\\nnotes'""#);
    assert_eq!(config.cachectl().arg("@prod").stdin("ping\n").run().ok(), "PONG\n");
    let config = Config::prod(&server, "password_command = 'echo open sesame; exit 3'");
    config.run("@prod ping").fails(4, "password_command failed");
    config.run("@prod -a 'open sesame' ping").ok();
    Config::prod(&server, "password_command = 'true'").run("@prod ping").fails(4, "no password");
}

#[test]
fn tls_files_are_found_beside_the_config_file() {
    let files = Certificates::new();
    files.issue("both", "DNS:cache.test", 1);
    let port = free_port();
    let _server = tls::redis(&files, "both", port, true);
    let settings = "cacert = 'ca.crt'\ncert = 'both.crt'\nkey = 'both.key'\nsni = 'cache.test'";
    let profile = |name, scheme| {
        format!("[profiles.{name}]\nurl = '{scheme}://127.0.0.1:{port}'\n{settings}\n")
    };
    fs::write(files.file("config.toml"), profile("safe", "rediss") + &profile("plain", "redis"))
        .unwrap();
    let run = |line| cachectl().env("CACHECTL_CONFIG", files.file("config.toml")).line(line).run();
    run("@safe ping").ok();
    run("@plain ping").fails(2, "TLS settings");
}

#[test]
fn neither_the_listing_nor_an_error_shows_a_password() {
    let config = Config::new(
        "[profiles.b]\nurl = 'redis://app:hunter2@b.test'\nread_only = true\n\
         [profiles.a]\nurl = 'memcached://a.test'\nprefix = 'x:'\npassword_command = 'exit 1'",
    );
    assert_eq!(
        config.run("profiles --json").json(),
        json!([
            {"name": "a", "url": "memcached://a.test", "prefix": "x:", "read_only": false},
            {"name": "b", "url": "redis://***@b.test", "prefix": null, "read_only": true},
        ])
    );
    assert_eq!(config.run("profiles --names").ok(), "a\nb\n");
    for text in [
        "[profiles.a]\nurl = 'redis://app:hunter2@a.test",
        "[profiles.a]\nurl = 'redis://a.test'\npassword = 'hunter2'",
        "[profiles]\na = 'redis://app:hunter2@a.test'",
        "[profiles.a]\nurl = 'redis://app:hunter2'",
    ] {
        for line in ["@a ping", "profiles"] {
            let outcome = Config::new(text).run(line);
            assert!(
                outcome.code == 2 && !format!("{outcome:?}").contains("hunter2"),
                "{outcome:?}"
            );
        }
    }
}
