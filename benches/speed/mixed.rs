//! A million keys of mixed types: as a dump, on a server, and 20 ms away.

use std::path::PathBuf;
use std::time::Duration;

use crate::data::{Files, KEYS, mixed_line};
use crate::delay;
use crate::measure::{Job, header};
use crate::peers::{COLUMNS, compare, report};
use crate::servers::Server;

/// A server with the keys, and the file of commands that made them.
fn filled(files: &Files) -> (Server, PathBuf) {
    let (redis, commands) = (Server::redis(), files.resp("mixed", (0..KEYS).map(mixed_line)));
    redis.redis_cli("--pipe").stdin(&commands).output();
    (redis, commands)
}

pub fn dumps() {
    header(COLUMNS);
    let files = Files::new();
    let (redis, commands) = filled(&files);
    redis.redis_cli("save").output();
    let dump = redis.folder.path().join("dump.rdb").display().to_string();
    let on_dump = |line: &str| Job::new(&format!("cachectl {dump} {line}"));
    let check = Job::new(&format!("redis-check-rdb {dump}"));
    let checked =
        compare("`keys` of a dump", &on_dump("keys").printing(KEYS), "redis-check-rdb", &check);
    report("`export` of a dump", on_dump("export -").median(), "redis-check-rdb", checked);
    report(
        "`grep` in a dump",
        on_dump("grep ann@example.com").median(),
        "redis-check-rdb",
        checked,
    );

    let piped = Job::shell(&format!("cachectl {} export - | grep ann@example.com", redis.url()));
    compare(
        "`grep` on a server",
        &redis.cachectl("grep ann@example.com"),
        r"export - \| grep",
        &piped,
    );

    let (archive, other) = (files.folder().join("archive").display().to_string(), Server::redis());
    redis.cachectl(&format!("export {archive}")).output();
    let import = |file: &str| other.cachectl(&format!("import {file}")).after(&other.flush());
    let pipe = other.redis_cli("--pipe").stdin(&commands).after(&other.flush());
    let loaded = compare("`import` of a dump", &import(&dump), "redis-cli --pipe", &pipe);
    report("`import` of an archive", import(&archive).median(), "redis-cli --pipe", loaded);

    // Each peer gets a dump that its own server wrote.
    let valkey = Server::valkey();
    valkey.redis_cli("--pipe").stdin(&commands).output();
    valkey.redis_cli("save").output();
    let dump = valkey.folder.path().join("dump.rdb").display().to_string();
    let ours = Job::new(&format!("cachectl {dump} analyze"));
    let stats = Job::new(&format!("valkey-check-rdb {dump} --stats"));
    compare("`analyze` of a dump", &ours, "valkey-check-rdb --stats", &stats);
}

pub fn far_away() {
    header(COLUMNS);
    let files = Files::new();
    let (redis, _) = filled(&files);
    let port = delay::in_front_of(&redis, Duration::from_millis(20));
    let ours = |line: &str| Job::new(&format!("cachectl -p {port} {line}"));
    let peer = |line: &str| Job::new(&format!("redis-cli -p {port} {line} --count 1000"));
    let keys = ours("keys").printing(KEYS);
    compare("`keys`, 20 ms away", &keys, "redis-cli --scan --count 1000", &peer("--scan"));
    compare(
        "`analyze`, 20 ms away",
        &ours("analyze"),
        "redis-cli --memkeys --count 1000",
        &peer("--memkeys"),
    );
    let listed = keys.run();
    for line in ["export -", "grep ann@example.com"] {
        compare(
            &format!("`{line}`, 20 ms away"),
            &ours(line),
            "the same on loopback",
            &redis.cachectl(line),
        );
    }
    let deleted = ours("delete --match session:* --yes").run();
    report("`delete --match`, 400,000 keys, 20 ms away", deleted, "keys", listed);
}
