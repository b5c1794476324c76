//! A real Redis Cluster of three primaries.

use super::{Server, wait_until};

const SLOTS: usize = 16384;

pub struct Cluster {
    pub nodes: Vec<Server>,
}

impl Cluster {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    pub fn start_with(options: &[&str]) -> Self {
        Self::form((0..3).map(|_| Self::node(options)).collect(), |nodes, index| nodes[index].port)
    }

    /// A server that is ready to join a cluster.
    pub fn node(options: &[&str]) -> Server {
        let usual = ["--cluster-enabled", "yes", "--cluster-require-full-coverage", "no"];
        Server::redis_with(&[&usual, options].concat())
    }

    /// Shares the slots out evenly. `port` gives the one on which a node meets the others.
    pub fn form(nodes: Vec<Server>, port: impl Fn(&[Server], usize) -> u16) -> Self {
        let count = nodes.len();
        for (index, node) in nodes.iter().enumerate() {
            let slots = index * SLOTS / count..(index + 1) * SLOTS / count;
            let slots = slots.map(|slot| slot.to_string()).collect::<Vec<_>>().join(" ");
            let epoch = index + 1;
            assert_eq!(
                node.raw(format!(
                    "cluster set-config-epoch {epoch}\r\ncluster addslots {slots}\r\n"
                )),
                "+OK\r\n+OK\r\n"
            );
        }
        for (index, node) in nodes.iter().enumerate() {
            node.raw(format!("cluster meet 127.0.0.1 {}\r\n", port(&nodes, (index + 1) % count)));
        }
        wait_until("the cluster has formed", || {
            nodes.iter().map(|node| node.raw("cluster info\r\n")).all(|info| {
                info.contains("cluster_state:ok") && info.contains("cluster_slots_ok:16384")
            })
        });
        Self { nodes }
    }

    /// The node that tests point the program at.
    pub fn seed(&self) -> &Server {
        &self.nodes[0]
    }

    /// Gives a primary a replica, which becomes the last node.
    pub fn add_replica(&mut self, primary: usize, options: &[&str]) {
        self.join_as_replica(primary, Self::node(options));
    }

    pub fn join_as_replica(&mut self, primary: usize, replica: Server) {
        let primary = &self.nodes[primary];
        primary.raw("config set repl-diskless-sync-delay 0\r\n");
        for node in &self.nodes {
            replica.raw(format!("cluster meet 127.0.0.1 {}\r\n", node.port));
        }
        let replicate = format!("cluster replicate {}\r\n", id(primary));
        wait_until("the replica knows its primary", || replica.raw(&replicate) == "+OK\r\n");
        wait_until("the replica is in step, and known to all", || {
            replica.raw("info replication\r\n").contains("master_link_status:up")
                && self.nodes.iter().all(|node| node.raw("cluster nodes\r\n").contains("slave"))
        });
        self.nodes.push(replica);
    }

    /// Starts to move the slot of `key` between two nodes, as a resharding does.
    pub fn migration(&self, key: &str, from: usize, to: usize) -> Migration<'_> {
        let slot = self.seed().raw(format!("cluster keyslot {key}\r\n"))[1..].trim().to_owned();
        let (source, target) = (&self.nodes[from], &self.nodes[to]);
        let migration = Migration { source, target, slot };
        migration.set_slot(target, "importing", source);
        migration.set_slot(source, "migrating", target);
        migration
    }
}

pub struct Migration<'a> {
    source: &'a Server,
    target: &'a Server,
    slot: String,
}

impl Migration<'_> {
    pub fn move_key(&self, key: &str) {
        let moved =
            self.source.raw(format!("migrate 127.0.0.1 {} {key} 0 60000\r\n", self.target.port));
        assert!(moved.starts_with('+'), "{moved}");
    }

    /// Moves the keys that are left, and hands the slot over.
    pub fn finish(self) {
        let keys = self.source.raw(format!("cluster getkeysinslot {} 1000\r\n", self.slot));
        keys.lines()
            .filter(|line| !line.starts_with(['*', '$']))
            .for_each(|key| self.move_key(key));
        self.set_slot(self.target, "node", self.target);
        self.set_slot(self.source, "node", self.target);
    }

    fn set_slot(&self, node: &Server, state: &str, other: &Server) {
        let request = format!("cluster setslot {} {state} {}\r\n", self.slot, id(other));
        assert_eq!(node.raw(request), "+OK\r\n");
    }
}

fn id(node: &Server) -> String {
    node.raw("cluster myid\r\n").lines().nth(1).unwrap().into()
}
