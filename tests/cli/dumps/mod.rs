//! RDB files and archives as a target, `--snapshot`, and restoring a dump.

mod damage;
mod memory;
mod reading;
mod restoring;
mod snapshots;

use std::fmt::Write;
use std::path::{Path, PathBuf};

use crate::support::{Cachectl, Server, cachectl};

/// By default a server waits 5 seconds for other replicas before it streams a dump.
const AT_ONCE: &[&str] = &["--repl-diskless-sync-delay", "0"];

/// Saves the server's dump under this name in its folder.
fn save(server: &Server, name: &str) -> PathBuf {
    assert_eq!(server.raw("save\r\n"), "+OK\r\n");
    std::fs::rename(server.path("dump.rdb"), server.path(name)).unwrap();
    server.path(name)
}

fn on(file: &Path) -> Cachectl {
    cachectl().in_folder(file.parent().unwrap()).arg(file)
}

/// The text once for each number below `count`, with the number in place of `#`.
fn each(count: usize, text: &str) -> String {
    (0..count).map(|number| text.replace('#', &number.to_string())).collect()
}

fn sorted(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

/// A server with every type in every encoding that it has.
fn server_with_every_type(options: &[&str]) -> Server {
    let server = Server::redis_with(options);
    let (long, integers) =
        ("ab".repeat(40), "0 12 13 -1 127 128 -4096 4096 32768 -8388609 4294967296");
    let mut script = format!(
        "set text hello\nset empty ''\nset \"bin\\xff\\x00\" \"\\x00\\xfe\"\nset 123 45\nset expiring v EX 5000
         set int8 -5\nset int16 300\nset int32 -70000\nset int64 9223372036854775807
         set compressed {}\npfadd unique a b c
         rpush list a b '' {integers} {long}\nrpush list:large {} {}\nrpush list:long {}
         sadd set a b 1\nsadd set:16 1 -2\nsadd set:32 1 70000\nsadd set:64 {integers}\nsadd set:long {}
         hset hash a 1 b two\nhset hash:wide f {long}\nhset hash:long {}\nexpire hash 9000
         zadd zset 1 a 1 b 2.5 c -inf low inf high 1e100 huge\nzadd zset:names 0 a 0 b 0 c 0 d\nzadd zset:long {}
         xadd stream:empty 5-5 a b\nxdel stream:empty 5-5\n{}xadd stream 400-0 other {long} more 7
         xgroup create stream readers 0\nxgroup create stream idle $
         xreadgroup group readers ann count 3 streams stream >\nxreadgroup group readers bob count 2 streams stream >
         xgroup createconsumer stream idle cy\nxack stream readers 1-1\nxdel stream 2-1 150-1\n",
        "abcdefghij".repeat(300),
        // With its header this takes 16,383 bytes, where the size of a listpack's entry grows.
        "x".repeat(16_378),
        "y".repeat(5000),
        each(3000, "item# "),
        each(600, "m# "),
        each(600, "f# v# "),
        each(200, "#.5 m# "),
        each(250, "xadd stream #-1 n # kind same\n"),
    );
    if server.has_command("hpexpire") {
        script += "hset hash:ttl a 1 b 2 c 3\nhexpire hash:ttl 7000 FIELDS 1 a\nhexpire hash:ttl 8000 FIELDS 1 c
                   hexpire hash:long 7000 FIELDS 2 f1 f2\nhexpire hash:long 8000 FIELDS 1 f3\n";
    }
    if server.has_command("xnack") {
        writeln!(script, "xnack stream readers FAIL IDS 1 3-1").unwrap();
    }
    server.script(script).ok();
    server
}

/// Adds the keys that only the same kind of server can restore, and returns their types.
fn add_own_types(server: &Server) -> Vec<&'static str> {
    let all = [
        ("vadd", "vectorset", "vadd own:vectorset VALUES 2 1 2 point"),
        ("arset", "array", "arset own:array 0 short -5 3.5 'a much longer element than that'"),
        ("xcfgset", "stream", "xadd own:stream IDMP producer one * a b"),
    ];
    let known = all.into_iter().filter(|(command, ..)| server.has_command(command));
    known.map(|(_, name, line)| (name, server.run(line).ok()).0).collect()
}
