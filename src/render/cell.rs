//! A reply on one line, as people read it.

use std::time::{Duration, SystemTime};

use super::limits::Limits;
use super::scalar::scalar;
use super::{highlight, values};
use crate::model::{Reply, Unit};
use crate::syntax::{format_count, format_duration, format_size};

/// A reply as a table's cell shows it: on one line, safe for a terminal, in friendly units.
pub fn friendly(reply: &Reply) -> String {
    cell(reply, Limits::new(None).cell).0
}

/// The text, and whether it was cut to `width` characters.
pub fn cell(reply: &Reply, width: usize) -> (String, bool) {
    let whole = |text: String| (text, false);
    match reply {
        Reply::Nil => whole("(nil)".into()),
        Reply::Value(value) => values::cell(value, width),
        Reply::Highlighted(text) => highlight::unmarked(text, width),
        Reply::Quantity(amount, unit) => whole(quantity(*amount, *unit)),
        Reply::Ratio(share) => whole(format!("{:.1}%", share * 100.0)),
        Reply::Rate(rate @ ..100.0) => whole(format!("{rate:.1}/s")),
        Reply::Rate(rate) => whole(format_count(rate.round() as u64) + "/s"),
        Reply::Usage { used, limit, unit } => {
            let amount = |amount| friendly(&Reply::quantity(amount, *unit));
            whole(match limit {
                Some(limit) => {
                    let share = friendly(&Reply::Ratio(*used as f64 / limit.get() as f64));
                    format!("{} of {} ({share})", amount(*used), amount(limit.get()))
                }
                None if *unit == Unit::Bytes => amount(*used) + ", no limit",
                None => amount(*used),
            })
        }
        _ => match reply.items() {
            None => values::name_cell(&scalar(reply).unwrap_or_default(), width),
            Some([]) => whole("(empty)".into()),
            Some(items) => nested_cell(items, matches!(reply, Reply::Map(_)), width),
        },
    }
}

fn nested_cell(items: &[Reply], is_map: bool, width: usize) -> (String, bool) {
    let (mut line, mut was_cut) = (String::new(), false);
    for (index, item) in items.iter().enumerate() {
        if line.len() > width {
            return (line + " …", true);
        }
        let (text, cut) = cell(item, width);
        line += match index {
            0 => "",
            _ if is_map && index % 2 == 1 => "=",
            _ => " ",
        };
        line += &text;
        was_cut |= cut;
    }
    (line, was_cut)
}

fn quantity(amount: i64, unit: Unit) -> String {
    let size = amount.unsigned_abs();
    let sign = if amount < 0 { "-" } else { "" };
    let date = |since_1970: Duration| match since_1970.as_secs() {
        // The formatter stops at the year 9999.
        253_402_300_800.. => amount.to_string(),
        _ => humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + since_1970).to_string(),
    };
    match (unit, amount) {
        (Unit::Count, _) => format!("{sign}{}", format_count(size)),
        (Unit::Bytes, _) => format!("{sign}{}", format_size(size)),
        (_, -1) => "no expiry".into(),
        (_, -2) => "not found".into(),
        (_, ..0) => amount.to_string(),
        (Unit::Seconds | Unit::Ttl, _) => format_duration(Duration::from_secs(size)),
        (Unit::Millis, _) => format_duration(Duration::from_millis(size)),
        (Unit::Micros, _) => format_duration(Duration::from_micros(size)),
        (Unit::Nanos, 1_000_000..10_000_000) => format!("{:.2}ms", size as f64 / 1e6),
        (Unit::Nanos, _) => format_duration(Duration::from_nanos(size)),
        (Unit::Timestamp, _) => {
            let (seconds, millis) = (size / 1_000_000, size / 1000 % 1000);
            let (hour, minute) = (seconds / 3600 % 24, seconds / 60 % 60);
            format!("{hour:02}:{minute:02}:{:02}.{millis:03}Z", seconds % 60)
        }
        (Unit::UnixSeconds, _) => date(Duration::from_secs(size)),
        (Unit::UnixMillis, _) => date(Duration::from_millis(size)),
    }
}
