//! `decode`: shows a saved value as data, with no server.

use std::path::PathBuf;

use super::{Context, Job};

use crate::model::{Exit, Result, Value};

/// Show a compressed or serialized value from a file as data
///
/// In a pipe it prints JSON. --decode=FORMAT overrides the guess.
#[derive(clap::Args)]
pub struct Decode {
    /// The file that holds the value; - is stdin
    #[arg(default_value = "-")]
    file: PathBuf,
    /// The memcached flags that the value was stored with
    #[arg(long, value_name = "N")]
    flags: Option<u32>,
}

impl Job for Decode {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let value = Value { bytes: context.stdin.read(&self.file)?, flags: self.flags };
        context.out.print_decoded(value)?;
        Ok(Exit::Done)
    }
}
