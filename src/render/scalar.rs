//! A single number or string, as programs read it.

use std::borrow::Cow;

use crate::model::{Reply, Unit};

/// `None` for a miss or a collection.
pub fn scalar(reply: &Reply) -> Option<Cow<'_, [u8]>> {
    let owned = |text: String| Some(text.into_bytes().into());
    match reply {
        Reply::Quantity(micros, Unit::Timestamp) => {
            owned(format!("{}.{:06}", micros / 1_000_000, micros % 1_000_000))
        }
        Reply::Usage { used, .. } => owned(used.to_string()),
        Reply::Int(number) | Reply::Quantity(number, _) => {
            owned(itoa::Buffer::new().format(*number).into())
        }
        Reply::Float(number) | Reply::Ratio(number) | Reply::Rate(number) => owned(float(*number)),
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
