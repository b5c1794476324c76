//! Carries out commands: the only path from a front end to a server.

mod answers;
mod calls;
mod directives;
mod explain;
mod feeds;

pub mod help;
mod plan;
mod session;
mod transaction;

pub use calls::Ticket;
pub use plan::{Plan, Step, changes_session, clap_error, needs_server};
pub use session::{Flow, Session, Status};
