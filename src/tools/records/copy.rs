//! What `import` and `transfer` share: storing a stream of records.

use super::databases;
use super::source::{Selection, Source};
use super::summary::Tracker;
use crate::archive::Databases;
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
    /// Go on when the destination is full and evicts keys
    #[arg(long)]
    allow_eviction: bool,
    /// Count what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Import,
    Transfer,
}

impl Options {
    pub fn policy(&self) -> Policy {
        let Self { replace, drop_flags, drop_field_ttls, allow_eviction, dry_run, .. } = *self;
        let delete_expired = false;
        Policy { replace, delete_expired, drop_flags, drop_field_ttls, allow_eviction, dry_run }
    }

    pub fn copy(
        &self,
        operation: Operation,
        mut source: Source,
        destination: &Client,
        out: &mut Printer,
    ) -> Result<Exit> {
        let mut writer = destination.writer(self.policy())?;
        if let Databases::All(all) = &source.header.databases {
            databases::check_destination(destination, all)?;
        }
        let (label, scope) = match operation {
            Operation::Import => ("importing", "the import"),
            Operation::Transfer => ("transferring", "the transfer"),
        };
        // A transfer reads each TTL just before it stores it, so there is nothing to restart.
        let is_import = operation == Operation::Import;
        let restart_from = (is_import && self.fresh_ttl).then_some(source.header.created_at);
        let mut tracker = Tracker::new(label, source.expected);
        let ended = interrupt::with_cleanup(|| {
            let written = write_all(&mut source, restart_from, &mut writer, &mut tracker);
            written.and(interrupt::shielded(|| writer.stop()))
        });
        let ended = ended.and_then(|()| writer.confirm());
        tracker.list(&writer.take_left_out());
        let summary = tracker.close(scope, source.other_databases());
        let Tally { written, existing, expired, .. } = writer.tally();
        ended.map_err(|error| operation.stopped(error, if self.dry_run { 0 } else { written }))?;

        let counts = [(operation.verb(), written), ("existing", existing), ("expired", expired)];
        let exit = summary.print(out, &counts)?;
        note_side_effects(self.policy(), writer.evicted());
        if existing > 0 {
            message::note("existing keys are left alone; --replace overwrites them");
        }
        if expired > 0 && is_import && !self.fresh_ttl {
            message::note("expired keys are skipped; --fresh-ttl restarts their TTLs");
        }
        source.keys.conclude(written + existing + expired, exit)
    }
}

/// `evicted` is as `Writer::evicted` gives it.
pub fn note_side_effects(policy: Policy, evicted: Option<u64>) {
    if policy.dry_run {
        message::note("this was a dry run: nothing was changed");
    }
    match evicted {
        Some(0) => {}
        Some(evicted) => message::warning(&format!(
            "the destination is full, and evicted {} meanwhile; `diff` shows which are missing",
            format_keys(evicted)
        )),
        None => message::warning(
            "the destination gives no statistics, so it may have evicted keys unnoticed",
        ),
    }
}

/// With `restart_from`, each key gets the TTL that it had at that time.
fn write_all(
    source: &mut Source,
    restart_from: Option<Timestamp>,
    writer: &mut Writer,
    tracker: &mut Tracker,
) -> Result<()> {
    while let Some(mut batch) = source.next_batch()? {
        // Ctrl-C takes effect between batches, so that every key's outcome is known.
        batch.database.map_or(Ok(()), |number| interrupt::shielded(|| writer.select(number)))?;
        tracker.list(&writer.take_left_out());
        tracker.count(&batch);
        if let Some(then) = restart_from {
            let now = Timestamp::now();
            for record in &mut batch.records {
                record.reschedule(|expiry| now.after(expiry.since(then)));
            }
        }
        interrupt::shielded(|| writer.write(batch.records))?;
    }
    Ok(())
}

impl Operation {
    fn verb(self) -> &'static str {
        match self {
            Self::Import => "restored",
            Self::Transfer => "copied",
        }
    }

    /// Adds to an error how far the job got.
    pub fn stopped(self, error: Error, written: u64) -> Error {
        let can_resume = !matches!(error.kind(), ErrorKind::Local | ErrorKind::Usage);
        let hint = (can_resume && written > 0 && error.hint().is_none())
            .then(|| "run it again to finish the job".into());
        let verb = self.verb();
        error.with_hint(hint).reworded(|why| match written {
            0 => format!("{why}; no key was {verb}"),
            _ => format!("{why}; {verb} {} before that", format_keys(written)),
        })
    }
}
