//! `--snapshot`, for the tools that read a whole keyspace.

use crate::backend::Client;
use crate::model::{Error, Result};
use crate::render::message;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Snapshot {
    /// Read one moment's state from a dump that each primary streams; the server forks for it
    #[arg(long)]
    snapshot: bool,
}

impl Snapshot {
    /// A client for the same place, whose scans and exports do as the option says.
    pub fn client(&self, client: &Client) -> Result<Client> {
        self.clients([client]).map(|[client]| client)
    }

    /// As `client`, for a job that reads the keys twice. The servers still fork only once.
    pub fn rereadable(&self, client: &Client) -> Result<Client> {
        let mut client = self.client(client)?;
        if self.snapshot { client.save_snapshot() } else { Ok(client) }
    }

    /// As `client`. It is enough that one of them has snapshots.
    pub fn clients<const N: usize>(&self, clients: [&Client; N]) -> Result<[Client; N]> {
        if self.snapshot && !clients.iter().any(|client| client.capabilities().snapshots) {
            let why = format!("--snapshot needs Redis or Valkey, and not {}", clients[0].target());
            return Err(Error::usage(why));
        }
        Ok(clients.map(|client| match self.snapshot && client.capabilities().snapshots {
            true => client.in_snapshots(),
            false => client.reopen(),
        }))
    }
}

/// For a result that shows the sizes of keys.
pub fn note_estimated_sizes(client: &Client) {
    if client.target().reads_dumps() {
        message::note("sizes are estimates of the memory that the keys take in a server");
    }
}
