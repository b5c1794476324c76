//! Keeps a transaction on one connection, from WATCH or MULTI until EXEC or DISCARD.

use std::sync::Arc;

use super::NodeId;
use super::pending::Route;
use super::pipeline::Pipeline;
use crate::backend::redis::Server;
use crate::backend::redis::cluster::spans_nodes;
use crate::model::{Error, ErrorKind, Reply, Request, Result};
use crate::words;

/// As of the last request sent.
#[derive(Clone)]
pub enum Transaction {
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
    pub fn is_under_way(&self) -> bool {
        !matches!(self, Self::None)
    }

    pub fn send(&mut self, pipeline: &mut Pipeline, request: Arc<Request>) -> Result<()> {
        let verb = Verb::of(&request);
        match *self {
            Self::None => {
                pipeline.follow_failover();
                pipeline.survey()?;
            }
            Self::Watching(node) | Self::Open(node)
                if !pipeline.topology.server(node).link.is_alive() =>
            {
                return Err(Error::unreachable(
                    "the connection was lost, and the open transaction is gone with it; this command was not sent",
                ));
            }
            _ => {}
        }
        let is_cluster = pipeline.topology.is_cluster();
        if is_cluster && matches!(self, Self::Announced | Self::Open(_)) && spans_nodes(&request) {
            return Err(Error::usage(
                "in a cluster a transaction stays on one node, and this command concerns them all",
            ));
        }
        let (node, next) = match (&*self, verb) {
            (Self::Watching(_), Verb::Other) => return pipeline.route(request),
            (&Self::Open(node), Verb::Exec | Verb::Discard | Verb::Reset)
            | (&Self::Watching(node), Verb::Unwatch | Verb::Reset) => (node, Self::None),
            (&Self::Open(node), _) | (&Self::Watching(node), Verb::Multi) => {
                (node, Self::Open(node))
            }
            (&Self::Watching(node), _) => (node, Self::Watching(node)),
            (Self::None, Verb::Multi) if !is_cluster => (NodeId::SEED, Self::Open(NodeId::SEED)),
            (Self::None, Verb::Watch) if !is_cluster => {
                (NodeId::SEED, Self::Watching(NodeId::SEED))
            }
            (Self::None, Verb::Multi | Verb::Watch) => return self.place(pipeline, request, verb),
            (Self::None, _) | (_, Verb::Reset) => (NodeId::SEED, Self::None),
            (Self::Announced | Self::Failed(_), _) => return self.place(pipeline, request, verb),
        };
        if is_cluster && verb == Verb::Multi {
            // What went before may still have to follow a redirect, which it cannot do inside MULTI.
            pipeline.settle();
        }
        pipeline.send_to(node, request, Route::Transaction)?;
        *self = next;
        Ok(())
    }

    /// Deals with a request of a cluster's transaction that has no node yet.
    fn place(&mut self, pipeline: &mut Pipeline, request: Arc<Request>, verb: Verb) -> Result<()> {
        let (result, next) = match (&*self, verb) {
            (Self::None, Verb::Multi) => (Ok(Reply::OK), Self::Announced),
            (Self::None, _) => match pipeline.pursue(&request, Server::call) {
                Ok(reply) => (Ok(reply), Self::Watching(pipeline.topology.last_heard())),
                failed => (failed, Self::None),
            },
            (_, Verb::Discard) => (Ok(Reply::OK), Self::None),
            (Self::Failed(error), Verb::Exec) => (Err(discarded(error)), Self::None),
            (Self::Failed(error), _) => (Err(discarded(error)), self.clone()),
            (_, Verb::Exec) => (Ok(Reply::List(Vec::new())), Self::None),
            _ => match pipeline.pursue(&request, queue_first) {
                Ok(receipt) => (Ok(receipt), Self::Open(pipeline.topology.last_heard())),
                Err(error) => (Err(error.clone()), Self::Failed(error)),
            },
        };
        pipeline.answer(request, result);
        *self = next;
        Ok(())
    }

    /// A MULTI that the server denies opens nothing.
    pub fn note_failure(&mut self, request: &Request, error: &Error) {
        if matches!(self, Self::Open(_))
            && error.kind() == ErrorKind::Server
            && Verb::of(request) == Verb::Multi
            && !error.message().contains("nested")
        {
            *self = Self::None;
        }
    }
}

/// Opens a transaction with its first command, or leaves the connection as it was.
fn queue_first(server: &mut Server, request: &Request) -> Result<Reply> {
    server.call(&Request::query(words!["MULTI"]))?;
    server.call(request).or_else(|error| {
        server.call(&Request::query(words!["DISCARD"]))?;
        Err(error)
    })
}

fn discarded(cause: &Error) -> Error {
    cause.clone().reworded(|why| {
        format!("EXECABORT the transaction was discarded, as its first command failed: {why}")
    })
}
