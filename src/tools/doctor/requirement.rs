//! `--require`: a condition on a field of `stats` or `top`.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use crate::backend::checkup::{Checkup, Finding, Severity};
use crate::model::{Error, Reply, Result};
use crate::render::friendly;
use crate::render::report::Figures;
use crate::syntax::{did_you_mean, parse_duration, parse_size};
use crate::tools::top::Reading;
use crate::tools::{cells, stats};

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
        let (field, example) =
            fields.iter().find(|(field, _)| *field == name).ok_or_else(|| {
                let hint = did_you_mean(name, names()).unwrap_or_else(|| {
                    format!("there are {}", names().collect::<Vec<_>>().join(", "))
                });
                Error::usage(format!("there is no field `{name}`; {hint}"))
            })?;
        let bound = match example {
            Reply::Text(_) => Bound::Text(bound.into()),
            _ => Bound::Number(
                number(field, bound)
                    .ok_or_else(|| Error::usage(format!("`{bound}` is not a number")))?,
            ),
        };
        Ok(Self { text: text.into(), field, accepted, bound })
    }

    fn holds_for(&self, value: &Reply) -> bool {
        let order = match &self.bound {
            Bound::Number(bound) => cells::number(value).and_then(|value| value.partial_cmp(bound)),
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

/// A field with no value meets no requirement.
pub fn unmet(requirements: &[Requirement], checkup: &Checkup) -> Vec<Finding> {
    let fields = fields(checkup);
    let is_measured = checkup.primaries().any(|node| node.health().is_some());
    let finding = |requirement: &Requirement| {
        let Requirement { text, field, .. } = requirement;
        let found = fields.iter().find(|(name, _)| name == field).filter(|_| is_measured);
        let state = match found.map(|(_, value)| value) {
            None | Some(Reply::Nil) => "has no value".into(),
            Some(value) if requirement.holds_for(value) => return None,
            Some(value) => format!("is {}", friendly(value)),
        };
        Some(Finding::new(
            Severity::Critical,
            "requirement",
            format!("{text} is not met: {field} {state}."),
        ))
    };
    requirements.iter().filter_map(finding).collect()
}
