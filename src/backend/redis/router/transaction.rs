//! Keeps a transaction on one connection, from WATCH or MULTI until EXEC or DISCARD.

use std::sync::Arc;

use super::dispatcher::Dispatcher;
use super::pending::Route;
use super::topology::NodeId;
use crate::backend::TransactionPhase;
use crate::backend::redis::Server;
use crate::backend::redis::cluster::spans_nodes;
use crate::model::{Error, Reply, Request, Result};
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

#[derive(Clone, Copy, PartialEq)]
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
        let named = [
            ("watch", Self::Watch),
            ("unwatch", Self::Unwatch),
            ("multi", Self::Multi),
            ("exec", Self::Exec),
            ("discard", Self::Discard),
            ("reset", Self::Reset),
        ];
        let is = |name| request.as_native().is_some_and(|native| native.is(name));
        named.into_iter().find(|(name, _)| is(name)).map_or(Self::Other, |(_, command)| command)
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
        let (command, is_cluster) =
            (TransactionCommand::of(&request), dispatcher.topology.is_cluster());
        let (node, next) = match (&self.stage, command) {
            (Stage::Watching(_), TransactionCommand::Other) => return dispatcher.route(request),
            (Stage::Open(_), TransactionCommand::Exec) if !self.movable.is_empty() => {
                return self.run_now(dispatcher, request, command);
            }
            (
                &Stage::Open(node),
                TransactionCommand::Exec | TransactionCommand::Discard | TransactionCommand::Reset,
            )
            | (&Stage::Watching(node), TransactionCommand::Unwatch | TransactionCommand::Reset) => {
                (node, Stage::None)
            }
            (&Stage::Open(node), _) | (&Stage::Watching(node), TransactionCommand::Multi) => {
                (node, Stage::Open(node))
            }
            (&Stage::Watching(node), _) => (node, Stage::Watching(node)),
            (Stage::None, TransactionCommand::Multi) if !is_cluster => {
                (NodeId::SEED, Stage::Open(NodeId::SEED))
            }
            (Stage::None, TransactionCommand::Watch) if !is_cluster => {
                (NodeId::SEED, Stage::Watching(NodeId::SEED))
            }
            (Stage::None, TransactionCommand::Multi | TransactionCommand::Watch) => {
                return self.run_now(dispatcher, request, command);
            }
            (Stage::None, _) | (_, TransactionCommand::Reset) => (NodeId::SEED, Stage::None),
            (Stage::Deferred | Stage::Failed(_), _) => {
                return self.run_now(dispatcher, request, command);
            }
        };
        if is_cluster && command == TransactionCommand::Multi {
            // What went before may still have to follow a redirect, which it cannot do inside MULTI.
            dispatcher.settle();
        }
        dispatcher.send_to(node, request.clone(), Route::Transaction)?;
        match command {
            TransactionCommand::Exec | TransactionCommand::Discard | TransactionCommand::Reset => {
                self.movable.clear()
            }
            TransactionCommand::Other | TransactionCommand::Unwatch if !self.movable.is_empty() => {
                self.movable.push(request)
            }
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
    fn run_now(
        &mut self,
        dispatcher: &mut Dispatcher,
        request: Arc<Request>,
        command: TransactionCommand,
    ) -> Result<()> {
        let (result, next) = match (&self.stage, command) {
            (Stage::None, TransactionCommand::Multi) => (Ok(Reply::OK), Stage::Deferred),
            (Stage::None, _) => match dispatcher.call_now(&request, &Server::call) {
                Ok(reply) => (Ok(reply), Stage::Watching(dispatcher.topology.last_answered())),
                failed => (failed, Stage::None),
            },
            (&Stage::Open(node), _) => (self.execute(dispatcher, node, &request), Stage::None),
            (_, TransactionCommand::Discard) => (Ok(Reply::OK), Stage::None),
            (Stage::Failed(error), TransactionCommand::Exec) => {
                (Err(discarded(error)), Stage::None)
            }
            (Stage::Failed(error), _) => (Err(discarded(error)), self.stage.clone()),
            (_, TransactionCommand::Exec) => (Ok(Reply::List(Vec::new())), Stage::None),
            _ => match dispatcher.call_now(&request, &|server, first| queue(server, [first])) {
                Ok(receipt) => {
                    self.movable.push(request.clone());
                    (Ok(receipt), Stage::Open(dispatcher.topology.last_answered()))
                }
                Err(error) => (Err(error.clone()), Stage::Failed(error)),
            },
        };
        dispatcher.answer(request, result);
        self.stage = next;
        Ok(())
    }

    /// An EXEC that is rejected has run nothing, so the whole transaction follows its slot.
    fn execute(
        &mut self,
        dispatcher: &mut Dispatcher,
        node: NodeId,
        exec: &Request,
    ) -> Result<Reply> {
        let queued = std::mem::take(&mut self.movable);
        dispatcher.settle();
        let result = dispatcher.topology.answering(node).call(exec);
        dispatcher.follow(queued.first().map_or(exec, Arc::as_ref), result, &|server, _| {
            queue(server, queued.iter().map(Arc::as_ref))?;
            server.call(exec)
        })
    }

    /// A MULTI that the server denies opens nothing.
    pub fn note_failure(&mut self, request: &Request, error: &Error) {
        if matches!(self.stage, Stage::Open(_))
            && TransactionCommand::of(request) == TransactionCommand::Multi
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
