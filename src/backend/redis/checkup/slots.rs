//! The rules about a cluster's slots.

use std::ops::RangeInclusive;

use itertools::Itertools;

use crate::backend::checkup::Severity::{Critical, Warning};
use crate::backend::checkup::{Finding, NodeStatus};
use crate::backend::redis::Server;
use crate::backend::redis::cluster::{Line, SLOTS};
use crate::backend::redis::node::parse_info;
use crate::backend::{Member, Role};
use crate::model::{Reply, Request};
use crate::syntax::{format_count, format_keys};
use crate::target::Address;
use crate::words;

pub const CHECKS: &str = "cluster_down, slots_uncovered, slot_open, nodes_disagree";
/// For each node.
const MOST_OPEN_SLOTS: usize = 10;
const MOST_RANGES: usize = 5;

/// The cluster as one node sees it.
pub struct View {
    address: Address,
    id: String,
    is_up: bool,
    /// The ids of the nodes that serve slots, in order, with their slots.
    owners: Vec<(String, Vec<RangeInclusive<u16>>)>,
    open_slots: Vec<OpenSlot>,
}

struct OpenSlot {
    slot: u16,
    is_importing: bool,
    peer_id: String,
    /// The peer's address within the cluster, or else its id.
    peer_name: String,
    /// How many of the slot's keys are on this node.
    keys: Option<u64>,
}

impl View {
    /// From the answers to CLUSTER NODES and CLUSTER INFO.
    pub fn read(server: &mut Server, address: &Address, [nodes, state]: &[Reply; 2]) -> Self {
        let listing = String::from_utf8_lossy(nodes.as_bytes().unwrap_or_default());
        let lines: Vec<_> = listing.lines().map(Line::new).collect();
        let owner = |line: &Line| {
            Some((line.id()?.into(), line.slots().filter(|slots| !slots.is_empty())?))
        };
        let mut owners: Vec<(String, _)> = lines.iter().filter_map(owner).collect();
        owners.sort_by(|one, other| one.0.cmp(&other.0));
        let marks = listing.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
        let open = |mark: &str| {
            let (slot, peer_id) = mark.split_once("-<-").or(mark.split_once("->-"))?;
            let peer = lines.iter().find(|line| line.id() == Some(peer_id));
            let count = server.call(&Request::query(words!["CLUSTER", "COUNTKEYSINSLOT", slot]));
            Some(OpenSlot {
                slot: slot.parse().ok()?,
                is_importing: mark.contains("-<-"),
                peer_id: peer_id.into(),
                peer_name: peer.and_then(Line::address).unwrap_or(peer_id).into(),
                keys: count.ok().and_then(|count| count.as_int()?.try_into().ok()),
            })
        };
        let own = lines.iter().find(|line| line.has_flag("myself"));
        Self {
            address: address.clone(),
            id: own.and_then(Line::id).unwrap_or_default().into(),
            is_up: parse_info(state).text("cluster_state") == Some("ok"),
            owners,
            open_slots: marks.take(MOST_OPEN_SLOTS).filter_map(open).collect(),
        }
    }

    pub fn has_open_slots(&self) -> bool {
        !self.open_slots.is_empty()
    }

    fn owner_of(&self, slot: u16) -> Option<&str> {
        let mut owners = self.owners.iter();
        Some(&owners.find(|(_, ranges)| ranges.iter().any(|range| range.contains(&slot)))?.0)
    }
}

pub fn check(nodes: &[NodeStatus], views: &[View]) -> Vec<Finding> {
    if views.is_empty() {
        return Vec::new();
    }
    let mut found = cluster_down(views);
    found.extend(unassigned(views));
    found.extend(nodes.iter().filter_map(unreachable));
    for view in views {
        found.extend(view.open_slots.iter().map(|open| slot_open(open, views).at(&view.address)));
    }
    found.extend(disagreements(views));
    found
}

/// `None` for a node that has not answered.
fn address_of<'a>(id: &str, views: &'a [View]) -> Option<&'a Address> {
    Some(&views.iter().find(|view| view.id == id)?.address)
}

fn cluster_down(views: &[View]) -> Vec<Finding> {
    let down = |who: &str| {
        let message = format!(
            "{who} cluster_state:fail, and answers commands on keys with CLUSTERDOWN. Slots are not served, or most primaries are out of its reach."
        );
        Finding::new(Critical, "cluster_down", message)
    };
    if views.iter().all(|view| !view.is_up) {
        return vec![down("Every node that answers reports")];
    }
    let failed = views.iter().filter(|view| !view.is_up);
    failed.map(|view| down("This node reports").at(&view.address)).collect()
}

