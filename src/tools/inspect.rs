//! `inspect`: one key's metadata, and the start of its content.

use std::ffi::OsString;

use crate::backend::{Description, Form};
use crate::model::{Exit, Layout, Reply, Result};
use crate::render::Report;
use crate::tools::cells::{self, count, size};
use crate::tools::snapshot::note_estimated_sizes;
use crate::tools::{Context, Job};

/// Show a key's type, size, length, TTL and idle time, and a preview of its content
///
/// The preview is bounded, however large the key. The exit code is 1 if there is no such key.
#[derive(clap::Args)]
pub struct Inspect {
    key: OsString,
    /// How many members of a collection to preview
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..=1000))]
    limit: u64,
}

impl Job for Inspect {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let Some(found) = context.backend.describe(self.key.as_encoded_bytes(), self.limit)? else {
            return context.out.print(Reply::Nil).map(|()| Exit::No);
        };
        let Description { info, length, form, preview, is_cut } = found;
        let figures = [
            ("key", Reply::Text(info.key)),
            ("type", cells::key_type(info.key_type.as_ref())),
            ("bytes", info.bytes.map_or(Reply::Nil, size)),
            ("length", length.map_or(Reply::Nil, count)),
            ("ttl", cells::ttl(info.ttl)),
            ("idle", info.idle.map_or(Reply::Nil, cells::seconds)),
            match form {
                Form::Encoding(name) => ("encoding", name.map_or(Reply::Nil, Reply::Text)),
                Form::Flags(flags) => {
                    ("flags", flags.map_or(Reply::Nil, |flags| Reply::Int(flags.into())))
                }
            },
        ];
        let note = match preview.items() {
            _ if preview == Reply::Nil => "There is no preview of this key.",
            Some(_) => "… only part of the content; --limit shows more members",
            None => "… only the start of the value; `get` reads all of it",
        };
        let report = Report::default()
            .figures(figures)
            .figures([("truncated", Reply::Bool(is_cut))])
            .only_in(Layout::DATA)
            .content("preview", preview);
        context.out.report(if is_cut { report.note(note) } else { report })?;
        note_estimated_sizes(context.backend);
        Ok(Exit::Done)
    }
}
