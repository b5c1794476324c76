//! Carries out commands: the only path from a front end to a server.

mod batch;
mod call;
mod changes;
mod directives;
mod every;
mod every_node;
mod explain;
mod feeds;
pub mod help;
mod plan;
mod remote;
mod runner;
mod session;
mod settings;
mod single;
mod transaction;

pub use batch::{Batch, Ticket};
pub use call::{Call, is_vital};
pub use directives::{Flow, switch};
pub use explain::connection_flag;
pub use plan::{Plan, PlanStep, clap_error, find_tool, needs_server, plan};
pub use remote::Status;
pub use session::Session;
pub use settings::Source;
