//! The rules about what clients do to one server.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::backend::checkup::{Finding, Severity};
use crate::backend::{ClientInfo, ClientState, RawStats};
use crate::syntax::{format_count, format_size};

const LARGE_BUFFER: u64 = 8 << 20;
/// A replica's buffer holds every write during a full sync.
const LARGE_REPLICATION_BUFFER: u64 = 64 << 20;
/// CLIENT LIST stops the server for about a millisecond for this many.
const FEW_CLIENTS: u64 = 500;
/// Up to this many are listed on a weak suspicion.
const MANY_CLIENTS: u64 = 2000;
const MOST_NAMED: usize = 3;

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
