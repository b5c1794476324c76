//! The rules about a server that is so busy that its clients wait.

use std::time::Duration;

use super::clients::most_common;
use super::threads::holds_all_clients;
use crate::backend::checkup::{Finding, SHORTEST_LOAD, Sampled, Severity};
use crate::backend::redis::info::{families, replicas};
use crate::backend::{ClientInfo, RawStats};
use crate::syntax::{format_count, format_duration};

const SATURATED: f64 = 0.9;
/// The microseconds that the main thread has spent in commands, from Redis 7.2.
const IN_COMMANDS: &str = "eventloop_duration_cmd_sum";

/// How far one of a command's counters rose in the window.
fn increase(stats: &Sampled<RawStats>, command: &str, counter: &str) -> u64 {
    let name = format!("cmdstat_{}", command.replace(' ', "|"));
    stats.recent(|stats| stats.part(&name, counter).unwrap_or(0))
}

/// The CPU time of the thread that runs commands, or 0 if it is not known.
fn main_thread_micros(info: &RawStats) -> u64 {
    let sum = |names: [&str; 2]| names.into_iter().map(|name| info.get::<f64>(name)).sum();
    let has_threads = info.count("io_threads_active") > 0 || info.text("kvrocks_version").is_some();
    let seconds: Option<f64> = sum(["used_cpu_sys_main_thread", "used_cpu_user_main_thread"]);
    let seconds = seconds.or(sum(["used_cpu_sys", "used_cpu_user"]).filter(|_| !has_threads));
    // Valkey's main thread spins while it waits for I/O threads, and this leaves that out.
    let seconds = info.get("used_active_time_main_thread").or(seconds);
    (seconds.unwrap_or(0.0) * 1e6) as u64
}

/// `stats` is INFO commandstats.
pub fn cpu_saturated(
    info: &Sampled<RawStats>,
    stats: &Sampled<RawStats>,
    clients: &[ClientInfo],
) -> Option<Finding> {
    let window = match info.recent(|info| info.count("server_time_usec")) {
        0 => info.elapsed,
        micros => Duration::from_micros(micros),
    };
    if window < SHORTEST_LOAD {
        return None;
    }
    let names = families(&stats.now, "cmdstat_").map(|(name, _)| name);
    let times = names.map(|name| (Duration::from_micros(increase(stats, name, "usec")), name));
    let top = times.max().filter(|(time, _)| !time.is_zero());
    // A command's time is wall time, so it also shows a server that gets less than a core.
    let in_command = match info.now.text(IN_COMMANDS) {
        Some(_) => Duration::from_micros(info.recent(|info| info.count(IN_COMMANDS))),
        None => top.filter(|(_, name)| holds_all_clients(name, &info.now)).unwrap_or_default().0,
    };
    let busy = Duration::from_micros(info.recent(main_thread_micros)).max(in_command);
    let share = busy.div_duration_f64(window).min(1.0);
    if share < SATURATED {
        return None;
    }
    let mut message = format!(
        "The thread that runs commands was busy for {:.0}% of {}, so all clients wait.",
        share * 100.0,
        format_duration(window)
    );
    let mut fix = "hot --for 2s".to_owned();
    if let Some((time, name)) = top {
        let name = name.replace('|', " ");
        let senders = clients.iter().filter(|client| client.command.as_ref() == Some(&name));
        let who = most_common(senders.map(ClientInfo::label));
        message += &format!(
            " The command that took the most time was {name}: {} in {} calls{}.",
            format_duration(time),
            format_count(increase(stats, &name, "calls")),
            who.as_ref().map(|who| format!(", from clients such as {who}")).unwrap_or_default()
        );
        // `hot` counts calls, so it would not put a rare and slow command first.
        if who.is_some() && time > busy / 2 && !name.contains(' ') {
            fix = format!("clients --command {name}");
        }
    }
    Some(Finding::new(Severity::Warning, "cpu_saturated", message).fixed_by(&*fix))
}

/// What was sent in the window, except to replicas. Redis 6 cannot tell while one of them syncs.
pub fn reply_bytes(info: &Sampled<RawStats>) -> Option<u64> {
    const TO_REPLICAS: &str = "total_net_repl_output_bytes";
    let increase = |name| info.recent(|info| info.count(name));
    let is_syncing =
        |info| replicas(info).any(|(_, replica)| replica.text("state") != Some("online"));
    let to_replicas = match info.now.text(TO_REPLICAS) {
        Some(_) => increase(TO_REPLICAS),
        None if increase("sync_full") > 0 || info.before.as_ref().is_some_and(is_syncing) => {
            return None;
        }
        None => increase("master_repl_offset").saturating_mul(info.now.count("connected_slaves")),
    };
    Some(increase("total_net_output_bytes").saturating_sub(to_replicas))
}
