//! While slots move, no command is lost, repeated or reordered on its key.

use std::thread;

use serde_json::json;

use super::{ON_NODE, lines};
use crate::support::{Cluster, cachectl, wait_until};

#[test]
fn a_running_script_does_not_notice() {
    const KEYS: [&str; 6] = ["a", "{a}2", "b", "{b}2", "c", "{c}2"];
    let cluster = Cluster::start();
    // Each counter answers with its position, so any slip shows in the output.
    let line = |n: usize| match n % 7 {
        6 => "exists a {a}2 b".into(),
        key => format!("incr {}", KEYS[key]),
    };
    let answer = |n: usize| if n % 7 == 6 { "3".into() } else { (n / 7 + 1).to_string() };
    let mut script = cluster.seed().cachectl().spawn();
    script.send(&lines(7, line));
    script.wait_for("3");
    let mut count = 7;
    thread::scope(|scope| {
        let resharding = scope.spawn(|| {
            for round in 0..3 {
                for (home, key) in ON_NODE.into_iter().enumerate() {
                    let (from, to) = ((home + round) % 3, (home + round + 1) % 3);
                    let migration = cluster.migration(key, from, to);
                    migration.move_key(key);
                    let asked = || cluster.nodes[from].raw("info errorstats\r\n").contains("_ASK");
                    wait_until("the script meets the migration", asked);
                    migration.finish();
                    cluster.nodes[from].raw("config resetstat\r\n");
                    wait_until("the nodes agree", || {
                        let views =
                            cluster.nodes.iter().map(|node| node.raw(format!("type {key}\r\n")));
                        let new_owner = format!(":{}\r\n", cluster.nodes[to].port);
                        views.filter(|view| view.ends_with(&new_owner)).count() == 2
                    });
                }
            }
        });
        while !resharding.is_finished() {
            script.send(&lines(700, line));
            count += 700;
        }
    });
    let output = script.finish().ok();
    let slip = output.lines().enumerate().find(|(n, found)| *found != answer(*n));
    assert_eq!((slip, output.lines().count()), (None, count));
}

#[test]
fn a_command_on_half_moved_keys_is_not_overtaken() {
    let cluster = Cluster::start();
    cluster.seed().run("mset {a}1 old {a}2 old").ok();
    let migration = cluster.migration("a", 2, 1);
    migration.move_key("{a}1");
    let mut script = cluster.seed().cachectl().spawn();
    script.send("get c\nmset {a}1 new {a}2 new\nappend {a}2 er\nget {a}2\n");
    wait_until("the command is turned away", || {
        let errors = cluster.nodes[2].raw("info errorstats\r\n");
        errors.contains("TRYAGAIN") || errors.contains("_ASK")
    });
    migration.finish();
    assert_eq!(script.finish().ok(), "\nOK\n5\nnewer\n");
}

#[test]
fn a_key_in_transit_is_read_and_located() {
    let cluster = Cluster::start();
    let seed = cluster.seed();
    seed.run("set a 1").ok();
    let migration = cluster.migration("a", 2, 1);
    migration.move_key("a");
    assert_eq!(seed.run("get a").ok(), "1");
    let place = seed.run("locate a --json").json();
    assert_eq!(place["belongs_on"], cluster.nodes[2].address());
    assert_eq!(place["found_on"], json!([cluster.nodes[1].address()]));

    // This user is denied ASKING, and so waits for the slot to arrive.
    for node in &cluster.nodes {
        node.raw("acl setuser reader on >sesame ~* +@read\r\n");
    }
    let url = format!("redis://reader:sesame@{}", seed.address());
    let reading = cachectl().arg(url).line("get a").spawn();
    wait_until("it is denied", || cluster.nodes[1].raw("acl log\r\n").contains("asking"));
    migration.finish();
    assert_eq!(reading.finish().ok(), "1");
}
