//! Redis's own commands, a file per family.
//!
//! `--read-only` and `--prefix` trust these rows. A command is a read only if no form of it
//! writes, and it has `touches_unnamed_keys` if any form of it can see or change a key that it
//! does not name.

mod connection;
pub mod destruction;
mod geo;
mod hashes;
mod keyspace;
mod lists;
pub mod piped;
mod positions;
mod pubsub;
pub mod queries;
mod reports;
mod scripting;
mod server;
mod sets;
pub mod shapes;
mod sorted_sets;
mod streams;
mod strings;

use super::{Family, Opt};

pub static FAMILIES: &[&Family] = &[
    &strings::FAMILY,
    &hashes::FAMILY,
    &lists::FAMILY,
    &sets::FAMILY,
    &sorted_sets::FAMILY,
    &keyspace::FAMILY,
    &streams::FAMILY,
    &strings::BITMAPS,
    &strings::HYPERLOGLOG,
    &geo::FAMILY,
    &pubsub::FAMILY,
    &scripting::FAMILY,
    &connection::TRANSACTIONS,
    &connection::FAMILY,
    &server::FAMILY,
    &server::ACCESS,
    &server::CLUSTER,
];

/// The options of a read that answers with one stored value.
const SAVE: &[Opt] = &[Opt::OUT, Opt::FORCE];
