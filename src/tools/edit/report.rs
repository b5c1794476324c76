//! What `edit` prints: the lines that differ.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use crate::decode::Editable;
use crate::model::{Column, Layout, Reply};
use crate::render::{Report, Section};

/// After this long the difference is still right, but may be longer than necessary.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

pub fn report(format: String, old: &Editable, new_text: &str) -> Report {
    let old_text = old.text();
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(old_text, new_text);
    let (mut report, mut rows) = (Report::default(), Vec::new());
    for change in diff.iter_all_changes() {
        let (name, index) = match change.tag() {
            ChangeTag::Equal => continue,
            ChangeTag::Delete => ("removed", change.old_index()),
            ChangeTag::Insert => ("added", change.new_index()),
        };
        let (number, text) = (index.unwrap_or(0) as u64 + 1, change.value().trim());
        report = report.text(format!("{} {text}", change.tag()));
        // A line of JSON has its escapes already, so a pipe gets it as it is.
        let flat = if old.is_json() { Reply::Json(text.into()) } else { Reply::text(text) };
        rows.push([Reply::text(name), Reply::unsigned(number), Reply::text(text), flat]);
    }
    let is_changed = old_text != new_text;
    let outcome =
        if is_changed { format!("Stored ({format}).") } else { "Nothing was changed.".into() };
    let text = |layouts| Column::new("text").only_in(layouts);
    let columns =
        ["change".into(), "line".into(), text(&[Layout::Document]), text(&[Layout::Flat])];
    report
        .figures([("changed", Reply::Bool(is_changed)), ("format", Reply::text(format))])
        .only_in(Layout::DATA)
        .section(Section::new("lines", &columns, rows).each_called("line"))
        .only_in(Layout::DATA)
        .note(outcome)
}
