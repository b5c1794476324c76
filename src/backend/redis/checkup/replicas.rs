//! The rules about replication.

use std::time::Duration;

use crate::backend::RawStats;
use crate::backend::checkup::{Finding, NodeStatus, Replication, Sampled, Severity};
use crate::backend::redis::info;
use crate::syntax::{format_duration, format_size};
use crate::target::Address;

/// A replica acknowledges once a second.
const LONG_SILENCE: Duration = Duration::from_secs(5);
/// A shorter window cannot tell lag from the time that a write takes to arrive.
const SHORTEST_WINDOW: Duration = Duration::from_millis(500);

type Info<'a> = Option<&'a Sampled<RawStats>>;

/// `infos` has an entry for each node.
pub fn check(nodes: &mut [NodeStatus], infos: &[Option<Sampled<RawStats>>]) {
    let each = nodes.iter().zip(infos);
    let known: Vec<_> = each
        .filter_map(|(node, info)| Some((node.member.address.clone(), info.as_ref()?)))
        .collect();
    for (node, own) in nodes.iter_mut().zip(infos.iter().map(Option::as_ref)) {
        let lag = follow(node, own, &known);
        node.add(own.and_then(|own| link_down(&own.now)).into_iter().chain(lag));
    }
}

fn link_down(info: &RawStats) -> Option<Finding> {
    let primary = info::primary(info).filter(|_| info.text("master_link_status") != Some("up"))?;
    let since = match info.get("master_link_down_since_seconds") {
        Some(seconds) => {
            format!("has been down for {}", format_duration(Duration::from_secs(seconds)))
        }
        None => "has never been up".into(),
    };
    let (severity, cause) = match info.count("master_sync_in_progress") {
        0 => (
            Severity::Critical,
            "Check that the primary is running and reachable, and that masterauth is right.",
        ),
        _ => (Severity::Warning, "A full sync is under way."),
    };
    let message = format!(
        "This replica's link to {primary} {since}, so its data is stale or missing. {cause}"
    );
    Some(Finding::new(severity, "replica_link_down", message))
}

/// Records whom the node follows and how closely, and reports it if it lags.
fn follow(
    node: &mut NodeStatus,
    own: Info,
    known: &[(Address, &Sampled<RawStats>)],
) -> Option<Finding> {
    let entry_in = |primary: &RawStats| {
        info::replicas(primary)
            .find_map(|(address, entry)| (address == node.member.address).then_some(entry))
    };
    let is_its_primary = |other: &RawStats| match own {
        Some(own) => {
            info::is_replica(&own.now)
                && !info::is_replica(other)
                && other.text("master_replid") == own.now.text("master_replid")
        }
        None => entry_in(other).is_some(),
    };
    let primary = known.iter().find(|(_, other)| is_its_primary(&other.now));
    let followed =
        own.and_then(|own| info::primary(&own.now)).or_else(|| Some(primary?.0.clone()))?;
    let entry = primary
        .and_then(|(_, primary)| entry_in(&primary.now))
        .filter(|entry| entry.text("state") == Some("online"));
    // The replica's own offset is exact. The one that it has acknowledged is up to a second old.
    let applied = own.and_then(|own| own.now.get::<u64>("slave_repl_offset"));
    let offset = applied.or_else(|| entry.as_ref()?.get("offset"));
    let behind =
        |primary: &RawStats| Some(primary.count("master_repl_offset").saturating_sub(offset?));
    let lag_bytes = primary.and_then(|(_, primary)| behind(&primary.now));
    let lag = entry.as_ref().and_then(|entry| entry.get("lag")).map(Duration::from_secs);
    node.replication = Some(Replication { primary: followed.clone(), lag_bytes, lag });

    let (_, primary) = primary?;
    let missed_window = entry.is_some()
        && applied.is_some()
        && primary.elapsed >= SHORTEST_WINDOW
        && primary.before.as_ref().and_then(behind) > Some(0);
    let delay =
        lag.filter(|lag| *lag >= LONG_SILENCE).or(missed_window.then_some(primary.elapsed))?;
    let message = format!(
        "This replica is {} and at least {} behind {followed}. A failover would lose those writes.",
        format_size(lag_bytes?),
        format_duration(delay)
    );
    Some(Finding::new(Severity::Warning, "replica_lag", message))
}
