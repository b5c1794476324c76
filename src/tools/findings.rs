//! A checkup's findings, as `doctor`, `stats` and `nodes` report them.

use crate::backend::checkup::{Checkup, Finding, Severity, Unchecked};
use crate::model::Reply;
use crate::render::Section;
use crate::render::report::Shape;

/// The worst severity, unless that is only information.
pub fn problem<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Option<Severity> {
    let worst = findings.into_iter().map(|finding| finding.severity).max();
    worst.filter(|worst| *worst > Severity::Info)
}

pub fn status(checkup: &Checkup) -> &'static str {
    let otherwise = if checkup.unchecked.is_empty() { "ok" } else { "incomplete" };
    problem(&checkup.findings).map_or(otherwise, Into::into)
}

pub fn section(checkup: &Checkup, least: Severity) -> Section {
    let rows = checkup.findings.iter().filter(|finding| finding.severity >= least).map(|finding| {
        [
            Reply::text(finding.kind),
            Reply::text(finding.severity.into_str()),
            finding.node.as_ref().map_or(Reply::Nil, |node| Reply::text(node.to_string())),
            Reply::text(&*finding.message),
            finding.fix(checkup.nodes.len() > 1).map_or(Reply::Nil, Reply::text),
        ]
    });
    let section = Section::new("findings", &["kind", "severity", "node", "message", "fix"], rows);
    section.each_called("finding").shaped(Shape::Findings)
}

pub fn unchecked(checkup: &Checkup) -> Section {
    let rows = checkup.unchecked.iter().map(|Unchecked { check, node, reason }| {
        [Reply::text(*check), Reply::text(node.to_string()), Reply::text(reason.message())]
    });
    Section::new("unchecked", &["check", "node", "message"], rows).titled("Not checked")
}
