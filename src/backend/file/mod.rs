//! RDB files, archives and folders of them as a read-only store.

mod commands;
mod dataset;
mod describe;
mod driver;
mod dump_file;
mod index;
pub mod pass;
mod reader;
pub mod snapshot;

pub use dataset::{FileFormat, FileInfo};
pub use driver::{open, open_inputs};
