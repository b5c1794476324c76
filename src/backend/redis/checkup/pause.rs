//! The rule about paused writes. Only Valkey tells of a pause; on Redis a client must be seen in it.

use super::clients::{most_common, waiting_for_ever};
use crate::backend::checkup::{Finding, Sampled, Severity};
use crate::backend::{ClientInfo, ClientState, RawStats};
use crate::commands;
use crate::model::{Effect, Error, Keys, Result};
use crate::syntax::format_count;

pub fn check(info: &Sampled<RawStats>, clients: &[ClientInfo]) -> Option<Finding> {
    let blocked = clients.iter().filter(|client| client.state == ClientState::Blocked);
    let held = blocked.filter(|client| client.command.as_deref().is_some_and(blocks_only_in_pause));
    let who = most_common(held.map(ClientInfo::label));
    let is_paused = |info: &RawStats| match info.text("paused_actions") {
        Some(actions) => actions != "none",
        None => who.is_some() && info.count("blocked_clients") > 0,
    };
    if !is_paused(&info.now) {
        return None;
    }
    let is_failover =
        info.now.text("master_failover_state").is_some_and(|state| state != "no-failover");
    let (why, fix) = match info.now.text("paused_reason") {
        _ if is_failover => ("for a failover".into(), None),
        Some("client_pause") => ("by CLIENT PAUSE".into(), Some("client unpause")),
        Some(reason) => (format!("by the server ({reason})"), None),
        None => ("probably by CLIENT PAUSE".into(), Some("client unpause")),
    };
    // The server's own pause, for a failover or a slot migration, is normal while it is brief.
    let is_harmful = fix.is_some() || info.before.as_ref().is_some_and(is_paused);
    let severity = if is_harmful { info.if_recent(Severity::Critical) } else { Severity::Info };
    let who = who.map(|who| format!(" Clients such as {who} are waiting.")).unwrap_or_default();
    let message = format!("Writes are paused, {why}: each hangs until the pause ends.{who}");
    Some(Finding::new(severity, "writes_paused", message).fixed_by(fix))
}

/// Fails unless the statistics alone show whether writes were paused in the window.
pub fn rule_out_without_clients(info: &Sampled<RawStats>) -> Result<()> {
    let changes = |info: &RawStats| info.count("rdb_changes_since_last_save");
    let has_no_writes = info.before.as_ref().map(changes) == Some(changes(&info.now));
    let waiting = waiting_for_ever(&info.now);
    if waiting == 0 || !has_no_writes || info.now.text("paused_actions").is_some() {
        return Ok(());
    }
    Err(Error::incomplete(format!(
        "nothing was written, and {} of the clients wait with no timeout. Listing all {} would hold up the server; `clients --state blocked` does so",
        format_count(waiting),
        format_count(info.now.count("connected_clients"))
    )))
}

/// Some writes without a key, such as FLUSHALL, block while another thread works.
fn blocks_only_in_pause(name: &str) -> bool {
    let mut words = name.split(' ').map(str::as_bytes);
    let command = words.next().and_then(|first| commands::find(first, words.next()));
    let is_plain_write = command.is_some_and(|commands::Command { info, .. }| {
        info.effect == Effect::Write && !info.blocking && !matches!(info.keys, Keys::None)
    });
    is_plain_write || matches!(name, "exec" | "publish")
}
