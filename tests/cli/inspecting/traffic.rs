use rustix::process::Signal;
use serde_json::{Value, json};

use super::row;
use crate::support::{Server, both};

#[test]
fn monitor_shows_each_matching_operation_once() {
    for server in both() {
        let running = server
            .cachectl()
            .line("--prefix app| --read-only monitor --match a* --count 3 --json")
            .spawn();
        running.wait_for("Watching");
        server
            .script("set a1 v\nset app|b v\nget \"app|a b\"\nset \"app|a b\" v\nget app|a2\n")
            .ok();
        let seen: Vec<Value> =
            running.finish().ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let commands: Vec<_> =
            seen.iter().map(|row| row["command"].as_str().unwrap().to_lowercase()).collect();
        assert_eq!(
            (&*commands[0], &commands[1][..9], &*commands[2]),
            ("get \"a b\"", "set \"a b\"", "get a2")
        );
        assert_eq!(seen[1]["keys"], json!(["a b"]));
    }
}

#[test]
fn monitor_ends_at_ctrl_c_or_with_the_server() {
    for mut server in both() {
        let watch = || {
            let running = server.cachectl().line("monitor").spawn();
            running.wait_for("Watching");
            running
        };
        let (interrupted, cut_off) = (watch(), watch());
        server.run("set \"k\\x1b[2J\" v").ok();
        interrupted.wait_for("k\\x1b[2J");
        interrupted.signal(Signal::INT);
        interrupted.finish().exits(130);
        server.kill();
        cut_off.finish().fails(4, &server.address());
    }
}

#[test]
fn hot_ranks_keys_and_prefixes() {
    for server in both() {
        let running = server.cachectl().line("hot --for 4s --json").spawn();
        running.wait_for("Watching");
        server
            .script(
                "get user:1:cart\n".repeat(30) + &"set user:2:cart v\n".repeat(10) + "get page\n",
            )
            .ok();
        let report = running.finish().json();
        assert_eq!(report["operations"], 41);
        assert_eq!(
            (&report["keys"][0]["key"], &report["keys"][0]["operations"]),
            (&json!("user:1:cart"), &json!(30))
        );
        let carts = row(&report["prefixes"], "prefix", "user:*:cart");
        assert_eq!((&carts["operations"], &carts["writes"]), (&json!(40), &json!(10)));
    }
}

#[test]
fn a_server_that_hides_its_traffic_says_so() {
    Server::memcached_with(&["-W"]).run("hot").fails(3, "will not show its traffic");
    super::as_user(&Server::redis(), "~* +@read").line("monitor").run().fails(3, "+monitor");
}
