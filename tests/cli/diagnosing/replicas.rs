use super::*;
use crate::deployments::sentinel::service;

#[test]
fn a_lone_primarys_replica_is_listed_and_checked() {
    let [mut primary, replica, _] = service();
    wait_for_answer(&primary, "info replication", "state=online");
    assert_no_warning(&doctor(&primary));
    let nodes = primary.run("nodes --json").json();
    assert!(
        nodes[1]["node"] == replica.address() && nodes[1]["follows"] == primary.address(),
        "{nodes}"
    );
    assert!(nodes[1]["lag_bytes"].is_u64() && nodes[1]["memory_bytes"].is_u64());
    assert_eq!(primary.run("stats replication --json").json()[1]["peer"], replica.address());

    replica.raw("client pause 100000 write\r\n");
    primary.raw("set k v\r\nsetrange big 100000 x\r\n");
    let report = examine(primary.cachectl(), "500ms");
    assert_eq!(finding(&report, "replica_lag", "warning", "behind")["node"], replica.address());

    replica.raw("client unpause\r\n");
    primary.kill();
    wait_for_answer(&replica, "info replication", "master_link_status:down");
    finding(&doctor(&replica), "replica_link_down", "critical", &primary.address());
    assert_eq!(replica.run("nodes --json").json()[0]["health"], "critical");
}

#[test]
fn sentinels_are_checked_too() {
    let [_primary, mut replica, sentinel] = service();
    let check =
        || examine(cachectl().arg(format!("redis+sentinel://{}/main", sentinel.address())), "50ms");
    assert_no_warning(&check());
    sentinel.run("call sentinel set main quorum 2").ok();
    replica.kill();
    let report = check();
    assert_eq!(
        finding(&report, "sentinel_quorum", "critical", "NOQUORUM")["node"],
        sentinel.address()
    );
    assert_eq!(finding(&report, "node_down", "warning", "replica")["node"], replica.address());
}