/// The slots that no node claims. What a node says of itself counts before what others say of it.
fn unassigned(views: &[View]) -> Option<Finding> {
    let claims = views.iter().flat_map(|view| {
        view.owners.iter().filter(|(id, _)| *id == view.id || address_of(id, views).is_none())
    });
    let claimed = claims.flat_map(|(_, ranges)| ranges).sorted_by_key(|range| range.start());
    let (mut gaps, mut next) = (Vec::new(), 0);
    for range in claimed.chain([&(SLOTS..=SLOTS)]) {
        if *range.start() > next {
            gaps.push(next..=range.start() - 1);
        }
        next = next.max(range.end().saturating_add(1));
    }
    let first = gaps.first()?;
    // The node that others still take for the owner is the one that may have the keys.
    let former = views.iter().find_map(|view| address_of(view.owner_of(*first.start())?, views));
    let words = match first.len() {
        ..=MOST_RANGES => format!("addslots {}", first.clone().join(" ")),
        _ => format!("addslotsrange {} {}", first.start(), first.end()),
    };
    let fix = former.map(|former| format!("--node {former} cluster {words}"));
    let message = format!(
        "No node serves {}. Assign them to the primary that has their keys, with `cluster addslots`.",
        describe(&gaps)
    );
    Some(Finding::new(Critical, "slots_uncovered", message).fixed_on_target_by(fix.as_deref()))
}

fn unreachable(node: &NodeStatus) -> Option<Finding> {
    let Member { address, role, slots, failing } = &node.member;
    let finding = match (node.is_down(), role) {
        (true, Role::Primary) if !slots.is_empty() => {
            let message = format!(
                "This node's {} are not served until it returns or a replica takes over.",
                describe(slots)
            );
            Finding::new(Critical, "slots_uncovered", message)
        }
        (false, _) if *failing => {
            let message = "This node answers, but the cluster reports it as failing. Check its cluster bus port.";
            Finding::new(Warning, "nodes_disagree", message)
        }
        _ => return None,
    };
    Some(finding.at(address))
}

fn slot_open(open: &OpenSlot, views: &[View]) -> Finding {
    let OpenSlot { slot, is_importing, peer_id, peer_name, keys } = open;
    let peer = address_of(peer_id, views);
    let mut all = views.iter().flat_map(|view| &view.open_slots);
    let importing = all.find(|other| other.slot == *slot && other.is_importing);
    // Closing the slot would strand any key that has moved already.
    let can_close = importing.map_or(peer.is_some(), |importing| importing.keys == Some(0));
    let advice = match can_close {
        true => "close it",
        false => "migrate its other keys and assign it with `cluster setslot`",
    };
    let keys = keys.map(|keys| format!(", and this node has {} of it", format_keys(keys)));
    let message = format!(
        "Slot {slot} is {} {}{}. Unless a resharding is running, {advice}.",
        if *is_importing { "being imported from" } else { "migrating to" },
        peer.map_or(peer_name.clone(), Address::to_string),
        keys.unwrap_or_default(),
    );
    let fix = format!("cluster setslot {slot} stable");
    Finding::new(Warning, "slot_open", message).fixed_by(can_close.then_some(&*fix))
}

/// The nodes whose slot map is not the most common one.
fn disagreements(views: &[View]) -> Vec<Finding> {
    let support = |view: &&View| views.iter().filter(|other| other.owners == view.owners).count();
    let Some(usual) = views.iter().max_by_key(support) else { return Vec::new() };
    let finding = |view: &View| {
        let mut ranges: Vec<RangeInclusive<u16>> = Vec::new();
        for slot in (0..SLOTS).filter(|slot| view.owner_of(*slot) != usual.owner_of(*slot)) {
            let start =
                ranges.pop_if(|last| last.end() + 1 == slot).map_or(slot, |last| *last.start());
            ranges.push(start..=slot);
        }
        let (other, slots) = (&usual.address, describe(&ranges));
        let message = format!("This node and {other} disagree on who serves {slots}.");
        Finding::new(Warning, "nodes_disagree", message).at(&view.address).fixed_by("cluster nodes")
    };
    views.iter().filter(|view| view.owners != usual.owners).map(finding).collect()
}

/// Such as `101 slots (0-99, 512)`.
fn describe(ranges: &[RangeInclusive<u16>]) -> String {
    let count: usize = ranges.iter().map(ExactSizeIterator::len).sum();
    let name = |range: &RangeInclusive<u16>| match range.len() {
        1 => range.start().to_string(),
        _ => format!("{}-{}", range.start(), range.end()),
    };
    let mut names: Vec<_> = ranges.iter().take(MOST_RANGES).map(name).collect();
    names.extend((ranges.len() > MOST_RANGES).then(|| "...".into()));
    let noun = if count == 1 { "slot" } else { "slots" };
    format!("{} {noun} ({})", format_count(count as u64), names.join(", "))
}
