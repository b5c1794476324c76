//! `doctor`: what is wrong with a deployment, who causes it and how to fix it.

mod requirement;

use std::time::Duration;

use crate::backend::checkup::{Checkup, NodeStatus, Scope, Severity};
use crate::model::{Exit, Layout, Reply, Result};
use crate::render::{Report, message};
use crate::syntax::parse_positive_duration;
use crate::tools::{Context, Job, findings};
use requirement::Requirement;

/// Say what is wrong with the deployment, who causes it and how to fix it
///
/// It samples every node, replicas and sentinels included, and changes nothing. The exit code is 0
/// with no warning, 1 with one, and 4 if no node can be reached or nothing can be checked.
#[derive(clap::Args)]
pub struct Doctor {
    /// How long to sample
    #[arg(long = "for", value_name = "DURATION", default_value = "1s", value_parser = parse_positive_duration)]
    window: Duration,
    /// The least severity that makes the exit code 1
    #[arg(long, value_name = "SEVERITY", default_value = "warning")]
    fail_on: Severity,
    /// A condition on a field of `stats` or `top`, such as 'hit_ratio>=0.9'; repeatable
    #[arg(long, value_name = "CONDITION", value_parser = Requirement::parse)]
    require: Vec<Requirement>,
    /// Print nothing if the exit code is 0, so that cron sends no mail
    #[arg(short, long)]
    quiet: bool,
}

impl Job for Doctor {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let mut checkup = context.backend.checkup(Scope::Window(self.window))?;
        if let Some(error) = checkup.nodes.first().and_then(NodeStatus::error)
            && checkup.nodes.iter().all(NodeStatus::is_down)
        {
            return Err(error.clone());
        }
        let is_unchecked = !checkup.unchecked.is_empty()
            && findings::problem(&checkup.findings).is_none()
            && checkup.nodes.iter().all(|node| node.samples().is_none());
        checkup.add(requirement::check(&self.require, &checkup));

        let exit = match findings::problem(&checkup.findings) >= Some(self.fail_on) {
            _ if is_unchecked => Exit::Incomplete,
            true => Exit::No,
            false if self.quiet => return Ok(Exit::Done),
            false => Exit::Done,
        };
        let printed = context.out.report(report(&checkup));
        if is_unchecked {
            message::warning("nothing could be checked, since no node gave its statistics");
        }
        exit.after(printed)
    }
}

fn report(checkup: &Checkup) -> Report {
    Report::default()
        .headline(headline(checkup))
        .figures([("status", Reply::text(findings::status(checkup)))])
        .only_in(Layout::DATA)
        .section(findings::section(checkup, Severity::Info))
        .section(findings::unchecked(checkup))
}

fn headline(checkup: &Checkup) -> String {
    let counts =
        checkup.findings.chunk_by(|one, other| one.severity == other.severity).map(|same| {
            let plural =
                if same[0].severity == Severity::Warning && same.len() > 1 { "s" } else { "" };
            format!("{} {}{plural}", same.len(), same[0].severity.into_str())
        });
    let counts = counts.collect::<Vec<_>>().join(", ");
    format!(
        "{}: {} on {} node{}{}",
        findings::status(checkup),
        if counts.is_empty() { "no findings" } else { &counts },
        checkup.nodes.len(),
        if checkup.nodes.len() == 1 { "" } else { "s" },
        if checkup.unchecked.is_empty() { "" } else { ", and some checks were not possible" }
    )
}
