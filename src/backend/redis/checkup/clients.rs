//! The rules about what clients do to one server.

use std::cmp::Reverse;
use std::time::{Duration, SystemTime};

use itertools::Itertools;

use crate::backend::checkup::{Finding, Severity};
use crate::backend::redis::activity::IN_SCRIPT;
use crate::backend::redis::describe::amount;
use crate::backend::redis::info::version;
use crate::backend::{ClientInfo, ClientState, OWN_NAME, RawStats, SlowEntry};
use crate::model::Reply;
use crate::syntax::{format_count, format_duration, format_size, quote_if_needed};

const LARGE_BUFFER: u64 = 8 << 20;
/// A replica's buffer holds every write during a full sync.
const LARGE_REPLICATION_BUFFER: u64 = 64 << 20;
/// CLIENT LIST stops the server for about a millisecond for this many.
const FEW_CLIENTS: u64 = 500;
/// Up to this many are listed on a weak suspicion.
const MANY_CLIENTS: u64 = 2000;
const MOST_NAMED: usize = 3;
/// How far back the slow log and the latency monitor are read.
const RECENT: Duration = Duration::from_secs(300);
/// A slow log can be set to take every command.
const NOTABLE_DELAY: Duration = Duration::from_millis(10);
const HARMFUL_DELAY: Duration = Duration::from_millis(250);
const HARMFUL_TOTAL_DELAY: Duration = Duration::from_secs(3);

pub fn is_worth_listing(info: &RawStats) -> bool {
    let [output, input] = ["client_recent_max_output_buffer", "client_recent_max_input_buffer"];
    let largest = info.count(output).max(info.count(input));
    let (clients, waiting) = (info.count("connected_clients"), waiting_for_ever(info));
    let waits_for_no_key = info.get("total_blocking_keys") == Some(0u64);
    let may_be_paused = waiting > 0 && (clients <= MANY_CLIENTS || waits_for_no_key);
    clients <= FEW_CLIENTS || largest >= LARGE_BUFFER || may_be_paused
}

/// The clients that are blocked with no timeout, as those in a pause are.
pub fn waiting_for_ever(info: &RawStats) -> u64 {
    info.count("blocked_clients").saturating_sub(info.count("clients_in_timeout_table"))
}

pub fn most_common<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    let counts = names.sorted().dedup_with_count().sorted_by_key(|(count, _)| Reverse(*count));
    Some(counts.take(MOST_NAMED).map(|(_, name)| name).join(", ")).filter(|list| !list.is_empty())
}

pub fn check(info: &RawStats, clients: &[ClientInfo]) -> Vec<Finding> {
    let size = |client: &&ClientInfo| Reverse(client.output_buffer.max(client.input_buffer));
    let buffers = clients.iter().sorted_by_key(size).filter_map(client_buffer).take(MOST_NAMED);
    buffers.chain(blocked_clients(info, clients)).collect()
}

fn client_buffer(client: &ClientInfo) -> Option<Finding> {
    let is_replication = client.state == ClientState::Replication;
    let (bytes, what) = (client.output_buffer?, "replies that it has not read")
        .max((client.input_buffer?, "requests that have not run"));
    (bytes >= if is_replication { LARGE_REPLICATION_BUFFER } else { LARGE_BUFFER }).then(|| {
        let message = format!(
            "The client {}at {} holds {} of {what}. Its last command was {}.",
            client.name.as_ref().map(|name| format!("{name} ")).unwrap_or_default(),
            client.address,
            format_size(bytes),
            client.command.as_deref().unwrap_or("none")
        );
        // A replica that is disconnected starts its sync again.
        let fix = (!is_replication).then(|| format!("client kill id {}", client.id));
        Finding::new(Severity::Warning, "client_buffer", message).fixed_by(fix.as_deref())
    })
}

/// Only information, since that is how the workers of a queue wait.
fn blocked_clients(info: &RawStats, clients: &[ClientInfo]) -> Option<Finding> {
    let count = info.get::<u64>("blocked_clients").filter(|count| *count > 0)?;
    let blocked = clients.iter().filter(|client| client.state == ClientState::Blocked);
    let name = |client: &ClientInfo| {
        format!("{} in {}", client.label(), client.command.as_deref().unwrap_or("a command"))
    };
    let who = blocked.map(name).sorted().dedup().take(MOST_NAMED).join(", ");
    let who = if who.is_empty() { who } else { format!(", such as {who}") };
    let message = format!("Blocked clients: {}{who}.", format_count(count));
    let finding = Finding::new(Severity::Info, "blocked_clients", message);
    Some(finding.fixed_by("clients --state blocked"))
}

