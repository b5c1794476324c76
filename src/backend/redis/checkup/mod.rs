//! Examines every server of a Redis deployment, and applies Redis's own rules.

mod clients;
mod delays;
mod load;
mod pause;
mod probe;
mod replicas;
mod sentinels;
mod server;
mod slots;
mod threads;

use super::{activity, config, info, sections};
use crate::backend::checkup::{
    Checkup, Finding, NodeState, NodeStatus, Sampled, Scope, Severity, Window, large_replies,
};
use crate::backend::{Member, Node, RawStats, Role, on_each};
use crate::model::{Result, ServerError};
use crate::target::{Servers, Target};
use probe::Probe;
use slots::View;

/// The members, and the replicas of a lone primary. The server that named them stays connected.
pub fn deployment(target: &Target) -> Result<Vec<(Member, Box<dyn Node>)>> {
    let probes = probe::discover(target, Scope::Now)?.into_iter();
    Ok(probes.map(|probe| (probe.member, Box::new(probe.server) as _)).collect())
}

pub fn run(target: &Target, scope: Scope) -> Result<Checkup> {
    let probes = probe::discover(target, scope)?;
    let members: Vec<_> = probes.iter().map(|probe| probe.member.clone()).collect();
    let window =
        scope.window(members.iter().filter(|member| member.role != Role::Sentinel).count());
    let examined = on_each(probes, |probe| match (&target.servers, probe.member.role) {
        (Servers::Sentinels { service, .. }, Role::Sentinel) => {
            Ok((sentinels::examine(probe.member, service, target, &members), (None, None)))
        }
        _ => Ok(examine(probe, scope, window.as_ref())),
    });
    let (mut nodes, (infos, views)): (Vec<_>, (Vec<_>, Vec<_>)) =
        examined.into_iter().collect::<Result<_>>()?;
    replicas::check(&mut nodes, &infos);
    let mut between = slots::check(&nodes, &Vec::from_iter(views.into_iter().flatten()));
    if matches!(target.servers, Servers::Sentinels { .. }) {
        between.extend(nodes.iter().filter_map(sentinels::wrong_role));
    }
    Ok(Checkup::new(nodes, between, target))
}

/// What the rules about several servers need from each.
type Evidence = (Option<Sampled<RawStats>>, Option<View>);

/// Applies the rules about one server.
fn examine(mut probe: Probe, scope: Scope, window: Option<&Window>) -> (NodeStatus, Evidence) {
    let answers = match probe.ask(window) {
        Ok(answers) => answers,
        Err(error) => {
            let busy = error.is(ServerError::Unavailable).then(|| {
                let message = format!("The server runs no commands: {error}");
                Finding::new(Severity::Critical, "server_busy", message).fixed_by("script kill")
            });
            let state =
                if probe.is_known_to_run { NodeState::Unknown(error) } else { error.into() };
            let mut node = NodeStatus::new(probe.member, state, probe.server.link.round_trips);
            node.add(busy);
            return (node, (None, None));
        }
    };
    let (info, database) = (answers.info, probe.server.link.target.database);
    let mut health = info.map(|info| info::health(info, database));
    health.before.iter_mut().for_each(|before| {
        before.operations = before.operations.saturating_add(answers.own_commands)
    });
    let large = load::reply_bytes(&info).and_then(|bytes| large_replies(&health, bytes));
    let state = NodeState::Measured(health.into());
    let mut node = NodeStatus::new(probe.member, state, probe.server.link.round_trips);
    let config = node.needs("config_drift, writes_refused", answers.state.config);
    node.add(server::check(&info, config.as_ref(), answers.refuses_ping));
    node.settings = config.map(config::settings);
    let log = node.needs("slow_commands", answers.slow_log).unwrap_or_default();
    let events = node.needs("latency_spike", answers.latency_events).unwrap_or_default();
    node.add(delays::check(&info, &activity::slow_log(log, database), &events));
    let listed = match answers.clients {
        Some(listed) => node.needs("client_buffer, writes_paused", listed).unwrap_or_default(),
        None => {
            node.needs("writes_paused", pause::rule_out_without_clients(&info));
            Vec::new()
        }
    };
    node.add(clients::check(&info.now, &listed));
    node.add(load::cpu_saturated(&info, &answers.commands, &listed));
    node.add(large);
    node.add(pause::check(&info, &listed));
    if scope == Scope::Metrics {
        node.metrics = sections::metrics(&info.now, &answers.commands.now);
    }
    let view = node.needs(slots::CHECKS, answers.state.view).flatten();
    (node, (Some(info), view))
}
