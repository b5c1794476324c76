//! Logins of the sentinels' own, and passwords that expire.

use std::fs;

use super::enter;
use super::sentinel::sentinel;
use crate::support::{Server, cachectl};

#[test]
fn the_sentinels_may_have_a_login_of_their_own() {
    let primary = Server::redis_with(&["--requirepass", "sesame"]);
    let users = "user default off\nuser watcher on >tower ~* +@all";
    let sentinel = sentinel(primary.port, &format!("sentinel auth-pass main sesame\n{users}"));
    let url = format!("redis+sentinel://:sesame@{}/main", sentinel.address());
    let with = |query: &str| cachectl().arg(format!("{url}?{query}"));
    let user = "sentinel_username=watcher";
    with(&format!("{user}&sentinel_password=tower")).line("set k v").run().ok();
    with(user).env("CACHECTL_SENTINEL_PASSWORD", "tower").line("nodes").run().ok();
    with(user).line("get k").run().fails(4, "no password");
    for query in [String::new(), format!("{user}&sentinel_password=wrong")] {
        let outcome = with(&query).line("get k").run();
        outcome.fails(4, &format!("cannot log in at {}", sentinel.address()));
        outcome.fails(4, "CACHECTL_SENTINEL_PASSWORD");
    }
    let config = primary.path("config.toml");
    let profile = format!("url = '{url}?{user}'\nsentinel_password_command = 'echo tower'");
    fs::write(&config, format!("[profiles.prod]\n{profile}")).unwrap();
    assert_eq!(cachectl().env("CACHECTL_CONFIG", config).line("@prod get k").run().ok(), "v");
}

#[test]
fn the_password_command_runs_again_once_its_token_has_expired() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("users", "app:first\n");
    let users = folder.path().join("users");
    let mut memcached = Server::memcached_with(&["-Y", users.to_str().unwrap()]);
    let redis = Server::redis();
    redis.raw("acl setuser app on >first ~* +@all\r\n");
    write("token", "first");
    let mut sessions = [&redis, &memcached].map(|server| {
        let url = server.url().replace("://", "://app@");
        let command = format!("echo >>runs-{}; cat token", server.port);
        write(
            "config.toml",
            &format!("[profiles.prod]\nurl = '{url}'\npassword_command = '{command}'"),
        );
        let program = cachectl().in_folder(folder.path()).env("CACHECTL_CONFIG", "config.toml");
        let mut repl = program.arg("@prod").on_terminal(200, 60);
        enter(&mut repl, "set k v", "OK");
        enter(&mut repl, "keys", "k");
        (repl, folder.path().join(format!("runs-{}", server.port)))
    });
    write("token", "second");
    write("users", "app:second\n");
    redis.raw("acl setuser app resetpass >second\r\nclient kill user app\r\n");
    memcached.restart();
    for (repl, runs) in &mut sessions {
        enter(repl, "set k w", "OK");
        enter(repl, "keys", "k");
        assert_eq!(fs::read_to_string(runs).unwrap().len(), 2);
    }
}
