//! The rules that hold for every store.

use std::time::Duration;

use super::{Finding, NodeState, NodeStatus, SHORTEST_LOAD, Sampled, Severity};
use crate::backend::{Agreement, Difference, Eviction, Health, Role, differences};
use crate::syntax::{format_count, format_duration, format_size};
use crate::target::Target;

const NEARLY_FULL: f64 = 0.9;
const NEARLY_ALL_CONNECTIONS: f64 = 0.8;
const MANY_NEW_CONNECTIONS: u64 = 20;
const FEW_COMMANDS_PER_CONNECTION: u64 = 5;
/// Small nodes differ by more than any ratio, so a smaller excess is ignored.
const NOTABLE_SKEW: f64 = 10e6;
const SKEW_RATIO: f64 = 2.0;
/// A lost packet can delay an answer by less.
const HARMFUL_STALL: Duration = Duration::from_secs(1);
/// An average over all commands, the small ones included.
const LARGE_REPLY: u64 = 50_000;
const NOTABLE_BYTES_PER_SECOND: u64 = 50_000_000;
const HARMFUL_BYTES_PER_SECOND: u64 = 500_000_000;

pub fn apply(nodes: &[NodeStatus], target: &Target) -> Vec<Finding> {
    let each = nodes.iter().flat_map(|node| {
        let rules = [evicting, memory_limit, no_eviction, connection_limit, connection_churn];
        let found = rules.into_iter().filter_map(|rule| rule(node.samples()?));
        found
            .chain(node_down(node))
            .chain(stalled(node))
            .map(|finding| finding.at(&node.member.address))
    });
    each.chain(memory_skew(nodes, target)).chain(config_drift(nodes)).collect()
}

fn node_down(node: &NodeStatus) -> Option<Finding> {
    let NodeState::Down(error) = &node.state else { return None };
    let (severity, what) = match node.member.role {
        Role::Primary => (Severity::Critical, "node does not answer, so its keys are unavailable"),
        Role::Replica => (Severity::Warning, "replica does not answer"),
        Role::Retired => (Severity::Warning, "former primary does not answer"),
        Role::Sentinel => (Severity::Warning, "sentinel does not answer"),
    };
    Some(Finding::new(severity, "node_down", format!("This {what}: {error}.")))
}

fn stalled(node: &NodeStatus) -> Option<Finding> {
    let round_trips = node.round_trips?;
    let severity = Severity::warning_if(round_trips.stall()? >= HARMFUL_STALL);
    let message = format!(
        "cachectl waited {} for an answer. The server was paused or held up by a command, or its host or the network stalled.",
        format_duration(round_trips.longest)
    );
    Some(Finding::new(severity, "stalled", message))
}

fn evicting(samples: &Sampled<Health>) -> Option<Finding> {
    let evictions = samples.increase(|health| health.evictions);
    let (count, period) = (format_count(evictions), samples.period());
    let message = format!("The server is evicting to make room: {count} evictions {period}.");
    (evictions > 0).then(|| Finding::new(Severity::Info, "evicting", message).fixed_by("analyze"))
}

/// The limit, if at least this share of it is used.
fn near(used: u64, limit: Option<u64>, share: f64) -> Option<u64> {
    limit.filter(|limit| *limit > 0 && used as f64 >= *limit as f64 * share)
}

fn memory_limit(Sampled { now, .. }: &Sampled<Health>) -> Option<Finding> {
    let limit = near(now.memory, now.memory_limit, NEARLY_FULL)?;
    let can_evict = now.eviction == Eviction::Possible;
    let message = format!(
        "Memory is near its limit: {} of {} is in use{}.",
        format_size(now.memory),
        format_size(limit),
        if can_evict { "" } else { ", and no key may be evicted" }
    );
    let severity = Severity::warning_if(!can_evict);
    Some(Finding::new(severity, "memory_limit", message).fixed_by("analyze"))
}

fn no_eviction(Sampled { now, .. }: &Sampled<Health>) -> Option<Finding> {
    now.memory_limit?;
    let cause = match now.eviction {
        Eviction::Possible => return None,
        Eviction::Never(setting) => format!("There is no eviction policy ({setting})"),
        Eviction::NoCandidates => {
            "The eviction policy only takes keys with a TTL, and no key has one".into()
        }
    };
    let message = format!("{cause}, so writes fail once memory is full.");
    Some(Finding::new(Severity::Info, "no_eviction", message))
}

fn connection_limit(samples: &Sampled<Health>) -> Option<Finding> {
    let Health { connections, connection_limit, .. } = samples.now;
    let refused = samples.increase(|health| health.refused_connections);
    let refusals = (refused > 0).then(|| {
        let (count, period) = (format_count(refused), samples.period());
        let message =
            format!("The connection limit was reached: {count} connections were refused {period}.");
        (samples.if_recent(Severity::Critical), message)
    });
    let nearly = near(connections, connection_limit, NEARLY_ALL_CONNECTIONS).map(|limit| {
        format!("Connections are near their limit: {connections} of {limit} are in use.")
    });
    let (severity, message) = refusals.max(nearly.map(|message| (Severity::Warning, message)))?;
    Some(Finding::new(severity, "connection_limit", message).fixed_by("clients --by host"))
}

