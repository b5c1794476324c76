//! `import` and `transfer`: store the keys of an archive, or of the current target.

use std::mem::take;
use std::path::PathBuf;

use super::report::Report;
use super::source::{Selection, Source, refuse_server_as_file};
use crate::backend::Backend;
use crate::backend::records::{self, Policy, Tally, Writer};
use crate::model::record::Timestamp;
use crate::model::{Error, ErrorKind, Exit, Result};
use crate::net::interrupt;
use crate::render::{Printer, message};
use crate::syntax::format_keys;
use crate::target::is_target;
use crate::tools::{Context, Job};

/// Restore the keys of an archive
///
/// Keys that exist are left alone, and expired ones are skipped. Each key arrives whole or not at
/// all, so a run that was cut short is finished by running it again. What the server cannot hold
/// is listed, and makes the exit code 4.
#[derive(clap::Args)]
pub struct Import {
    /// The archive that `export` wrote, compressed or not; - is stdin
    file: PathBuf,
    #[command(flatten)]
    options: Options,
}

/// Copy keys to another server, of the same kind or not
///
/// Keys that exist there are left alone. Each key arrives whole or not at all, so a run that was
/// cut short is finished by running it again. What the destination cannot hold is listed, and
/// makes the exit code 4.
#[derive(clap::Args)]
pub struct Transfer {
    /// A URL or @profile
    destination: String,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
struct Options {
    #[command(flatten)]
    selection: Selection,
    /// Overwrite keys that exist
    #[arg(long)]
    replace: bool,
    /// Restart each TTL as it stood when the keys were read
    #[arg(long)]
    fresh_ttl: bool,
    /// Store values in Redis without their memcached flags
    #[arg(long)]
    drop_flags: bool,
    /// Store hashes without their fields' TTLs where the server has none
    #[arg(long)]
    drop_field_ttls: bool,
    /// Count what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// How each tool speaks of its work.
struct Wording {
    doing: &'static str,
    done: &'static str,
    scope: &'static str,
    offers_fresh_ttl: bool,
}

const IMPORT: Wording =
    Wording { doing: "importing", done: "restored", scope: "the archive", offers_fresh_ttl: true };
const TRANSFER: Wording = Wording {
    doing: "transferring",
    done: "copied",
    scope: "the transfer",
    offers_fresh_ttl: false,
};

impl Job for Import {
    fn run(self, context: &mut Context) -> Result<Exit> {
        refuse_server_as_file(&self.file)?;
        let source = Source::archive(context, &self.file, &self.options.selection)
            .map_err(|error| IMPORT.stopped(error, 0))?;
        let writer = self.options.writer(context.backend)?;
        let since = self.options.fresh_ttl.then_some(source.header.created_at);
        self.options.copy(source, since, writer, &IMPORT, context.out)
    }
}

impl Job for Transfer {
    fn run(self, context: &mut Context) -> Result<Exit> {
        if !is_target(self.destination.as_bytes()) {
            return Err(Error::usage("the destination is not a URL or @profile").try_this(
                "write it as redis://HOST:PORT or memcached://HOST:PORT; `export` writes a file",
            ));
        }
        let mut destination = (context.open)(&self.destination)?;
        let is_shared = records::share_a_server(context.backend, &mut *destination)?;
        let (here, there) = (context.backend.target(), destination.target());
        let database = is_shared.then_some(there.database);
        if database == Some(here.database) {
            return Err(Error::refused(format!(
                "both ends are the same server and database: {here} and {there}"
            )));
        }
        let writer = self.options.writer(&mut *destination)?;
        let source =
            Source::server(context.backend, &self.options.selection)?.accounting_for(database);
        // Each TTL is read just before it is stored, so it is always fresh.
        self.options.copy(source, None, writer, &TRANSFER, context.out)
    }
}

impl Options {
    fn writer<'a>(&self, backend: &'a mut dyn Backend) -> Result<Writer<'a>> {
        let Self { replace, drop_flags, drop_field_ttls, dry_run, .. } = *self;
        Writer::new(backend, Policy { replace, drop_flags, drop_field_ttls, dry_run })
    }

    /// With `frozen_since`, TTLs have not run down since then.
    fn copy(
        &self,
        mut source: Source,
        frozen_since: Option<Timestamp>,
        mut writer: Writer,
        wording: &Wording,
        out: &mut Printer,
    ) -> Result<Exit> {
        let mut report = Report::new(wording.doing, source.expected);
        let mut pump = |writer: &mut Writer| {
            while let Some(mut batch) = source.next_batch()? {
                report.take_in(&batch);
                if let Some(then) = frozen_since {
                    let now = Timestamp::now();
                    for record in &mut batch.records {
                        record.reschedule(|expiry| now.after(expiry.since(then)));
                    }
                }
                // Ctrl-C takes effect between batches, so that every key's outcome is known.
                interrupt::shielded(|| writer.write(batch.records))?;
                report.list(&take(&mut writer.left_out));
            }
            Ok(())
        };
        let ended = interrupt::with_cleanup(|| {
            pump(&mut writer).and(interrupt::shielded(|| writer.finish()))
        });
        report.list(&writer.left_out);
        let summary = report.close(wording.scope, source.header.other_databases);
        let Tally { written, existing, expired } = writer.tally;
        ended.map_err(|error| wording.stopped(error, if self.dry_run { 0 } else { written }))?;
        let counts = [(wording.done, written), ("existing", existing), ("expired", expired)];
        let exit = summary.print(out, &counts)?;
        if self.dry_run {
            message::note("this was a dry run: nothing was changed");
        }
        if let Some(evicted @ 1..) = writer.evictions() {
            message::warning(&format!(
                "the destination is full, and evicted {} meanwhile; `diff` shows which are missing",
                format_keys(evicted)
            ));
        }
        if existing > 0 {
            message::note("existing keys are left alone; --replace overwrites them");
        }
        if expired > 0 && !self.fresh_ttl && wording.offers_fresh_ttl {
            message::note("expired keys are skipped; --fresh-ttl restarts their TTLs");
        }
        Ok(exit)
    }
}

impl Wording {
    fn stopped(&self, error: Error, written: u64) -> Error {
        let can_resume = !matches!(error.kind(), ErrorKind::Local | ErrorKind::Usage);
        let hint = (can_resume && written > 0 && error.hint().is_none())
            .then(|| "run it again to finish the job".into());
        let done = self.done;
        error.with_hint(hint).reworded(|why| match written {
            0 => format!("{why}; no key was {done}"),
            _ => format!("{why}; {done} {} before that", format_keys(written)),
        })
    }
}
