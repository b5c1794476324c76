//! What `import` and `transfer` share: storing a stream of records.

use std::mem::take;

use super::source::{Selection, Source};
use super::summary::Report;
use crate::backend::Client;
use crate::backend::records::{Policy, Tally, Writer};
use crate::model::record::Timestamp;
use crate::model::{Error, ErrorKind, Exit, Result};
use crate::net::interrupt;
use crate::render::{Printer, message};
use crate::syntax::format_keys;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Options {
    #[command(flatten)]
    pub selection: Selection,
    /// Overwrite keys that exist
    #[arg(long)]
    replace: bool,
    /// Restart each TTL as it stood when the keys were read
    #[arg(long)]
    pub fresh_ttl: bool,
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
pub struct Wording {
    pub doing: &'static str,
    pub done: &'static str,
    pub scope: &'static str,
    pub offers_fresh_ttl: bool,
}

impl Options {
    pub fn writer<'a>(&self, backend: &'a mut Client) -> Result<Writer<'a>> {
        let Self { replace, drop_flags, drop_field_ttls, dry_run, .. } = *self;
        Writer::new(backend, Policy { replace, drop_flags, drop_field_ttls, dry_run })
    }

    /// With `frozen_since`, TTLs have not run down since then.
    pub fn copy(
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
    pub fn stopped(&self, error: Error, written: u64) -> Error {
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
