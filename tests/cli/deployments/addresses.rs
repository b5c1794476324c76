//! Nodes are reached where a cluster tells clients to go, or where `--map-address` says.

use std::fs;

use serde_json::json;

use super::sentinel::sentinel;
use super::{column, held, lines};
use crate::support::{Cluster, Server, cachectl, free_port, wait_until};

fn filled_cluster() -> Cluster {
    let cluster = Cluster::start();
    cluster.seed().script(lines(30, |n| format!("set k{n} {n}"))).ok();
    cluster
}

#[test]
fn the_nodes_are_those_of_the_preferred_endpoint_type() {
    let cluster = filled_cluster();
    let set = |setting: &str| {
        cluster.nodes.iter().all(|node| node.raw(format!("config set {setting}\r\n")) == "+OK\r\n")
    };
    let url = format!("redis://localhost:{}", cluster.seed().port);
    let check = |host: &str| {
        let nodes = cachectl().arg(&url).line("nodes --json").run().ok();
        let expected =
            Vec::from_iter(cluster.nodes.iter().map(|node| format!("{host}:{}", node.port)));
        assert_eq!(column(nodes.as_bytes(), "node"), json!(expected));
        assert_eq!(cachectl().arg(&url).line("keys").run().ok().lines().count(), 30);
    };
    let announce = |name: &str| {
        set(&format!("cluster-announce-hostname {name}"));
        let is_known =
            || cluster.seed().raw("cluster nodes\r\n").matches(&format!(",{name}")).count() == 3;
        wait_until("the names are known", is_known);
    };
    check("127.0.0.1");
    // Before Redis 7, the endpoint is always the IP address.
    if set("cluster-preferred-endpoint-type unknown-endpoint") {
        check("localhost");
        announce("LOCALHOST");
        set("cluster-preferred-endpoint-type ip");
        check("127.0.0.1");
        set("cluster-preferred-endpoint-type hostname");
        check("LOCALHOST");
    }
}

#[test]
fn an_announced_address_is_mapped_and_the_error_says_how() {
    let cluster = filled_cluster();
    // As in a container, the last node announces a port that is not the published one.
    let (node, inner) = (&cluster.nodes[2], format!("127.0.0.1:{}", free_port()));
    node.raw(format!("config set cluster-announce-port {}\r\n", &inner[10..]));
    wait_until("the port is known", || cluster.seed().raw("cluster nodes\r\n").contains(&inner));
    for line in ["get a", "keys", "export -"] {
        let outcome = cluster.seed().run(line);
        outcome.fails(4, &format!("{inner} (announced by {})", cluster.seed().address()));
        outcome.fails(4, &format!("--map-address {inner}=HOST:PORT"));
    }
    let mapped =
        |to: &str, line: &str| cluster.seed().run(&format!("--map-address {inner}={to} {line}"));
    mapped(&node.address(), "set a 1").ok();
    assert_eq!(held(node, "a").unwrap(), "1");
    assert_eq!(mapped(&node.address(), "keys").ok().lines().count(), 31);
    mapped(&cluster.nodes[1].address(), "keys").fails(4, "two of the cluster's primaries lead to");
    let closed = format!("127.0.0.1:{}", free_port());
    mapped(&closed, "get a").fails(4, &format!("mapped to {closed}"));
    for mapping in ["a", "a=", "=b", "a:0=b", "a=b=c"] {
        cluster.seed().run(&format!("--map-address {mapping} ping")).fails(2, "--map-address");
    }
}

#[test]
fn a_profile_maps_what_the_sentinels_announce() {
    let (primary, inner) = (Server::redis(), free_port());
    let sentinel = sentinel(inner, "");
    let url = format!("redis+sentinel://{}/main", sentinel.address());
    let outcome = cachectl().arg(&url).line("get k").run();
    outcome.fails(4, &format!("127.0.0.1:{inner} (announced by the sentinels)"));
    outcome.fails(4, "--map-address");
    // The mapping with a port wins over the one for the whole host.
    let mappings = format!("['127.0.0.1=localhost', '127.0.0.1:{inner}={}']", primary.address());
    let config = primary.path("config.toml");
    fs::write(&config, format!("[profiles.prod]\nurl = '{url}'\nmap_address = {mappings}"))
        .unwrap();
    cachectl().env("CACHECTL_CONFIG", config).line("@prod set k v").run().ok();
    assert_eq!(held(&primary, "k").unwrap(), "v");
}

#[test]
fn a_clusters_replica_can_be_exported() {
    let mut cluster = filled_cluster();
    cluster.add_replica(1, &[]);
    let export = |node: &Server| {
        let archive = cluster.seed().run(&format!("export - --node {}", node.address())).ok();
        let mut keys = Vec::from_iter(
            archive.lines().filter(|line| line.contains("\"key\"")).map(String::from),
        );
        keys.sort();
        keys
    };
    let keys = export(&cluster.nodes[3]);
    assert_eq!(format!(":{}\r\n", keys.len()), cluster.nodes[1].raw("dbsize\r\n"));
    assert_eq!(keys, export(&cluster.nodes[1]));
}
