//! Reads CONFIG GET, and knows which settings the nodes of a deployment should share.

use crate::backend::{Agreement, RawStats, Setting, Settings};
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
    let text =
        |reply: &Reply| String::from_utf8_lossy(reply.as_bytes().unwrap_or_default()).into_owned();
    let pairs = reply.items().unwrap_or_default().chunks_exact(2);
    RawStats(pairs.map(|pair| (text(&pair[0]), text(&pair[1]))).collect())
}

pub fn settings(config: RawStats) -> Settings {
    let agreement = |name: &str| match name {
        _ if REQUIRED.contains(&name) => Agreement::Required,
        _ if PER_NODE.contains(&name) || name.ends_with("-port") || name.contains("-announce-") => {
            Agreement::None
        }
        _ => Agreement::Usual,
    };
    // Each name with `slave` is an alias of one with `replica`.
    let distinct = config.0.into_iter().filter(|(name, _)| !name.contains("slave"));
    distinct.map(|(name, value)| (name.clone(), Setting::new(value, agreement(&name)))).collect()
}
