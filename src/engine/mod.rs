//! Carries out commands: the only path from a front end to a server.

mod batch;
mod call;
mod changes;
mod every_node;
mod explain;
mod feeds;
pub mod help;
mod plan;
mod remote;
mod session;
mod settings;
mod single;
mod transaction;

pub use batch::{Batch, Ticket};
pub use call::{Call, is_vital};
pub use plan::{Plan, PlanStep, clap_error, needs_server};
pub use session::{Flow, Session, Status, switch};
pub use settings::Source;
