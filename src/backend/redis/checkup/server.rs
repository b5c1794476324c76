//! The rules about one server's persistence, memory and errors.

use std::cmp::Reverse;
use std::time::Duration;

use crate::backend::checkup::{Finding, Sampled, Severity};
use crate::backend::redis::info::{self, families};
use crate::backend::{Eviction, RawStats};
use crate::syntax::{format_count, format_duration, format_size};

/// A small server's RSS is always several times its used memory, so less than this is ignored.
const NOTABLE_GAP: u64 = 32 << 20;
const HARMFUL_WASTE: u64 = 1 << 30;
const HARMFUL_FORK: Duration = Duration::from_millis(500);
const DEFAULT_SLOW_MICROS: u64 = 10_000;
const MANY_ERRORS: u64 = 10;
/// Clients get these in normal operation, and try again.
const ROUTINE_ERRORS: &[&str] = &["MOVED", "ASK", "TRYAGAIN", "NOSCRIPT"];
const WRITE_ERRORS: &[&str] = &["OOM", "MISCONF", "NOREPLICAS", "READONLY"];

pub fn check(
    info: &Sampled<RawStats>,
    config: Option<&RawStats>,
    refuses_ping: bool,
) -> Vec<Finding> {
    let found = [
        loading(&info.now),
        save_failing(&info.now),
        writes_refused(info, config, refuses_ping),
        fragmentation(&info.now),
        swapping(info),
        slow_fork(&info.now, config),
        errors(info),
    ];
    found.into_iter().flatten().collect()
}

fn loading(info: &RawStats) -> Option<Finding> {
    (info.count("loading") == 1).then(|| {
        let message = format!(
            "The server is loading its data and refuses most commands: {}% is done.",
            info.text("loading_loaded_perc").unwrap_or("0")
        );
        Finding::new(Severity::Critical, "loading", message)
    })
}

fn has_failed(info: &RawStats, status: &str) -> bool {
    info.text(status).is_some_and(|status| status != "ok")
}

fn save_failing(info: &RawStats) -> Option<Finding> {
    let (_, what, retry) = [
        ("aof_last_write_status", "write to the append-only file", None),
        ("rdb_last_bgsave_status", "background save", Some("bgsave")),
        ("aof_last_bgrewrite_status", "rewrite of the append-only file", Some("bgrewriteaof")),
    ]
    .into_iter()
    .find(|(status, ..)| has_failed(info, status))?;
    let message = format!(
        "The last {what} failed, and {} changes are in no snapshot. The server's log has the cause: usually a full disk, a directory that it cannot write to, or too little memory to fork.",
        format_count(info.count("rdb_changes_since_last_save"))
    );
    Some(Finding::new(Severity::Critical, "save_failing", message).fixed_by(retry))
}

fn writes_refused(
    samples: &Sampled<RawStats>,
    config: Option<&RawStats>,
    refuses_ping: bool,
) -> Option<Finding> {
    let info = &samples.now;
    let refused = |why: String| {
        Finding::new(Severity::Critical, "writes_refused", format!("Writes are refused: {why}."))
    };
    if refuses_ping && has_failed(info, "aof_last_write_status") {
        return Some(refused("the append-only file cannot be written".into()));
    }
    let stops = config.map_or(refuses_ping, |config| {
        config.text("stop-writes-on-bgsave-error") == Some("yes") && config.text("save") != Some("")
    });
    if stops && has_failed(info, "rdb_last_bgsave_status") {
        let why = "the last background save failed, and stop-writes-on-bgsave-error is on. Repair the save; the fix accepts writes that are not saved";
        return Some(refused(why.into()).fixed_by("config set stop-writes-on-bgsave-error no"));
    }
    let needed = config.map_or(0, |config| config.count("min-replicas-to-write"));
    let good = info.get::<u64>("min_slaves_good_slaves");
    if let Some(good) = good.filter(|good| *good < needed && !info::is_replica(info)) {
        let finding =
            refused(format!("min-replicas-to-write is {needed}, and {good} replicas are in sync"));
        return Some(finding.fixed_by(&*format!("config set min-replicas-to-write {good}")));
    }
    let used = info.count("used_memory").saturating_sub(info.count("mem_not_counted_for_evict"));
    let limit = info.count("maxmemory");
    let is_full = limit > 0 && used > limit;
    if is_full && info::eviction(info) != Eviction::Possible && !info::is_replica(info) {
        let why = format!(
            "{} is in use, maxmemory is {}, and maxmemory-policy {} finds no key to evict. Raise the limit; or, if this is a cache, let it evict",
            format_size(used),
            format_size(limit),
            info.text("maxmemory_policy").unwrap_or_default()
        );
        return Some(refused(why).fixed_by("config set maxmemory-policy allkeys-lru"));
    }
    let (count, list) = recent_errors(samples, |code| WRITE_ERRORS.contains(&code));
    (count > 0).then(|| refused(format!("clients got the errors {list} {}", samples.period())))
}

