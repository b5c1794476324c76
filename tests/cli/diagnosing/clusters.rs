use super::*;
use crate::support::Cluster;

#[test]
fn faults_of_slots_are_found_and_their_fixes_work() {
    let cluster = Cluster::start();
    let (seed, nodes) = (cluster.seed(), &cluster.nodes);
    assert_no_warning(&doctor(seed));

    let migration = cluster.migration("b", 0, 1);
    let report = doctor(seed);
    apply_fix(seed, finding(&report, "slot_open", "warning", "migrating to"));
    apply_fix(seed, finding(&report, "slot_open", "warning", "imported from"));
    assert_no_warning(&doctor(seed));

    seed.run("set b v").ok();
    cluster.migration("b", 0, 1).move_key("b");
    assert!(finding(&doctor(seed), "slot_open", "warning", "has 1 key")["fix"].is_null());
    migration.finish();

    let slots: Vec<_> = (0..100).map(|slot| slot.to_string()).collect();
    seed.raw("config set cluster-require-full-coverage yes\r\n");
    seed.raw(format!("cluster delslots {}\r\n", slots.join(" ")));
    wait_for_answer(seed, "cluster info", "cluster_state:fail");
    let report = doctor(seed);
    finding(&report, "slots_uncovered", "critical", "100 slots (0-99)");
    assert_eq!(finding(&report, "cluster_down", "critical", "")["node"], seed.address());
    finding(&report, "nodes_disagree", "warning", "disagree");
    let drift =
        finding(&report, "config_drift", "warning", "cluster-require-full-coverage is `yes`");
    assert_eq!(drift["node"], seed.address());
    assert!(find(&nodes[1].run("nodes --json").json(), "health", "ok").is_none());
    assert!(seed.run("nodes --format table").ok().contains("16,284 of 16,384 slots"));
}

#[test]
fn each_node_is_looked_at() {
    let mut cluster = Cluster::start();
    let (seed, last) = (cluster.seed(), &cluster.nodes[2]);
    // Keys with the tag `a` are on the last node.
    last.raw("setrange {a}big 20000000 x\r\n");
    assert_eq!(finding(&doctor(seed), "memory_skew", "warning", "")["node"], last.address());

    last.raw("slowlog reset\r\n");
    last.raw(format!(
        "client setname batch\r\n{}{}",
        slow_script(15, "{a}:user:1"),
        slow_script(30, "{a}:user:2")
    ));
    let slow = seed.run("slow --json").json();
    let group = find(&slow, "pattern", "{a}:user:*").unwrap();
    assert!(
        group["command"] == "eval" && group["count"] == 2 && group["clients"] == "batch",
        "{group}"
    );
    assert!(
        group["total_us"].as_u64() > group["worst_us"].as_u64() && group["nodes"] == last.address()
    );
    assert!(seed.run("--prefix {a}: slow").ok().starts_with("eval\tuser:*\t2\t"));
    assert_eq!(seed.run("--prefix other: slow").ok(), "");

    for line in [
        "clients",
        "top --interval 20ms --count 1 --by-node",
        "top --interval 20ms --count 1 --json",
        "stats commandstats",
        "metrics",
    ] {
        let text = seed.run(&format!("{PATIENT} {line}")).ok();
        assert!(cluster.nodes.iter().all(|node| text.contains(&node.address())), "{line}: {text}");
    }

    let dead = last.address();
    cluster.nodes[2].kill();
    let report = doctor(cluster.seed());
    assert_eq!(finding(&report, "node_down", "critical", "")["node"], dead);
    finding(&report, "slots_uncovered", "critical", "5,462 slots");
    for line in ["slow", "clients", "metrics"] {
        cluster.seed().run(line).fails(4, &dead);
    }
}
