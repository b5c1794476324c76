//! The panes, each with its state and its drawing.

pub mod keys;
pub mod keyspace;
pub mod matches;
pub mod output;
mod tree;
mod value;