/// The number of error replies in the window whose code is wanted, and a list of them.
fn recent_errors(samples: &Sampled<RawStats>, is_wanted: impl Fn(&str) -> bool) -> (u64, String) {
    let codes =
        families(&samples.now, "errorstat_").map(|(code, _)| code).filter(|code| is_wanted(code));
    let increase =
        |code| samples.recent(|info| info.part(&format!("errorstat_{code}"), "count").unwrap_or(0));
    let mut counts: Vec<_> =
        codes.map(|code| (code, increase(code))).filter(|(_, count)| *count > 0).collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    let entry = |(code, count): &(&str, u64)| format!("{code} ({})", format_count(*count));
    let list: Vec<_> = counts.iter().take(5).map(entry).collect();
    (counts.iter().map(|(_, count)| *count).fold(0, u64::saturating_add), list.join(", "))
}

fn errors(samples: &Sampled<RawStats>) -> Option<Finding> {
    let (count, list) = recent_errors(samples, |code| {
        !ROUTINE_ERRORS.contains(&code) && !WRITE_ERRORS.contains(&code)
    });
    let commands = samples.recent(|info| info.count("total_commands_processed"));
    (count > 0).then(|| {
        let severity = Severity::warning_if(count >= MANY_ERRORS.max(commands / 100));
        let message = format!(
            "Clients got the errors {list} {}, while {} commands ran.",
            samples.period(),
            format_count(commands)
        );
        Finding::new(severity, "errors", message).fixed_by("stats commandstats")
    })
}

fn fragmentation(info: &RawStats) -> Option<Finding> {
    let used = info.count("used_memory");
    let waste = info.count("used_memory_rss").saturating_sub(used);
    (waste > NOTABLE_GAP.max(used / 2)).then(|| {
        let message = format!(
            "Memory fragmentation is high: the process holds {} more than the {} it uses. If a purge does not help, turn on activedefrag.",
            format_size(waste),
            format_size(used)
        );
        let severity = Severity::warning_if(waste >= HARMFUL_WASTE);
        Finding::new(severity, "fragmentation", message).fixed_by("memory purge")
    })
}

/// Redis 6 allocates its whole replication backlog at once, and the unused part takes no RAM.
fn written_memory(info: &RawStats) -> u64 {
    let unused =
        info.count("mem_replication_backlog").saturating_sub(info.count("repl_backlog_histlen"));
    info.count("used_memory").saturating_sub(unused)
}

fn swapping(samples: &Sampled<RawStats>) -> Option<Finding> {
    // The server measures its RSS only now and then, so one sample can lag behind a fast load.
    let used = written_memory(samples.before.as_ref().unwrap_or(&samples.now))
        .min(written_memory(&samples.now));
    let resident = samples.now.get::<u64>("used_memory_rss").filter(|resident| *resident > 0)?;
    (used.saturating_sub(resident) > NOTABLE_GAP.max(used / 4)).then(|| {
        let message = format!(
            "Only {} of the {} that the server has allocated is in RAM. The rest is probably in swap, which stalls every client when it is read.",
            format_size(resident),
            format_size(used)
        );
        Finding::new(samples.if_recent(Severity::Warning), "swapping", message)
    })
}

fn slow_fork(info: &RawStats, config: Option<&RawStats>) -> Option<Finding> {
    let micros = info.count("latest_fork_usec");
    let slow = config
        .and_then(|config| config.get("slowlog-log-slower-than"))
        .unwrap_or(DEFAULT_SLOW_MICROS);
    let took = Duration::from_micros(micros);
    (micros > slow || took >= HARMFUL_FORK).then(|| {
        let message = format!(
            "The last fork, for a save or a replica, stopped the server for {}. Save less often or on a replica, or use smaller servers.",
            format_duration(took)
        );
        Finding::new(Severity::warning_if(took >= HARMFUL_FORK), "slow_fork", message)
    })
}
