//! Puts servers of the test's own in place of those that a page names.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use crate::deployments::certificates::Certificates;
use crate::deployments::tls;
use crate::support::{Cluster, Server, cachectl, free_port};

/// The password of every user that a URL names.
pub const PASSWORD: &str = "from-the-password-store";

const SHARED_DATA: &str = include_str!("../../../src/sandbox/shared.txt");
const REDIS_DATA: &str = include_str!("../../../src/sandbox/redis.txt");
/// The starts of words that would pick a server with no URL, or fall back to the default one.
const UNMAPPABLE: &str = "-h -p -s --host --port --socket --node --ssh ssh --map-address map_address migrate replicaof CACHECTL_ env sudo";

pub struct Hosts {
    /// Where the certificate of a TLS server's authority goes.
    authority: PathBuf,
    urls: HashMap<String, String>,
    servers: Vec<Server>,
}

impl Hosts {
    pub fn new(authority: PathBuf) -> Self {
        Self { authority, urls: HashMap::new(), servers: Vec::new() }
    }

    /// The text with each URL replaced, or an error if it could still reach some other server.
    pub fn map(&mut self, text: &str) -> Result<String, String> {
        let is_gap = |letter: char| letter.is_whitespace() || "\"'`();|".contains(letter);
        let map_piece = |piece: &str| {
            let word = piece.trim_end_matches(is_gap);
            if UNMAPPABLE.split(' ').any(|start| word.starts_with(start)) {
                Err(unmappable(word))
            } else if word.contains("://") {
                Ok(self.url(word)? + &piece[word.len()..])
            } else {
                Ok(piece.to_owned())
            }
        };
        text.split_inclusive(is_gap).map(map_piece).collect()
    }

    pub fn url(&mut self, named: &str) -> Result<String, String> {
        if !self.urls.contains_key(named) {
            let url = self.start(named).ok_or_else(|| unmappable(named))?;
            self.urls.insert(named.into(), url);
        }
        Ok(self.urls[named].clone())
    }

    /// A host called `cluster...` is one, and a host called `new...` starts empty.
    fn start(&mut self, named: &str) -> Option<String> {
        let (scheme, rest) = named.split_once("://")?;
        let (hosts, ending) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (servers, tls_address) = match (scheme, hosts.split_once('@')) {
            ("redis", None) if hosts.starts_with("cluster") => (Cluster::start().nodes, None),
            // By default a server waits 5 seconds before it streams a dump.
            ("redis", None) => {
                (vec![Server::redis_with(&["--repl-diskless-sync-delay", "0"])], None)
            }
            ("rediss", Some((user, _))) => {
                let (server, port) = self.redis_with_tls(user);
                (vec![server], Some(format!("{user}@127.0.0.1:{port}")))
            }
            ("memcached", None) => (hosts.split(',').map(|_| Server::memcached()).collect(), None),
            _ => return None,
        };
        let is_redis = servers[0].is_redis();
        let addresses: Vec<_> =
            servers.iter().take(hosts.split(',').count()).map(Server::address).collect();
        let addresses = addresses.join(",");
        if !hosts.starts_with("new") {
            let (plain, own_data) = if is_redis { ("redis", REDIS_DATA) } else { (scheme, "") };
            let program = cachectl().arg(format!("{plain}://{addresses}{ending}"));
            program.stdin([SHARED_DATA, own_data].concat()).run().ok();
        }
        self.servers.extend(servers);
        Some(format!("{scheme}://{}{ending}", tls_address.unwrap_or(addresses)))
    }

    fn redis_with_tls(&self, user: &str) -> (Server, u16) {
        let (files, port) = (Certificates::new(), free_port());
        files.issue("server", "IP:127.0.0.1", 1);
        fs::copy(files.file("ca.crt"), &self.authority).unwrap();
        let server = tls::redis(&files, "server", port, false);
        assert_eq!(
            server.raw(format!("acl setuser {user} on >{PASSWORD} ~* +@all\r\n")),
            "+OK\r\n"
        );
        (server, port)
    }
}

fn unmappable(word: &str) -> String {
    format!("cannot map `{word}` to a server of the test's own")
}
