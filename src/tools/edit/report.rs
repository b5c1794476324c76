//! What `edit` prints: the lines that differ.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use crate::model::{Layout, Reply};
use crate::render::{Report, Section};

/// After this long the difference is still right, but may be longer than necessary.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

pub fn report(format: String, old_text: &str, new_text: &str) -> Report {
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
        rows.push([Reply::text(name), Reply::unsigned(number), Reply::text(text)]);
    }
    let is_changed = old_text != new_text;
    let outcome =
        if is_changed { format!("Stored ({format}).") } else { "Nothing was changed.".into() };
    report
        .figures([("changed", Reply::Bool(is_changed)), ("format", Reply::text(format))])
        .only_in(Layout::DATA)
        .section(Section::new("lines", &["change", "line", "text"], rows).each_called("line"))
        .only_in(Layout::DATA)
        .note(outcome)
}
