use rustix::process::Signal;

use super::{fill, key_count, sorted_lines};
use crate::support::{Cluster, Server, cachectl, wait_until};

#[test]
fn the_tools_cover_every_primary_of_a_cluster() {
    let mut cluster = Cluster::start();
    let seed = cluster.seed();
    let monitor = seed.cachectl().line("monitor --match key:* --count 600 --json").spawn();
    monitor.wait_for("Watching");
    fill(seed, "key:#", 600);
    let seen = monitor.finish().ok();
    assert!(
        cluster.nodes.iter().all(|node| seen.contains(&format!(r#""node":"{}""#, node.address())))
    );
    assert_eq!(key_count(seed), 600);
    assert_eq!(seed.run("analyze --json").json()["keys"], 600);
    assert_eq!(seed.run("stats --json").json()["items"], 600);
    assert_eq!(seed.run("top --interval 20ms --count 1 --json").json()["items"], 600);
    assert!(
        (0..6)
            .all(|number| seed.run(&format!("inspect key:{number} --json")).json()["length"] == 1)
    );
    assert_eq!(seed.run("expire --match key:1* 1h --yes").ok(), "111\n");
    assert_eq!(seed.run("delete --match key:?? --no-ttl --yes").ok(), "80\n");

    let narrowed =
        |line: &str| seed.run(&format!("--node {} {line}", cluster.nodes[1].address())).ok();
    let own: usize = narrowed("keys --min-size 1 --count").trim().parse().unwrap();
    assert_eq!(narrowed("delete --match * --yes"), format!("{own}\n"));
    assert!(own > 100 && key_count(seed) == 520 - own);

    cluster.nodes[2].kill();
    for line in ["keys", "analyze", "stats", "stats memory", "top", "hot", "delete --match * --yes"]
    {
        cluster.seed().run(line).fails(4, &cluster.nodes[2].address());
    }
}

#[test]
fn a_key_in_a_slot_on_the_move_keeps_its_details() {
    let cluster = Cluster::start();
    let from = cluster.seed();
    // `b` is in a slot of the first primary.
    from.run("set b v").ok();
    cluster.migration("b", 0, 1).move_key("b");
    assert!(from.run("keys --long --no-ttl").ok().starts_with("b\tstring\t-1\t"));
}

#[test]
fn a_listing_during_which_slots_moved_is_incomplete() {
    let cluster = Cluster::start();
    fill(cluster.seed(), "key:#", 60);
    let running = cluster.seed().cachectl().line("keys --rate 20").spawn();
    running.wait_for("key:");
    running.signal(Signal::STOP);
    cluster.migration("b", 0, 1).finish();
    running.signal(Signal::CONT);
    running.finish().fails(4, "slots moved");
}

#[test]
fn a_pool_lists_a_key_once_and_changes_every_copy() {
    let mut nodes = [Server::memcached(), Server::memcached()];
    let url = format!("memcached://{},{}", nodes[0].address(), nodes[1].address());
    let run = |hash: &str, line: &str| cachectl().arg(format!("{url}{hash}")).line(line).run();
    for hash in ["", "?hash=ketama"] {
        nodes.iter().for_each(|node| fill(node, "both:#", 2));
        fill(&nodes[1], "one:#", 1);
        assert_eq!(sorted_lines(run(hash, "keys")), ["both:0", "both:1", "one:0"]);
        assert_eq!(run(hash, "stats --json").json()["items"], 5);
        assert_eq!(run(hash, "expire --match * 1h --yes").ok(), "3\n");
        assert_eq!(run(hash, "keys --no-ttl").ok(), "");
        assert_eq!(run(hash, "--prefix both: delete --match * --yes").ok(), "2\n");
        assert_eq!((key_count(&nodes[0]), key_count(&nodes[1])), (0, 1));
    }
    nodes[0].kill();
    let partial = run("", "keys");
    partial.fails(4, &nodes[0].address());
    assert_eq!(partial.text(), "one:0\n");
    assert!(run("", "stats --json").exits(4).contains(r#""nodes_down":1"#));
}

#[test]
fn a_replica_under_node_answers_for_itself() {
    let mut cluster = Cluster::start();
    cluster.add_replica(0, &[]);
    let (primary, replica) = (cluster.seed(), cluster.nodes.last().unwrap());
    primary.run("set b v").ok();
    wait_until("it has the key", || replica.raw("readonly\r\nget b\r\n").ends_with("v\r\n"));
    let listed = primary.run(&format!("--node {} keys --long", replica.address())).ok();
    assert!(listed.starts_with("b\tstring\t-1\t"), "{listed}");
    assert!(!primary.raw("info commandstats\r\n").contains("cmdstat_pttl"));
}

#[test]
fn a_flush_under_a_prefix_reaches_every_listed_key() {
    let cluster = Cluster::start();
    let on_seed = format!("--node {} --prefix key:", cluster.seed().address());
    fill(cluster.seed(), "key:#", 60);
    cluster.seed().run(&format!("{on_seed} flush --yes")).ok();
    assert_eq!(cluster.seed().run(&format!("{on_seed} keys")).ok(), "");

    let nodes = [Server::memcached(), Server::memcached()];
    nodes.iter().for_each(|node| fill(node, "key:#", 5));
    let url = format!("memcached://{},{}?hash=ketama", nodes[0].address(), nodes[1].address());
    cachectl().arg(url).line("--prefix key: flush --yes").run().ok();
    assert_eq!(nodes.each_ref().map(key_count), [0, 0]);
}