fn connection_churn(samples: &Sampled<Health>) -> Option<Finding> {
    let opened = samples.recent(|health| health.accepted_connections);
    let commands = samples.recent(|health| health.operations);
    let is_many = opened >= MANY_NEW_CONNECTIONS * samples.elapsed.as_secs().max(1);
    (is_many && commands / FEW_COMMANDS_PER_CONNECTION < opened).then(|| {
        let message = format!(
            "Clients do not reuse their connections: they opened {} for {} commands {}.",
            format_count(opened),
            format_count(commands),
            samples.period()
        );
        Finding::new(Severity::Info, "connection_churn", message)
    })
}

/// Each store tells how many `bytes` went to its clients in the window.
pub fn large_replies(samples: &Sampled<Health>, bytes: u64) -> Option<Finding> {
    let average = bytes.checked_div(samples.recent(|health| health.operations))?;
    let rate = (bytes as f64 / samples.elapsed.as_secs_f64()) as u64;
    let is_load = samples.elapsed >= SHORTEST_LOAD && rate >= NOTABLE_BYTES_PER_SECOND;
    (is_load && average >= LARGE_REPLY).then(|| {
        let message = format!(
            "Large replies load the server: it sent {} a second, {} for each command on average. The fix lists the busiest keys with their sizes.",
            format_size(rate),
            format_size(average)
        );
        let severity = Severity::warning_if(rate >= HARMFUL_BYTES_PER_SECOND);
        Finding::new(severity, "large_replies", message).fixed_by("hot --for 2s")
    })
}

/// Compares the primaries by their memory for each slot or unit of weight.
fn memory_skew(nodes: &[NodeStatus], target: &Target) -> Option<Finding> {
    let shares = nodes.iter().filter(|node| node.member.role == Role::Primary).filter_map(|node| {
        let share = node.weight(target).unwrap_or(node.member.slot_count());
        (share > 0).then_some((node, node.health()?, share as f64))
    });
    let mut shares: Vec<_> = shares.collect();
    let density = |health: &Health, share: f64| health.memory as f64 / share;
    shares.sort_by(|one, other| density(one.1, one.2).total_cmp(&density(other.1, other.2)));
    let ((node, fullest, share), others) = shares.split_last()?;
    let memory: f64 = others.iter().map(|(_, health, _)| health.memory as f64).sum();
    let expected = memory / others.iter().map(|(.., share)| share).sum::<f64>() * share;
    // Full caches of different sizes differ by design.
    let is_capped =
        |health: &Health| health.evictions > 0 && health.memory_limit < fullest.memory_limit;
    let is_skewed = !others.is_empty()
        && fullest.memory as f64 >= (expected * SKEW_RATIO).max(expected + NOTABLE_SKEW)
        && !others.iter().any(|(_, health, _)| is_capped(health));
    is_skewed.then(|| {
        let message = format!(
            "This node uses {} where the others use {} for the same share of the keys. Big keys or many keys that hash alike cause that.",
            format_size(fullest.memory),
            format_size(expected as u64)
        );
        let finding = Finding::new(Severity::Warning, "memory_skew", message);
        finding.at(&node.member.address).fixed_by("analyze")
    })
}

fn config_drift(nodes: &[NodeStatus]) -> Vec<Finding> {
    let known =
        nodes.iter().filter_map(|node| Some((&node.member.address, node.settings.as_ref()?)));
    let (addresses, settings): (Vec<_>, Vec<_>) = known.unzip();
    let mut differing = differences(&settings);
    // A setting that one version lacks is no drift.
    differing.retain(|found| found.values.iter().all(Option::is_some));
    let with = |agreement| differing.iter().filter(move |found| found.agreement == agreement);
    let warning = |Difference { name, values, .. }: &Difference| {
        let count = |index: &usize| values.iter().filter(|other| **other == values[*index]).count();
        let rare = (0..values.len()).rev().min_by_key(count)?;
        let usual =
            (0..values.len()).filter(|index| values[*index] != values[rare]).max_by_key(count)?;
        let (here, there) = (values[rare].as_ref()?, values[usual].as_ref()?);
        let message =
            format!("{name} is `{here}` on this node, but `{there}` on {}.", addresses[usual]);
        Some(Finding::new(Severity::Warning, "config_drift", message).at(addresses[rare]))
    };
    let others: Vec<_> = with(Agreement::Usual).map(|found| found.name.as_str()).collect();
    let info = (!others.is_empty()).then(|| {
        let message = format!("These settings differ between the nodes: {}.", others.join(", "));
        Finding::new(Severity::Info, "config_drift", message)
    });
    let found = with(Agreement::Required).filter_map(warning).chain(info);
    found.map(|finding| finding.fixed_on_target_by("config diff")).collect()
}
