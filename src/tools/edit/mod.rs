//! `edit`: changes a stored value in its own serialization, by compare-and-swap.

mod editor;
mod report;

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use super::{Context, Job};
use crate::backend::Client;
use crate::decode::{Assigned, Decoding, Editable, EncodeError, ValueView, is_body_name};
use crate::model::{Contents, Error, Exit, Location, Reply, Result};
use crate::render::{Report, message};
use crate::syntax::quote_if_needed;

/// Change a value in your editor, and store it in the same serialization
///
/// The compression, memcached's flags, the TTL and the types of all that you leave alone are kept.
/// A compressed or serialized string inside the value is opened too, as in `grep`, and is encoded
/// again if you change it.
///
/// If the key is absent, or has changed meanwhile, nothing is stored and the exit code is 1.
#[derive(clap::Args)]
pub struct Edit {
    key: OsString,
    /// One field of a hash, or one index of a list; -1 is the last
    #[arg(allow_negative_numbers = true)]
    field: Option<OsString>,
    /// Set the value at a JSON pointer, with no editor; warns if it adds a key; may be repeated
    #[arg(long, value_name = "POINTER=JSON")]
    set: Vec<String>,
}

impl Job for Edit {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let location =
            Location { key: self.key.into_vec(), field: self.field.map(OsString::into_vec) };
        let Some(stored) = context.backend.read_for_swap(&location)? else {
            context.out.print(Reply::Nil)?;
            context.out.flush()?;
            let what = if location.field.is_some() { "key, field or index" } else { "key" };
            let absent = Error::refused(format!("there is no such {what}, so nothing was stored"));
            message::error(&absent, None);
            return Ok(Exit::No);
        };
        let decoding = ValueView::decoding(context.out.style().view);
        let mut editable = Editable::new(stored, decoding).map_err(|reason| {
            Error::refused(format!("cannot edit `{}`: {reason}", quote_if_needed(&location.key)))
                .try_this("if the application caches it, `delete` makes it store a fresh value")
        })?;
        let conflict = Error::refused("the key has changed meanwhile, so nothing was stored");
        let outcome = if self.set.is_empty() {
            context.out.flush()?;
            let file_name = if editable.is_json() { "value.json" } else { "value.txt" };
            let mut edited = editor::edit(editable.text(), file_name)?;
            let report = store(context.backend, &location, &mut editable, &edited.text, decoding);
            report
                .map_err(|error| edited.keep_after(error))?
                .ok_or_else(|| edited.keep_after(conflict))
        } else {
            let Assigned { text, warnings } = assign(&editable, &self.set)?;
            let report =
                store(context.backend, &location, &mut editable, text.as_bytes(), decoding)?;
            report
                .inspect(|_| warnings.iter().for_each(|text| message::warning(text)))
                .ok_or(conflict)
        };
        match outcome {
            Ok(report) => context.out.report(report).map(|()| Exit::Done),
            Err(conflict) => {
                message::error(&conflict, None);
                Ok(Exit::No)
            }
        }
    }
}

fn assign(editable: &Editable, assignments: &[String]) -> Result<Assigned> {
    editable.text_with(assignments).map_err(|reason| {
        let lacks_slash = assignments.iter().any(|text| !text.starts_with(['/', '=']));
        let hint = (lacks_slash && matches!(editable.stored(), Contents::Hash(_))).then(|| {
            "`--set /FIELD=...` sets a field, and `edit KEY FIELD --set /email=...` a part of its value".to_owned()
        });
        not_stored(reason).with_hint(hint)
    })
}

/// `None` if the key no longer holds what was read, in which case nothing is stored.
fn store(
    client: &mut Client,
    location: &Location,
    editable: &mut Editable,
    edited: &[u8],
    decoding: Decoding,
) -> Result<Option<Report>> {
    let format = editable.format_name();
    let (contents, text) = editable.rebuild(edited).map_err(not_stored)?;
    if contents == *editable.stored() {
        return Ok(Some(report::report(format, editable, editable.text())));
    }
    let swap = |client: &mut Client, location: &_, old: &Editable, new: &_, text: &_| {
        let is_stored = client.compare_and_swap(location, old.stored(), new)?;
        Ok(is_stored.then(|| report::report(format.clone(), old, text)))
    };
    let key = Location { key: location.key.clone(), field: None };
    if let Some((mut hash, asked)) = hash_around_body(client, location, editable, &text, decoding) {
        let (fields, corrected) = hash.rebuild(asked.as_bytes()).map_err(not_stored)?;
        if corrected != asked {
            return swap(client, &key, &hash, &fields, &corrected);
        }
    }
    swap(client, location, editable, &contents, &text)
}

/// A field that is named like a response's body may have its `Content-Length` in another. This is
/// the hash, if it can be edited whole, and its text with the edited `text` in that field.
fn hash_around_body(
    client: &mut Client,
    Location { key, field }: &Location,
    body: &Editable,
    text: &str,
    decoding: Decoding,
) -> Option<(Editable, String)> {
    let name = str::from_utf8(field.as_ref()?).ok().filter(|name| is_body_name(name))?;
    let stored = client.read_for_swap(&Location { key: key.clone(), field: None }).ok()??;
    let (Contents::Hash(fields), Contents::String(old)) = (&stored, body.stored()) else {
        return None;
    };
    // If the field has changed meanwhile, its own swap reports that.
    fields.get(name.as_bytes()).filter(|current| **current == old.bytes)?;
    let hash = Editable::new(stored, decoding).ok()?;
    let text = hash.text_with_field(name, body, text).ok()?;
    Some((hash, text))
}

fn not_stored(reason: EncodeError) -> Error {
    Error::usage(format!("nothing was stored: {reason}"))
}
