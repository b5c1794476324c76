//! What a server records about its clients: their connections, slow commands and hot keys.

use std::time::Duration;

use super::Operation;
use crate::model::Bytes;

/// One client's connection. `None` is what the server does not tell.
#[derive(Clone, Default)]
pub struct ClientInfo {
    pub id: u64,
    pub address: String,
    /// What the server's traffic log calls this connection.
    pub log_name: String,
    pub name: Option<String>,
    /// It is one with which cachectl scans or diagnoses.
    pub is_own: bool,
    pub user: Option<String>,
    pub state: ClientState,
    /// The command that it ran last, or is running.
    pub command: Option<String>,
    pub age: Option<Duration>,
    pub idle: Option<Duration>,
    pub memory: Option<u64>,
    /// The bytes of replies that it has not read.
    pub output_buffer: Option<u64>,
    /// The bytes of requests that the server has not run.
    pub input_buffer: Option<u64>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum ClientState {
    #[default]
    Normal,
    Blocked,
    Subscribed,
    Monitor,
    Replication,
}

impl ClientInfo {
    pub fn host(&self) -> &str {
        host_of(&self.address)
    }

    /// Its name, or else its host, since the port changes with each connection.
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(self.host())
    }
}

pub fn host_of(address: &str) -> &str {
    address.rsplit_once(':').map_or(address, |(host, _)| host)
}

/// An entry of a slow log. Its `client` is a name or a host.
pub struct SlowEntry {
    pub operation: Operation,
    pub duration: Duration,
}

/// A key that the server's own tracking ranks among the busiest.
#[derive(Default)]
pub struct HotKey {
    pub key: Bytes,
    pub cpu_time: Option<Duration>,
    pub network_bytes: Option<u64>,
}
