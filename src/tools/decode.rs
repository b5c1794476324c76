//! `decode`: shows a saved value as data, with no server.

use std::path::PathBuf;

use super::{Context, Job};
use crate::decode::ValueView;
use crate::model::{Exit, Format, Reply, Result, Value};
use crate::render::Style;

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
        let style = context.out.style();
        // A table decodes by itself, and falls back to the bytes where it cannot.
        let view =
            style.view.or((style.format != Format::Table).then_some(ValueView::Decoded(None)));
        context.out.set_style(Style { view, ..style });
        context.out.print(Reply::Value(value))?;
        Ok(Exit::Done)
    }
}
