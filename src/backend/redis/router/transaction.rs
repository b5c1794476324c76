//! Keeps a transaction on one connection, from WATCH or MULTI until EXEC or DISCARD.

use std::sync::Arc;

use self::TransactionCommand::{Discard, Exec, Multi, Other, Reset, Unwatch, Watch};
use super::dispatcher::Dispatcher;
use super::pending::Route;
use super::topology::NodeId;
use crate::backend::TransactionPhase;
use crate::backend::redis::Server;
use crate::backend::redis::cluster::spans_nodes;
use crate::model::{Error, Reply, Request, Result, parse};
use crate::words;

#[derive(Default)]
pub struct Transaction {
    stage: Stage,
    /// The queued commands, where a cluster may reject EXEC and they can be queued elsewhere.
    /// After a WATCH they cannot, as the watch would not go with them.
    movable: Vec<Arc<Request>>,
}

/// As of the last request sent.
#[derive(Clone, Default)]
enum Stage {
    #[default]
    None,
    Watching(NodeId),
    /// In a cluster, MULTI is held back until a command says which node it is for.
    Deferred,
    Open(NodeId),
    /// Its first command could not be queued, so none of the others may run.
    Failed(Error),
}

#[derive(Clone, Copy, PartialEq, strum::EnumString)]
#[strum(ascii_case_insensitive)]
enum TransactionCommand {
    Watch,
    Unwatch,
    Multi,
    Exec,
    Discard,
    Reset,
    Other,
}

impl TransactionCommand {
    fn of(request: &Request) -> Self {
        request.as_native().and_then(|native| parse(native.words.first()?)).unwrap_or(Other)
    }
}

impl Transaction {
    pub fn phase(&self) -> TransactionPhase {
        match self.stage {
            Stage::None => TransactionPhase::None,
            Stage::Watching(_) => TransactionPhase::Watching,
            Stage::Deferred | Stage::Open(_) | Stage::Failed(_) => TransactionPhase::Queueing,
        }
    }

    pub fn send(&mut self, dispatcher: &mut Dispatcher, request: Arc<Request>) -> Result<()> {
        self.check(dispatcher, &request)?;
        let command = TransactionCommand::of(&request);
        let is_cluster = dispatcher.topology.is_cluster();
        let (node, next) = match (&self.stage, command) {
            (Stage::Watching(_), Other) => return dispatcher.route(request),
            (Stage::Open(_), Exec) if !self.movable.is_empty() => {
                return self.run_now(dispatcher, request);
            }
            (&Stage::Open(node), Exec | Discard | Reset)
            | (&Stage::Watching(node), Unwatch | Reset) => (node, Stage::None),
            (&Stage::Open(node), _) | (&Stage::Watching(node), Multi) => (node, Stage::Open(node)),
            (&Stage::Watching(node), _) => (node, Stage::Watching(node)),
            (Stage::None, Multi) if !is_cluster => (NodeId::SEED, Stage::Open(NodeId::SEED)),
            (Stage::None, Watch) if !is_cluster => (NodeId::SEED, Stage::Watching(NodeId::SEED)),

            (_, Reset) | (Stage::None, Unwatch | Exec | Discard | Other) => {
                (NodeId::SEED, Stage::None)
            }
            _ => return self.run_now(dispatcher, request),
        };
        if is_cluster && command == Multi {
            // What went before may still have to follow a redirect, which it cannot do inside MULTI.
            dispatcher.settle();
        }
        dispatcher.send_to(node, request.clone(), Route::Transaction)?;
        match command {
            Exec | Discard | Reset => self.movable.clear(),
            Other | Unwatch if !self.movable.is_empty() => self.movable.push(request),
            _ => {}
        }
        self.stage = next;
        Ok(())
    }

    /// Makes sure that the request can be part of the transaction.
    fn check(&self, dispatcher: &mut Dispatcher, request: &Request) -> Result<()> {
        match self.stage {
            Stage::None => {
                dispatcher.follow_failover();
                dispatcher.discover()
            }
            Stage::Watching(node) | Stage::Open(node)
                if !dispatcher.topology.server(node).link.is_alive() =>
            {
                Err(Error::unreachable("the connection was lost, and this command was not sent"))
            }
            Stage::Deferred | Stage::Open(_)
                if dispatcher.topology.is_cluster() && spans_nodes(request) =>
            {
                Err(Error::usage(
                    "in a cluster a transaction stays on one node, and this command concerns them all",
                ))
            }
            _ => Ok(()),
        }
    }

    /// Carries out a step of a cluster's transaction whose answer decides where the next ones go.
    fn run_now(&mut self, dispatcher: &mut Dispatcher, request: Arc<Request>) -> Result<()> {
        let (result, next) = match (&self.stage, TransactionCommand::of(&request)) {
            (Stage::None, Multi) => (Ok(Reply::OK), Stage::Deferred),
            (Stage::None, _) => match dispatcher.call_now(&request, &Server::call) {
                Ok(reply) => (Ok(reply), Stage::Watching(dispatcher.topology.last_answered)),
                failed => (failed, Stage::None),
            },
            (&Stage::Open(node), _) => (self.exec(dispatcher, node, &request), Stage::None),
            (_, Discard) => (Ok(Reply::OK), Stage::None),
            (Stage::Failed(error), Exec) => (Err(discarded(error)), Stage::None),
            (Stage::Failed(error), _) => (Err(discarded(error)), self.stage.clone()),
            (_, Exec) => (Ok(Reply::List(Vec::new())), Stage::None),
            _ => match dispatcher.call_now(&request, &|server, first| queue(server, [first])) {
                Ok(receipt) => {
                    self.movable.push(request.clone());
                    (Ok(receipt), Stage::Open(dispatcher.topology.last_answered))
                }
                Err(error) => (Err(error.clone()), Stage::Failed(error)),
            },
        };
        dispatcher.answer(request, result);
        self.stage = next;
        Ok(())
    }

    /// An EXEC that is rejected has run nothing, so the whole transaction follows its slot.
    fn exec(&mut self, dispatcher: &mut Dispatcher, node: NodeId, exec: &Request) -> Result<Reply> {
        let queued = std::mem::take(&mut self.movable);
        dispatcher.settle();
        let result = dispatcher.topology.answering(node).call(exec);
        let first = queued.first().map_or(exec, Arc::as_ref);
        dispatcher.redirects.follow(&mut dispatcher.topology, first, result, &|server, _| {
            queue(server, queued.iter().map(Arc::as_ref))?;
            server.call(exec)
        })
    }

    /// A MULTI that the server denies opens nothing.
    pub fn note_failure(&mut self, request: &Request, error: &Error) {
        if matches!(self.stage, Stage::Open(_))
            && TransactionCommand::of(request) == Multi
            && error.leaves_no_transaction()
        {
            *self = Self::default();
        }
    }
}

/// Opens a transaction with these commands in it, or leaves the connection as it was.
fn queue<'a>(
    server: &mut Server,
    requests: impl IntoIterator<Item = &'a Request>,
) -> Result<Reply> {
    let opened = server.call(&Request::query(words!["MULTI"]))?;
    requests.into_iter().try_fold(opened, |_, request| server.call(request)).inspect_err(|_| {
        if let Err(error) = server.call(&Request::query(words!["DISCARD"])) {
            // Later commands must not be queued into what is left.
            server.link.fail(error);
        }
    })
}

fn discarded(cause: &Error) -> Error {
    cause.clone().caused_by(None).reworded(|why| {
        format!("EXECABORT the transaction was discarded, as its first command failed: {why}")
    })
}
