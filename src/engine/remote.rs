//! A session's connection, and what is known of its state.

use super::transaction::Transaction;
use crate::backend::Client;
use crate::model::{Error, ErrorKind, Reply, Request, Result};
use crate::target::Target;

pub struct Remote {
    pub client: Client,
    pub state: RemoteState,
}

/// Apart from the client, so that it can change while a pipeline borrows that.
pub struct RemoteState {
    pub transaction: Transaction,
    /// A second connection, for questions that must not join a pipeline or a transaction. Once it
    /// is dropped, the next question connects with the session's login and database of that time.
    pub side: Option<Client>,
    /// Whether the server can be used. `transaction` says whether one is open.
    pub status: Status,
}

/// What a prompt shows besides the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ready,
    InTransaction,
    /// The last attempt failed. The next command tries again.
    Lost,
    /// By `close`, until `connect`.
    Closed,
}

impl Remote {
    /// It connects on first use.
    pub fn open(target: Target) -> Self {
        let state =
            RemoteState { transaction: Transaction::NONE, side: None, status: Status::Ready };
        Self { client: Client::open(target), state }
    }

    /// Connects now. A user who is denied PING has still reached the server.
    pub fn connect(&mut self) -> Result<()> {
        match self.client.call(Request::Ping) {
            Err(error) if error.kind() != ErrorKind::Server => Err(error),
            _ => Ok(()),
        }
    }

    /// Drops the connections, and with them any transaction.
    pub fn disconnect(&mut self) {
        self.client.disconnect();
        self.state.side = None;
        self.state.transaction = Transaction::NONE;
    }

    /// Drops a connection that `error` has made unusable, so that the next command starts afresh.
    pub fn recover(&mut self, error: Error) -> Error {
        if error.is_connection() && self.state.status == Status::Ready {
            self.state.status = Status::Lost;
        }
        let had_transaction = self.state.transaction.is_open_or_watching();
        let is_broken = error.is_connection() || error.kind() == ErrorKind::Interrupted;
        if is_broken || error.kind() == ErrorKind::Incomplete && !had_transaction {
            self.disconnect();
        }
        match is_broken && had_transaction {
            true => error.reworded(|why| format!("{why}; the open transaction is gone")),
            false => error,
        }
    }
}

impl RemoteState {
    pub fn ensure_open(&self) -> Result<()> {
        if self.status != Status::Closed {
            return Ok(());
        }
        Err(Error::unreachable("the connection is closed").try_this("`connect` opens it again"))
    }

    /// Asks the server of `main` on the side connection, in one round trip.
    pub fn ask_all(&mut self, main: &Client, requests: Vec<Request>) -> Vec<Result<Reply>> {
        let results = self.side.get_or_insert_with(|| main.reopen()).call_all(requests);
        let mut errors = results.iter().flat_map(|result| result.as_ref().err());
        if errors.any(|error| error.kind() != ErrorKind::Server) {
            self.side = None;
        }
        results
    }
}
