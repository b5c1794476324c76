//! `import`: stores what a file holds.
//!
//! An archive or an RDB file is read as a store. CSV and a memcached dump are first checked, and
//! turned into a temporary archive. Redis's wire protocol holds commands, which are sent as they are.

mod csv;
mod input;
mod memcached_dump;
mod protocol;
mod scanner;
mod spool;
mod text;

use std::fs::File;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use input::{FileKind, Input};
use spool::Spool;

use super::records::copy::{Operation, Options};
use super::records::ends::{refuse_server_as_file, target_for_archive};
use super::records::source::Source;
use super::{Context, Job};
use crate::backend::Client;
use crate::commands;
use crate::decode::ValueView;
use crate::model::record::Timestamp;
use crate::model::{Error, Exit, Result};
use crate::target::file_named_by;

const FORMATS: &str = "`import` takes an archive that `export` wrote, an RDB file, Redis's wire protocol, a memcached dump, or CSV with --key; plain, gzip or zstd";

/// Load an archive, an RDB file, CSV, a memcached dump or Redis's wire protocol
///
/// The content decides the format. Keys that exist are left alone, and expired ones are skipped.
/// Each key arrives whole or not at all, so a run that was cut short is finished by running it
/// again. What the server cannot hold is listed, and makes the exit code 4. A file in the wire
/// protocol holds commands, which all run and do overwrite.
#[derive(clap::Args)]
pub struct Import {
    /// The file, compressed with gzip or zstd or not; - is stdin
    file: PathBuf,
    #[command(flatten)]
    csv: csv::CsvOptions,
    #[command(flatten)]
    options: Options,
}

impl Job for Import {
    fn run(mut self, context: &mut Context) -> Result<Exit> {
        refuse_server_as_file(&self.file)?;
        let not_started = |error| Operation::Import.stopped(error, 0);
        let scope = self.options.selection.open_beside(&self.file, context.stdin)?;
        let named = file_named_by(self.file.as_os_str().as_encoded_bytes());
        let source = if named.is_some_and(|named| named != self.file) && self.csv.key.is_none() {
            Source::file(context, &self.file, &scope)
        } else {
            let input = Input::open(context.stdin, &self.file).map_err(not_started)?;
            if input.kind == FileKind::RedisProtocol && self.csv.key.is_none() {
                return protocol::run(input, self.options.policy(), &scope, context);
            }
            let name = input.name.clone();
            let hint = (input.kind == FileKind::Other).then(|| FORMATS.into());
            self.keys_of(input, context)
                .and_then(|file| Client::open_file(file, &name).map_err(|why| why.with_hint(hint)))
                .and_then(|file| Source::opened(context, file, &scope))
        };
        let source = source.map_err(not_started)?;
        let destination = target_for_archive(context, &source.header.prefix);
        self.options.copy(Operation::Import, source, &destination, context.out)
    }
}

impl Import {
    /// The input as an archive or an RDB file.
    fn keys_of(&mut self, input: Input, context: &Context) -> Result<File> {
        let (name, now) = (input.name.clone(), Timestamp::now());
        let spool = match (input.kind, &self.csv.key) {
            (FileKind::Other, Some(key)) => {
                if self.csv.value.is_none() && !context.backend.capabilities().native_commands {
                    let why = format!("{} has no hashes", context.backend.target());
                    return Err(Error::usage(why)
                        .try_this("store a string for each row, as with --value '{email}'"));
                }
                // So that --ttl counts from the moment at which each key is stored.
                self.options.fresh_ttl = true;
                let charset = ValueView::decoding(context.out.style().view).charset;
                let mut spool = Spool::new(&name, now)?;
                self.csv.read(key, input, charset.map(Into::into), now, &mut spool)?;
                spool
            }
            (kind, Some(_)) => {
                return Err(Error::usage(format!("--key is for CSV, and {name} is {kind}")));
            }
            (FileKind::MemcachedDump, None) => {
                // A dump does not say when it was made.
                let made = input.modified().and_then(|at| at.duration_since(UNIX_EPOCH).ok());
                let made = made.map_or(now, |since| Timestamp(0).after(since).min(now));
                let relative_to = if self.options.fresh_ttl { made } else { now };
                let mut spool = Spool::new(&name, made)?;
                memcached_dump::read(&mut input.into_scanner(None)?, relative_to, &mut spool)?;
                spool
            }
            (FileKind::Other, None) => return refuse_text(&input).and_then(|()| input.into_file()),
            (FileKind::Keys | FileKind::RedisProtocol, None) => return input.into_file(),
        };
        spool.finish()
    }
}

/// Explains a file that has no signature. Anything else may be a damaged archive.
fn refuse_text(input: &Input) -> Result<()> {
    let (name, start) = (&input.name, input.preview(None));
    let first = start.trim_ascii_start().split(|byte| *byte == b' ').next().unwrap_or_default();
    if commands::find(first, None).is_some() {
        return Err(Error::usage(format!("{name} has a command on each line"))
            .try_this("`run` takes such a script"));
    }
    if matches!(start[..], [b'*' | b'a' | b's', 0, ..] | [0, b'*' | b'a' | b's', ..]) {
        return Err(Error::usage(format!("{name} is in UTF-16 with no byte order mark"))
            .try_this("save it as UTF-8"));
    }
    match csv::columns_of(input).filter(|_| !first.starts_with(b"{") && !first.starts_with(b"[")) {
        Some(columns) => Err(Error::usage(format!("{name} looks like CSV, which needs --key"))
            .try_this(format!("add one such as --key 'user:{{id}}'; the columns are {columns}"))),
        None => Ok(()),
    }
}
