//! Shows a reply as a table, plain lines, JSON or CSV.

mod bar;
mod csv;
mod file;
mod json;
mod listing;
pub mod message;
mod plain;
mod printer;
mod table;
mod values;

use std::borrow::Cow;

pub use bar::bar;
pub use file::OutputFile;
pub use listing::{Feed, Listing};
pub use printer::{Printer, Style};
pub use table::friendly;

use crate::model::Reply;

/// The bytes of a single thing, for formats that programs read; `None` for a miss or a collection.
fn scalar(reply: &Reply) -> Option<Cow<'_, [u8]>> {
    let owned = |text: String| Some(text.into_bytes().into());
    match reply {
        Reply::Int(number) | Reply::Quantity(number, _) => {
            owned(itoa::Buffer::new().format(*number).into())
        }
        Reply::Float(number) | Reply::Ratio(number) => owned(float(*number)),
        Reply::Bool(truth) => owned(truth.to_string()),
        Reply::Error(error) => owned(format!("(error) {error}")),
        Reply::Json(document) => Some(document.into()),
        Reply::Item(item) => Some(item.value.bytes.as_slice().into()),
        other => other.as_bytes().map(Cow::from),
    }
}

/// The shortest digits that read back as the same number.
fn float(number: f64) -> String {
    if number == 0.0 || (1e-5..1e17).contains(&number.abs()) {
        number.to_string()
    } else {
        format!("{number:e}")
    }
}
