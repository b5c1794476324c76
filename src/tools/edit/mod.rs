//! `edit`: changes a stored value in its own serialization, by compare-and-swap.
//!
//! `Draft` and `edit_in_editor` do the work and print nothing, so that other views can use them.

mod change;
mod draft;
mod editor;

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

pub use change::Change;
pub use draft::Draft;
pub use editor::{Outcome, edit_in_editor};

use super::{Context, Job};
use crate::decode::{Decoding, ValueView};
use crate::model::{Error, Exit, Layout, Location, Reply, Result};
use crate::render::{Report, Section, message};

/// Change a value in your editor, and store it in the same serialization
///
/// The compression, memcached's flags, the TTL and the types of all that you leave alone are kept.
/// If the key is absent, or has changed meanwhile, nothing is stored and the exit code is 1.
#[derive(clap::Args)]
pub struct Edit {
    key: OsString,
    /// One field of a hash, or one index of a list
    field: Option<OsString>,
    /// Set the value at a JSON pointer, with no editor; may be repeated
    #[arg(long, value_name = "POINTER=JSON")]
    set: Vec<String>,
}

impl Job for Edit {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let location =
            Location { key: self.key.into_vec(), field: self.field.map(OsString::into_vec) };
        let decoding = ValueView::decoding(context.out.style().view);
        let Some(mut draft) = Draft::open(context.backend, location, decoding)? else {
            return context.out.print(Reply::Nil).map(|()| Exit::No);
        };
        let outcome = if self.set.is_empty() {
            context.out.flush()?;
            edit_in_editor(&mut draft, context.backend)?
        } else {
            let change = assign(&mut draft, &self.set, decoding)?;
            match draft.store(context.backend, &change)? {
                true => Outcome::Done(change),
                false => Outcome::Conflict(None),
            }
        };
        match outcome {
            Outcome::Done(change) => {
                context.out.report(report(&draft, &change)).map(|()| Exit::Done)
            }
            Outcome::Conflict(kept) => {
                let conflict =
                    Error::refused("the key has changed meanwhile, so nothing was stored");
                message::error(&conflict.with_hint(kept.as_deref().map(editor::kept_in)), None);
                Ok(Exit::No)
            }
        }
    }
}

/// A pointer may lead through a string that holds an encoded value, as those of a search do.
fn assign(draft: &mut Draft, assignments: &[String], decoding: Decoding) -> Result<Change> {
    let text = draft.text_with(assignments).or_else(|error| {
        let deep = draft.decoded_again(Decoding { deep: true, ..decoding });
        let text = deep.and_then(|deep| Ok((deep.text_with(assignments)?, deep)));
        let (text, deep) = text.map_err(|_| error)?;
        *draft = deep;
        Ok::<_, Error>(text)
    })?;
    draft.change(text.as_bytes())
}

fn report(draft: &Draft, change: &Change) -> Report {
    let rows = change.lines().iter().map(|line| {
        let change = if line.is_added { "added" } else { "removed" };
        [Reply::text(change), Reply::unsigned(line.number as u64), Reply::text(line.text.as_str())]
    });
    let report = Report::default()
        .figures([
            ("changed", Reply::Bool(!change.is_empty())),
            ("format", Reply::text(draft.format_name())),
        ])
        .only_in(Layout::DATA)
        .section(Section::new("lines", &["change", "line", "text"], rows).each_called("line"))
        .only_in(Layout::DATA);
    if change.is_empty() {
        return report.note("Nothing was changed.");
    }
    let difference = change.lines().iter().fold(report, |report, line| {
        report.text(format!("{} {}", if line.is_added { '+' } else { '-' }, line.text))
    });
    difference.note(format!("Stored ({}).", draft.format_name()))
}
