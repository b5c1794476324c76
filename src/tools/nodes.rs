//! `nodes`: the servers behind a target.

use super::cells::{self, count, size};
use super::each_node::Partial;
use super::{Context, Job, findings};
use crate::backend::checkup::{Checkup, NodeState, NodeStatus, Scope, Severity};
use crate::backend::{Client, Member, Role};
use crate::model::{Column, Error, Exit, Layout, Priority, Reply, Result};
use crate::render::{Report, Section, message};
use crate::syntax::format_count;
use crate::target::Target;

/// List the nodes with their role, health, memory and replication
///
/// Health follows the rules of `doctor`. The exit code is 4 if any node is down.
#[derive(clap::Args)]
pub struct Nodes {
    /// Sample where a memcached pool's keys are, and list the names for ?hash= that fit
    #[arg(long)]
    detect_hash: bool,
}

impl Job for Nodes {
    fn run(self, context: &mut Context) -> Result<Exit> {
        match self.detect_hash {
            true => detect_hash(context),
            false => report(context.backend)?.print(context.out),
        }
    }
}

fn detect_hash(context: &mut Context) -> Result<Exit> {
    let all = context.backend.fit_hashes()?;
    let best = all.iter().max_by_key(|hash| hash.in_place);
    let Some(best) = best.filter(|best| best.is_conclusive()) else {
        return Err(Error::incomplete("the pool has too few keys to tell its hash")
            .try_this("run it again when the application has stored more"));
    };
    let fitting = all.iter().filter(|hash| hash.fits());
    let rows =
        fitting.map(|hash| [Reply::text(hash.name), count(hash.in_place), count(hash.sampled)]);
    let section = Section::new("hashes", &["hash", "in_place", "sampled"], rows);
    let printed = context.out.report(Report::list(section));
    if best.fits() {
        return Exit::Done.after(printed);
    }
    message::note(&format!(
        "No hash fits. The closest is {}, with {} of {} keys. List the servers as the application does, with the same order, host names and weights.",
        best.name,
        format_count(best.in_place),
        format_count(best.sampled)
    ));
    Exit::No.after(printed)
}

fn report(client: &Client) -> Result<Partial<Report>> {
    let checkup = client.checkup(Scope::Now)?;
    let rows = checkup.nodes.iter().map(|node| row(node, &checkup, client.target()));
    let has_slots = checkup.nodes.iter().any(|node| node.member.has_slots());
    let is_pool = checkup.nodes.iter().any(|node| node.weight(client.target()).is_some());
    let shown_if = |applies| if applies { Layout::ALL } else { &[] };
    let columns = [
        Column::new("node"),
        Column::new("role").with_priority(Priority::High),
        Column::new("health").with_priority(Priority::High),
        Column::new("latency_ms").titled("ms").with_priority(Priority::Low),
        Column::new("items").with_priority(Priority::Low),
        Column::new("slots").with_priority(Priority::Low).only_in(shown_if(has_slots)),
        Column::new("weight").only_in(shown_if(is_pool)),
        Column::new("memory_bytes").titled("memory"),
        Column::new("follows").with_priority(Priority::High),
        Column::new("lag_bytes").titled("lag"),
        Column::new("lag_seconds").only_in(Layout::DATA),
        Column::new("findings").only_in(Layout::DATA),
    ];
    let mut report = Report::list(Section::new("nodes", &columns, rows).hiding_empty_columns());
    let served =
        checkup.primaries().filter(|node| !node.is_down()).map(|node| node.member.slot_count());
    if has_slots {
        let [served, all] = [served.sum(), Member::ALL_SLOTS.into()].map(format_count);
        report = report.text(format!("{served} of {all} slots are covered."));
    }
    let down = checkup.nodes.iter().filter(|node| node.is_down()).filter_map(NodeStatus::error);
    let value = report
        .section(findings::section(&checkup, Severity::Warning))
        .section(findings::unchecked(&checkup));
    Ok(Partial { value, failures: down.cloned().collect() })
}

fn row(node: &NodeStatus, checkup: &Checkup, target: &Target) -> [Reply; 12] {
    let (health, replication) = (node.health(), node.replication.as_ref());
    let role = match node.member.role {
        Role::Primary if health.is_some_and(|health| health.is_replica) => Role::Replica,
        role => role,
    };
    let found = || checkup.findings_of(&node.member.address);
    let state = match (&node.state, findings::problem(found())) {
        (NodeState::Down(_), _) => "down",
        (_, Some(severity)) => severity.into_str(),
        (NodeState::Unknown(_), None) => "unknown",
        (NodeState::Measured(_) | NodeState::Up, None) => "ok",
    };
    let problems = found().filter(|finding| finding.severity > Severity::Info);
    let kinds: Vec<_> = problems.map(|finding| finding.kind).collect();
    [
        Reply::text(node.member.address.to_string()),
        Reply::text(role.into_str()),
        Reply::text(state),
        node.latency().map_or(Reply::Nil, cells::millis),
        health.map_or(Reply::Nil, |health| count(health.items)),
        if node.member.has_slots() { count(node.member.slot_count()) } else { Reply::Nil },
        node.weight(target).map_or(Reply::Nil, count),
        health.map_or(Reply::Nil, |health| size(health.memory)),
        cells::text(replication.map(|link| &link.primary)),
        replication.and_then(|link| link.lag_bytes).map_or(Reply::Nil, size),
        replication.and_then(|link| link.lag).map_or(Reply::Nil, cells::seconds),
        cells::text((!kinds.is_empty()).then(|| kinds.join(","))),
    ]
}
