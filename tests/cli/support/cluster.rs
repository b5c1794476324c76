//! A real Redis Cluster of three primaries.

use super::{Server, wait_until};

pub struct Cluster {
    pub nodes: Vec<Server>,
}

impl Cluster {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    pub fn start_with(options: &[&str]) -> Self {
        let options =
            [&["--cluster-enabled", "yes", "--cluster-require-full-coverage", "no"], options]
                .concat();
        let nodes: Vec<_> = (0..3).map(|_| Server::redis_with(&options)).collect();
        for (index, node) in nodes.iter().enumerate() {
            let slots: Vec<_> =
                (index * 16384 / 3..(index + 1) * 16384 / 3).map(|slot| slot.to_string()).collect();
            assert_eq!(
                node.raw(format!(
                    "cluster set-config-epoch {}\r\ncluster addslots {}\r\n",
                    index + 1,
                    slots.join(" ")
                )),
                "+OK\r\n+OK\r\n"
            );
        }
        for (index, node) in nodes.iter().enumerate() {
            node.raw(format!("cluster meet 127.0.0.1 {}\r\n", nodes[(index + 1) % 3].port));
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
}
