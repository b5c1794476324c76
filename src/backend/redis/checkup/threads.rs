//! Which commands hold up the thread that serves all clients.

use crate::backend::RawStats;
use crate::backend::redis::info::version;

/// The modules of Redis whose commands are known to stay on that thread.
const SINGLE_THREADED: &[&str] = &["json", "bf", "cf", "cms", "topk", "tdigest"];

/// The slow log and INFO commandstats include the time that a command spends on other threads, as
/// that of any module may. `name` may have a `|subcommand`.
pub fn holds_all_clients(name: &str, info: &RawStats) -> bool {
    let name = name.split('|').next().unwrap_or(name).to_ascii_lowercase();
    let name = name.as_str();
    match name.split_once('.') {
        Some((module, _)) => SINGLE_THREADED.contains(&module),
        None if matches!(name, "flushall" | "flushdb") => {
            version(info, "redis_version") < Some((7, 4))
        }
        // Vector sets are a module whose commands have no prefix.
        None => !matches!(name, "vsim" | "vadd"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_holds_all_clients_unless_it_is_known_not_to() {
        let info = RawStats::of_lines(b"redis_version:8.0.0");
        for name in ["keys", "DEBUG", "lolwut", "client|list", "json.get", "vemb"] {
            assert!(holds_all_clients(name, &info), "{name}");
        }
        for name in ["VSIM", "vadd", "ft.search", "flushall"] {
            assert!(!holds_all_clients(name, &info), "{name}");
        }
    }
}
