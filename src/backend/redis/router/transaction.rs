//! Keeps a transaction on one connection, from WATCH or MULTI until EXEC or DISCARD.

use std::sync::Arc;

use super::NodeId;
use super::pending::Route;
use super::pipeline::Pipeline;
use crate::backend::TransactionPhase;
use crate::backend::redis::Server;
use crate::backend::redis::cluster::spans_nodes;
use crate::model::{Error, Reply, Request, Result};
use crate::words;

#[derive(Default)]
pub struct Transaction {
    stage: Stage,
    /// The queued commands, where a cluster may turn EXEC away and they can be queued elsewhere.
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
    Announced,
    Open(NodeId),
    /// Its first command could not be queued, so none of the others may run.
    Failed(Error),
}

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Watch,
    Unwatch,
    Multi,
    Exec,
    Discard,
    Reset,
    Other,
}

impl Verb {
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
        named.into_iter().find(|(name, _)| is(name)).map_or(Self::Other, |(_, verb)| verb)
    }
}

impl Transaction {
    pub fn phase(&self) -> TransactionPhase {
        match self.stage {
            Stage::None => TransactionPhase::None,
            Stage::Watching(_) => TransactionPhase::Watching,
            Stage::Announced | Stage::Open(_) | Stage::Failed(_) => TransactionPhase::Queueing,
        }
    }

    pub fn send(&mut self, pipeline: &mut Pipeline, request: Arc<Request>) -> Result<()> {
        self.check(pipeline, &request)?;
        let (verb, is_cluster) = (Verb::of(&request), pipeline.topology.is_cluster());
        let (node, next) = match (&self.stage, verb) {
            (Stage::Watching(_), Verb::Other) => return pipeline.route(request),
            (Stage::Open(_), Verb::Exec) if !self.movable.is_empty() => {
                return self.answer_now(pipeline, request, verb);
            }
            (&Stage::Open(node), Verb::Exec | Verb::Discard | Verb::Reset)
            | (&Stage::Watching(node), Verb::Unwatch | Verb::Reset) => (node, Stage::None),
            (&Stage::Open(node), _) | (&Stage::Watching(node), Verb::Multi) => {
                (node, Stage::Open(node))
            }
            (&Stage::Watching(node), _) => (node, Stage::Watching(node)),
            (Stage::None, Verb::Multi) if !is_cluster => (NodeId::SEED, Stage::Open(NodeId::SEED)),
            (Stage::None, Verb::Watch) if !is_cluster => {
                (NodeId::SEED, Stage::Watching(NodeId::SEED))
            }
            (Stage::None, Verb::Multi | Verb::Watch) => {
                return self.answer_now(pipeline, request, verb);
            }
            (Stage::None, _) | (_, Verb::Reset) => (NodeId::SEED, Stage::None),
            (Stage::Announced | Stage::Failed(_), _) => {
                return self.answer_now(pipeline, request, verb);
            }
        };
        if is_cluster && verb == Verb::Multi {
            // What went before may still have to follow a redirect, which it cannot do inside MULTI.
            pipeline.settle();
        }
        pipeline.send_to(node, request.clone(), Route::Transaction)?;
        match verb {
            Verb::Exec | Verb::Discard | Verb::Reset => self.movable.clear(),
            Verb::Other | Verb::Unwatch if !self.movable.is_empty() => self.movable.push(request),
            _ => {}
        }
        self.stage = next;
        Ok(())
    }

    /// Makes sure that the request can be part of the transaction.
    fn check(&self, pipeline: &mut Pipeline, request: &Request) -> Result<()> {
        match self.stage {
            Stage::None => {
                pipeline.follow_failover();
                pipeline.discover()
            }
            Stage::Watching(node) | Stage::Open(node)
                if !pipeline.topology.server(node).link.is_alive() =>
            {
                Err(Error::unreachable("the connection was lost, and this command was not sent"))
            }
            Stage::Announced | Stage::Open(_)
                if pipeline.topology.is_cluster() && spans_nodes(request) =>
            {
                Err(Error::usage(
                    "in a cluster a transaction stays on one node, and this command concerns them all",
                ))
            }
            _ => Ok(()),
        }
    }

    /// Carries out a step of a cluster's transaction whose answer decides where the next ones go.
    fn answer_now(
        &mut self,
        pipeline: &mut Pipeline,
        request: Arc<Request>,
        verb: Verb,
    ) -> Result<()> {
        let (result, next) = match (&self.stage, verb) {
            (Stage::None, Verb::Multi) => (Ok(Reply::OK), Stage::Announced),
            (Stage::None, _) => match pipeline.pursue(&request, &Server::call) {
                Ok(reply) => (Ok(reply), Stage::Watching(pipeline.topology.last_heard())),
                failed => (failed, Stage::None),
            },
            (&Stage::Open(node), _) => (self.execute(pipeline, node, &request), Stage::None),
            (_, Verb::Discard) => (Ok(Reply::OK), Stage::None),
            (Stage::Failed(error), Verb::Exec) => (Err(discarded(error)), Stage::None),
            (Stage::Failed(error), _) => (Err(discarded(error)), self.stage.clone()),
            (_, Verb::Exec) => (Ok(Reply::List(Vec::new())), Stage::None),
            _ => match pipeline.pursue(&request, &|server, first| queue(server, [first])) {
                Ok(receipt) => {
                    self.movable.push(request.clone());
                    (Ok(receipt), Stage::Open(pipeline.topology.last_heard()))
                }
                Err(error) => (Err(error.clone()), Stage::Failed(error)),
            },
        };
        pipeline.answer(request, result);
        self.stage = next;
        Ok(())
    }

    /// An EXEC that is turned away has run nothing, so the whole transaction follows its slot.
    fn execute(&mut self, pipeline: &mut Pipeline, node: NodeId, exec: &Request) -> Result<Reply> {
        let queued = std::mem::take(&mut self.movable);
        pipeline.settle();
        let result = pipeline.topology.hear(node).call(exec);
        pipeline.follow(queued.first().map_or(exec, Arc::as_ref), result, &|server, _| {
            queue(server, queued.iter().map(Arc::as_ref))?;
            server.call(exec)
        })
    }

    /// A MULTI that the server denies opens nothing.
    pub fn note_failure(&mut self, request: &Request, error: &Error) {
        if matches!(self.stage, Stage::Open(_))
            && Verb::of(request) == Verb::Multi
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
