//! `--require`: a condition on a field of `stats` or `top`.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use crate::backend::checkup::{Checkup, Finding, Severity};
use crate::model::{Error, Reply, Result};
use crate::render::friendly;
use crate::render::report::Figures;
use crate::syntax::{did_you_mean, parse_duration, parse_size};
use crate::tools::stats;
use crate::tools::top::Reading;

/// The longer ones first, since `>` begins `>=`.
const OPERATORS: &[(&str, &[Ordering])] = &[
    (">=", &[Greater, Equal]),
    ("<=", &[Less, Equal]),
    ("!=", &[Less, Greater]),
    ("==", &[Equal]),
    ("=", &[Equal]),
    (">", &[Greater]),
    ("<", &[Less]),
];

const SINCE_THE_START: &str = " since the server started, as the window had no reads. That includes any hits of scans such as `analyze`";

#[derive(Clone)]
pub struct Requirement {
    text: String,
    field: &'static str,
    accepted: &'static [Ordering],
    bound: Bound,
}

#[derive(Clone)]
enum Bound {
    Number(f64),
    Text(String),
}

impl Requirement {
    pub fn parse(text: &str) -> Result<Self> {
        let parts = text.find(['<', '>', '=', '!']).and_then(|at| {
            let (name, rest) = text.split_at(at);
            OPERATORS.iter().find_map(|(sign, accepted)| {
                Some((name.trim(), *accepted, rest.strip_prefix(sign)?.trim()))
            })
        });
        let (name, accepted, bound) = parts.ok_or_else(|| {
            Error::usage("write it as FIELD>=VALUE, in quotes, with one of < <= = != >= >")
        })?;
        let fields = fields(&Checkup::default());
        let names = || fields.iter().map(|(name, _)| *name);
        let Some((field, example)) = fields.iter().find(|(field, _)| *field == name) else {
            let all = || format!("there are {}", Vec::from_iter(names()).join(", "));
            let hint = did_you_mean(name, names()).unwrap_or_else(all);
            return Err(Error::usage(format!("there is no field `{name}`; {hint}")));
        };
        let bound = match (example, number(field, bound)) {
            (Reply::Text(_), _) => Bound::Text(bound.into()),
            (_, Some(number)) => Bound::Number(number),
            (_, None) => return Err(Error::usage(format!("`{bound}` is not a number"))),
        };
        Ok(Self { text: text.into(), field, accepted, bound })
    }

    fn holds_for(&self, value: &Reply) -> bool {
        let order = match &self.bound {
            Bound::Number(bound) => value.as_float().and_then(|value| value.partial_cmp(bound)),
            Bound::Text(bound) => value.as_bytes().map(|value| value.cmp(bound.as_bytes())),
        };
        order.is_some_and(|order| self.accepted.contains(&order))
    }
}

/// A number, or an amount in a unit that suits the field: `90%`, `2gb`, `10m`.
fn number(field: &str, text: &str) -> Option<f64> {
    let with_unit = || match text.strip_suffix('%') {
        Some(percent) if field.ends_with("ratio") => Some(percent.parse::<f64>().ok()? / 100.0),
        _ if field.contains("bytes") => Some(parse_size(text).ok()? as f64),
        _ if field.ends_with("_seconds") => Some(parse_duration(text).ok()?.as_secs_f64()),
        _ if field.ends_with("_ms") => Some(parse_duration(text).ok()?.as_secs_f64() * 1000.0),
        _ => None,
    };
    text.parse().ok().or_else(with_unit).filter(|number: &f64| number.is_finite())
}

/// Where both tools have a field, the window's value counts if there is one. `status` is `doctor`'s own.
fn fields(checkup: &Checkup) -> Figures {
    let mut fields = stats::figures(checkup);
    for (name, value) in Reading::of(checkup).figures() {
        match fields.iter_mut().find(|(found, _)| *found == name) {
            Some(field) if value != Reply::Nil && name != "status" => field.1 = value,
            Some(_) => {}
            None => fields.push((name, value)),
        }
    }
    fields
}

/// A field with no value meets no requirement. Nor does a sum that leaves out a running primary.
pub fn check(requirements: &[Requirement], checkup: &Checkup) -> Vec<Finding> {
    let fields = fields(checkup);
    let mut running = checkup.primaries().filter(|node| !node.is_down()).peekable();
    let is_measured = running.peek().is_some() && running.all(|node| node.health().is_some());
    let had_reads = Reading::of(checkup).rates.is_some_and(|rates| rates.hit_ratio.is_some());
    let finding = |requirement: &Requirement| {
        let Requirement { text, field, .. } = requirement;
        let found = fields.iter().find(|(name, _)| name == field).filter(|_| is_measured);
        let period = (*field == "hit_ratio" && !had_reads).then_some(SINCE_THE_START);
        let (is_met, state) = match found.map(|(_, value)| value) {
            None | Some(Reply::Nil) => (false, "has no value".into()),
            Some(value) if requirement.holds_for(value) => {
                (true, format!("is {}{}", friendly(value), period?))
            }
            Some(value) => (false, format!("is {}{}", friendly(value), period.unwrap_or_default())),
        };
        let (severity, verdict) =
            if is_met { (Severity::Info, "met") } else { (Severity::Critical, "not met") };
        let message = format!("{text} is {verdict}: {field} {state}.");
        Some(Finding::new(severity, "requirement", message))
    };
    requirements.iter().filter_map(finding).collect()
}
