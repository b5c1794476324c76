//! Reading records from a Redis that is in use: no harm to it, and no copy of a state it never had.

mod bounds;
mod follow;
mod follow_under_load;
mod mirror;
mod named_keys;
mod races;
mod streams;
mod under_load;
mod unmeasured;

use crate::support::{Cachectl, Server, cachectl};

/// The logins of a user who may do anything, and of one who is denied MULTI, WATCH, EVAL and MEMORY.
const USERS: [&str; 2] = ["default", "reader"];

/// A server that knows both `USERS`.
fn server_with(options: &[&str]) -> Server {
    let server = Server::redis_with(options);
    server.raw("acl setuser reader on nopass ~* +@read -memory\r\n");
    server
}

fn as_user(user: &str, address: &str) -> Cachectl {
    cachectl().arg(format!("redis://{user}:x@{address}"))
}

/// Runs a Lua script on the server, and returns the raw reply.
fn lua(server: &Server, script: &str) -> String {
    let reply =
        server.raw(format!("*3\r\n$4\r\neval\r\n${}\r\n{script}\r\n$1\r\n0\r\n", script.len()));
    assert!(!reply.starts_with('-'), "{reply}");
    reply
}

/// Of a line of an archive.
fn expiry(line: &str) -> Option<u64> {
    line.parse::<serde_json::Value>().unwrap()["expires_at"].as_u64()
}

/// Imports the archive into an empty server, which must then equal `source`.
#[track_caller]
fn assert_restores(archive: &[u8], source: &Server) -> Server {
    let copy = Server::redis();
    copy.cachectl().line("import -").stdin(archive).run().ok();
    assert_eq!(source.run(&format!("diff {}", copy.url())).ok(), "");
    copy
}
