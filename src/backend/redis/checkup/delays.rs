//! The rules about the delays that one server has logged.

use std::time::{Duration, SystemTime};

use super::threads::holds_all_clients;
use crate::backend::checkup::{Finding, SHORTEST_LOAD, Sampled, Severity};
use crate::backend::redis::activity::{IN_SCRIPT, OWN_NAME};
use crate::backend::redis::describe::amount;
use crate::backend::redis::info::version;
use crate::backend::{RawStats, SlowEntry};
use crate::model::Reply;
use crate::syntax::{format_duration, quote_if_needed};

/// How far back the slow log and the latency monitor are read.
const RECENT: Duration = Duration::from_secs(300);
/// A slow log can be set to take every command.
const NOTABLE_DELAY: Duration = Duration::from_millis(10);
const HARMFUL_DELAY: Duration = Duration::from_millis(250);
const HARMFUL_TOTAL_DELAY: Duration = Duration::from_secs(3);
const HARMFUL_SHARE: f64 = 0.25;
/// The default length of the slow log. One that is this long has probably dropped older entries.
const FULL_LOG: usize = 128;

pub fn check(info: &Sampled<RawStats>, log: &[SlowEntry], latency_events: &Reply) -> Vec<Finding> {
    let now = info.now.get("server_time_usec").map(Duration::from_micros);
    let now = now.unwrap_or_else(|| SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
    let events = latency_events.items().unwrap_or_default();
    let spikes = events.iter().filter_map(|event| latency_spike(event, now));
    let period = logged_part_of_window(info, log, now);
    let mut log: Vec<_> = log.iter().collect();
    if version(&info.now, "valkey_version") >= Some((9, 0)) {
        drop_commands_of_scripts(&mut log);
    }
    log.retain(|entry| {
        age(entry, now) <= RECENT && entry.duration >= NOTABLE_DELAY && !is_from(entry, IN_SCRIPT)
    });
    let (holding, threaded): (Vec<_>, Vec<_>) =
        log.into_iter().partition(|entry| holds_all_clients(&name(entry), &info.now));
    let slow = [slow_commands(&holding, period, now), slow_on_other_threads(&threaded, now)];
    slow.into_iter().flatten().chain(spikes).collect()
}

/// How far the window reaches back from `now`, in the whole seconds of the log's times and no
/// further than the log does. `None` if that is too short to judge.
fn logged_part_of_window(
    info: &Sampled<RawStats>,
    log: &[SlowEntry],
    now: Duration,
) -> Option<Duration> {
    let start = Duration::from_secs(now.saturating_sub(info.elapsed).as_secs());
    let oldest = log.last().filter(|_| log.len() >= FULL_LOG).map(|entry| entry.operation.time);
    let period = now.saturating_sub(start.max(oldest.unwrap_or_default()));
    (info.elapsed >= SHORTEST_LOAD).then_some(period.max(SHORTEST_LOAD))
}

fn age(entry: &SlowEntry, now: Duration) -> Duration {
    now.saturating_sub(entry.operation.time)
}

fn is_from(entry: &SlowEntry, client: &str) -> bool {
    entry.operation.client.as_deref() == Some(client)
}

fn name(entry: &SlowEntry) -> String {
    let first = entry.operation.words.first();
    quote_if_needed(&first.map(|name| name.to_ascii_lowercase()).unwrap_or_default()).into()
}

/// From version 9, Valkey logs a script's commands as its caller's, just before the script, whose
/// time includes theirs. The log starts with its newest entry.
fn drop_commands_of_scripts(log: &mut Vec<&SlowEntry>) {
    let mut open_script: Option<(&SlowEntry, Duration)> = None;
    log.retain(|&entry| {
        let operation = &entry.operation;
        let name = name(entry);
        if name.starts_with("eval") || name.starts_with("fcall") {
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

fn slow_commands(log: &[&SlowEntry], period: Option<Duration>, now: Duration) -> Option<Finding> {
    let worst = log.iter().max_by_key(|entry| entry.duration)?;
    let within = |period| -> Duration {
        log.iter().filter(|entry| age(entry, now) <= period).map(|entry| entry.duration).sum()
    };
    let filled = period.and_then(|period| {
        let share = within(period).div_duration_f64(period).min(1.0);
        let sentence =
            format!(" They filled {:.0}% of the last {}.", share * 100.0, format_duration(period));
        (share >= HARMFUL_SHARE).then_some(sentence)
    });
    let total = within(RECENT);
    let is_harmful =
        filled.is_some() || worst.duration >= HARMFUL_DELAY || total >= HARMFUL_TOTAL_DELAY;
    let own = match log.iter().filter(|entry| is_from(entry, OWN_NAME)).count() {
        0 => String::new(),
        count => format!(" cachectl itself sent {count} of them."),
    };
    let message = format!(
        "Slow commands in the last {}: {}, which held up all clients for at least {}.{} {}{own}",
        format_duration(RECENT),
        log.len(),
        format_duration(total),
        filled.unwrap_or_default(),
        describe_worst(worst, now)
    );
    Some(Finding::new(Severity::warning_if(is_harmful), "slow_commands", message).fixed_by("slow"))
}

fn slow_on_other_threads(log: &[&SlowEntry], now: Duration) -> Option<Finding> {
    let worst = log.iter().max_by_key(|entry| entry.duration)?;
    let message = format!(
        "Slow commands in the last {} that can run on other threads, where only their own clients wait: {}. {}",
        format_duration(RECENT),
        log.len(),
        describe_worst(worst, now)
    );
    Some(Finding::new(Severity::Info, "slow_commands", message).fixed_by("slow"))
}

/// It names no key, since those may lie outside the prefix.
fn describe_worst(worst: &SlowEntry, now: Duration) -> String {
    format!(
        "The worst was {} from {}, {} ago, which took {}.",
        name(worst),
        worst.operation.client.as_deref().unwrap_or("an unknown client"),
        format_duration(Duration::from_secs(age(worst, now).as_secs())),
        format_duration(worst.duration)
    )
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
