//! `import` of what other tools wrote, and `rename` of many keys.

mod csv;
mod dry_runs;
mod long_keys;
mod memcached_dump;
mod mistakes;
mod protocol;
mod rename;
mod rename_races;

use crate::support::{Outcome, Server};

/// Imports from stdin.
fn import(server: &Server, options: &str, content: impl AsRef<[u8]>) -> Outcome {
    server.cachectl().line(&format!("import - {options}")).stdin(content.as_ref()).run()
}

fn keys(server: &Server) -> Vec<String> {
    let mut keys: Vec<_> = server.run("keys").text().lines().map(String::from).collect();
    keys.sort();
    keys
}

fn get(server: &Server, key: &str) -> String {
    server.cachectl().arg("get").arg(key).run().ok()
}

fn ttl(server: &Server, key: &str) -> i64 {
    server.cachectl().arg("ttl").arg(key).run().ok().trim().parse().unwrap()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}
