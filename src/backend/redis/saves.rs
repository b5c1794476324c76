//! Redis records no use of a key while a child process saves the data, so a key that was only
//! read during a background save looks idle.

use std::time::{Duration, SystemTime};

use super::denied::unless_denied;
use super::node::parse_info;
use crate::model::{IdleDoubt, KeyInfo, Reply, Request, Result};
use crate::words;

pub fn request() -> Request {
    Request::query(words!["INFO"])
}

/// From the answer to `request`: the time since the last background save or rewrite ended, or
/// `None` if there has been none. It is zero while one runs, and where the server does not tell.
pub fn last_ended(answer: Result<Reply>) -> Result<Option<Duration>> {
    let Some(info) = unless_denied(answer)?.as_ref().map(parse_info) else {
        return Ok(Some(Duration::ZERO));
    };
    let number = |name| info.get::<i64>(name);
    let is_running =
        ["rdb_bgsave_in_progress", "aof_rewrite_in_progress", "module_fork_in_progress"]
            .into_iter()
            .any(|name| number(name) == Some(1));
    // Only a successful save to disk leaves its time, and not a rewrite or a diskless sync.
    let is_undated = number("aof_last_rewrite_time_sec") >= Some(0)
        || info.get::<String>("rdb_last_bgsave_status").is_some_and(|status| status != "ok")
        || number("total_forks").zip(number("rdb_saves")).is_some_and(|(all, saves)| all > saves);
    if is_running || is_undated {
        return Ok(Some(Duration::ZERO));
    }
    let now = info.get("server_time_usec").map(Duration::from_micros);
    let now = now.or_else(|| SystemTime::UNIX_EPOCH.elapsed().ok()).unwrap_or_default();
    // The time is rounded down to a second.
    let ended = info.get::<u32>("rdb_last_save_time").map(|time| u64::from(time) + 1);
    let has_saved = number("rdb_last_bgsave_time_sec") >= Some(0);
    Ok(has_saved.then(|| now.saturating_sub(ended.map_or(now, Duration::from_secs))))
}

pub fn doubt_idle_time(info: &mut KeyInfo, last_ended: Option<Duration>) {
    if let Some(ended_ago) = last_ended.filter(|ended_ago| info.idle > Some(*ended_ago)) {
        info.idle_doubt.get_or_insert(IdleDoubt::BackgroundSave { ended_ago });
    }
}