pub fn check_delays(info: &RawStats, log: &[SlowEntry], latency_events: &Reply) -> Vec<Finding> {
    let now = info.get("server_time_usec").map(Duration::from_micros);
    let now = now.unwrap_or_else(|| SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
    let events = latency_events.items().unwrap_or_default();
    let spikes = events.iter().filter_map(|event| latency_spike(event, now));
    let mut log: Vec<_> = log.iter().collect();
    if version(info, "valkey_version") >= Some((9, 0)) {
        drop_commands_of_scripts(&mut log);
    }
    slow_commands(&log, now).into_iter().chain(spikes).collect()
}

/// From version 9, Valkey logs a script's commands as its caller's, just before the script, whose
/// time includes theirs. The log starts with its newest entry.
fn drop_commands_of_scripts(log: &mut Vec<&SlowEntry>) {
    let mut open_script: Option<(&SlowEntry, Duration)> = None;
    log.retain(|&entry| {
        let operation = &entry.operation;
        let name = operation.words.first().map(|name| name.to_ascii_lowercase());
        if name.is_some_and(|name| name.starts_with(b"eval") || name.starts_with(b"fcall")) {
            open_script = Some((entry, entry.duration));
            return true;
        }
        open_script = open_script.and_then(|(script, time_left)| {
            // The log's times are whole seconds.
            let gap = script.operation.time.saturating_sub(operation.time);
            let is_during = gap < script.duration + Duration::from_secs(1);
            let time_left = time_left.checked_sub(entry.duration)?;
            (is_during && operation.client == script.operation.client)
                .then_some((script, time_left))
        });
        open_script.is_none()
    });
}

/// It names no key, since those may lie outside the prefix.
fn slow_commands(log: &[&SlowEntry], now: Duration) -> Option<Finding> {
    let age = |entry: &SlowEntry| now.saturating_sub(entry.operation.time);
    let is_from = |entry: &SlowEntry, name| entry.operation.client.as_deref() == Some(name);
    let notable =
        log.iter().filter(|entry| age(entry) <= RECENT && entry.duration >= NOTABLE_DELAY);
    let recent: Vec<_> = notable.filter(|entry| !is_from(entry, IN_SCRIPT)).collect();
    let worst = recent.iter().max_by_key(|entry| entry.duration)?;
    let total: Duration = recent.iter().map(|entry| entry.duration).sum();
    let own = match recent.iter().filter(|entry| is_from(entry, OWN_NAME)).count() {
        0 => String::new(),
        count => format!(" cachectl itself sent {count} of them."),
    };
    let message = format!(
        "Slow commands in the last {}: {}, which held up all clients for at least {}. The worst was {} from {}, {} ago, which took {}.{own}",
        format_duration(RECENT),
        recent.len(),
        format_duration(total),
        quote_if_needed(&worst.operation.words.first()?.to_ascii_lowercase()),
        worst.operation.client.as_deref().unwrap_or("an unknown client"),
        format_duration(Duration::from_secs(age(worst).as_secs())),
        format_duration(worst.duration)
    );
    let severity =
        Severity::warning_if(worst.duration >= HARMFUL_DELAY || total >= HARMFUL_TOTAL_DELAY);
    Some(Finding::new(severity, "slow_commands", message).fixed_by("slow"))
}

/// An event of LATENCY LATEST, such as `expire-cycle` or `aof-fsync-always`.
fn latency_spike(event: &Reply, now: Duration) -> Option<Finding> {
    let [name, time, millis, ..] = event.items()? else { return None };
    let name = quote_if_needed(name.as_bytes()?);
    let age = Duration::from_secs(now.as_secs().saturating_sub(amount(time)?));
    let took = Duration::from_millis(amount(millis)?);
    // The slow log says more about commands.
    let is_news = age <= RECENT && !name.ends_with("command");
    let message = format!(
        "The server spent {} in {name}, {} ago.",
        format_duration(took),
        format_duration(age)
    );
    let finding =
        Finding::new(Severity::warning_if(took >= HARMFUL_DELAY), "latency_spike", message);
    is_news.then(|| finding.fixed_by("latency doctor"))
}
