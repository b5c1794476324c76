//! Far from the server, a scan has several pages on their way, and still finds each key once.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::fill;
use super::relay::{bulk_string, far_from, with_hook};
use crate::support::Server;

fn populate(server: &Server, prefix: &str, count: usize) {
    let script = format!("for n = 1, {count} do redis.call('set', '{prefix}' .. n, 'v') end");
    server.raw(format!("eval \"{script}\" 0\r\n"));
}

#[test]
fn ranges_cover_every_key_once() {
    let server = Server::redis();
    populate(&server, "key:", 60_000);
    // `analyze` keeps no record of the keys, so a repeat would show in its count.
    assert_eq!(far_from(&server).line("analyze --json").run().json()["keys"], 60_000);
    assert_eq!(far_from(&server).line("analyze key:1?? --json").run().json()["keys"], 100);
    assert_eq!(far_from(&server).line("keys --count").run().ok(), "60000\n");
    assert_eq!(far_from(&server).line("delete --match * --yes").run().ok(), "60000\n");
    assert_eq!(server.raw("dbsize\r\n"), ":0\r\n");
}

#[test]
fn no_key_is_missed_while_the_table_grows_or_shrinks() {
    for change in ["set', 'new:' .. n, 'v", "del', 'gone:' .. n, 'v"] {
        let server = Server::redis();
        populate(&server, "gone:", 60_000);
        fill(&server, "stays:", 2000);
        let running = far_from(&server).line("keys stays:*").spawn();
        running.wait_for("stays:");
        server.raw(format!("eval \"for n = 1, 60000 do redis.call('{change}') end\" 0\r\n"));
        assert_eq!(running.finish().ok().lines().collect::<HashSet<_>>().len(), 2000);
    }
}

#[test]
fn only_a_known_server_is_sent_cursors_that_it_did_not_give() {
    let server = Server::redis();
    populate(&server, "key:", 20_000);
    for is_known in [true, false] {
        let cursors = Arc::<Mutex<Vec<u64>>>::default();
        let (seen, info) =
            (cursors.clone(), server.raw("info\r\n").replace("executable:", "other:"));
        let program = with_hook(&server, move |words| {
            if words[0] == "SCAN" {
                seen.lock().unwrap().push(words[1].parse::<u64>().unwrap().reverse_bits());
            }
            (words == ["INFO"]).then(|| thread::sleep(Duration::from_millis(20)))?;
            (!is_known).then(|| bulk_string(info.split_once("\r\n").unwrap().1))
        });
        assert_eq!(program.line("keys --count").run().ok(), "20000\n");
        assert_eq!(cursors.lock().unwrap().is_sorted(), !is_known);
    }
}
