//! Reads CONFIG GET, and knows which settings the nodes of a deployment should share.

use crate::backend::stats::lossy;
use crate::backend::{Agreement, RawStats, Settings};
use crate::model::{Reply, Request};
use crate::words;

const REQUIRED: &[&str] = &[
    "cluster-node-timeout",
    "cluster-require-full-coverage",
    "databases",
    "maxmemory",
    "maxmemory-policy",
    "notify-keyspace-events",
    "proto-max-bulk-len",
];

const PER_NODE: &[&str] = &[
    "aclfile",
    "appenddirname",
    "appendfilename",
    "availability-zone",
    "bind",
    "bind-source-addr",
    "cluster-config-file",
    "dbfilename",
    "dir",
    "logfile",
    "pidfile",
    "port",
    "replicaof",
    "syslog-ident",
    "tls-cert-file",
    "tls-key-file",
    "unixsocket",
];

pub fn get_all() -> Request {
    Request::query(words!["CONFIG", "GET", "*"])
}

pub fn parse(reply: Reply) -> RawStats {
    let pairs = reply.items().unwrap_or_default().chunks_exact(2);
    let pairs = pairs.filter_map(|pair| pair[0].as_bytes().zip(pair[1].as_bytes()));
    let texts = pairs.map(|(name, value)| (lossy(name), lossy(value)));
    // Each name with `slave` is an alias of one with `replica`.
    texts.filter(|(name, _)| !name.contains("slave")).collect()
}

pub fn settings(config: RawStats) -> Settings {
    Settings::new(config, |name| match name {
        _ if REQUIRED.contains(&name) => Agreement::Required,
        _ if PER_NODE.contains(&name) || name.ends_with("-port") || name.contains("-announce-") => {
            Agreement::None
        }
        _ => Agreement::Usual,
    })
}
