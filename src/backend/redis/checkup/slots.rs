//! The rules about a cluster's slots.

use std::ops::RangeInclusive;

use crate::backend::checkup::{Finding, NodeStatus, Severity};
use crate::backend::redis::Server;
use crate::backend::redis::cluster::{Endpoints, Line, SLOTS};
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
    is_up: bool,
    /// Sorted by id.
    peers: Vec<Peer>,
    open_slots: Vec<OpenSlot>,
}

struct Peer {
    id: String,
    is_myself: bool,
    member: Member,
}

struct OpenSlot {
    slot: u16,
    is_importing: bool,
    peer_id: String,
    /// How many of the slot's keys are on this node.
    keys: Option<u64>,
}

impl View {
    /// From the answers to CLUSTER NODES and CLUSTER INFO.
    pub fn read(server: &mut Server, nodes: &Reply, state: &Reply) -> Self {
        let listing = String::from_utf8_lossy(nodes.as_bytes().unwrap_or_default());
        let slots = server.call(&Request::query(words!["CLUSTER", "SLOTS"])).unwrap_or_default();
        let (asked, lines) =
            (server.link.address().cloned(), Vec::from_iter(listing.lines().map(Line::new)));
        let endpoints = asked.as_ref().map(|asked| Endpoints::new(&slots, &lines, asked));
        let peer = |line: &Line| {
            let member = line.member(endpoints.as_ref()?)?;
            Some(Peer { id: line.id()?.into(), is_myself: line.has_flag("myself"), member })
        };
        let mut peers: Vec<_> = lines.iter().filter_map(peer).collect();
        peers.sort_by(|one, other| one.id.cmp(&other.id));
        let marks = listing
            .split_ascii_whitespace()
            .filter_map(|field| field.strip_prefix('[')?.strip_suffix(']'));
        let open = |mark: &str| {
            let (slot, peer_id) = mark.split_once("-<-").or(mark.split_once("->-"))?;
            let slot: u16 = slot.parse().ok()?;
            let count =
                server.call(&Request::query(words!["CLUSTER", "COUNTKEYSINSLOT", u32::from(slot)]));
            let keys = count.ok().and_then(|count| count.as_int()?.try_into().ok());
            Some(OpenSlot {
                slot,
                is_importing: mark.contains("-<-"),
                peer_id: peer_id.into(),
                keys,
            })
        };
        let open_slots = marks.take(MOST_OPEN_SLOTS).filter_map(open).collect();
        Self { is_up: parse_info(state).text("cluster_state") == Some("ok"), peers, open_slots }
    }

    fn myself(&self) -> Option<&Peer> {
        self.peers.iter().find(|peer| peer.is_myself)
    }

    fn owners(&self) -> impl Iterator<Item = (&String, &Vec<RangeInclusive<u16>>)> {
        self.peers
            .iter()
            .filter(|peer| peer.member.has_slots())
            .map(|peer| (&peer.id, &peer.member.slots))
    }

    fn owner_of_each_slot(&self) -> Vec<Option<&String>> {
        let mut owners = vec![None; SLOTS.into()];
        for (id, ranges) in self.owners() {
            ranges
                .iter()
                .cloned()
                .flatten()
                .take_while(|slot| *slot < SLOTS)
                .for_each(|slot| owners[usize::from(slot)] = Some(id));
        }
        owners
    }
}

type Views = [(Address, View)];

pub fn check(nodes: &[NodeStatus], views: &Views) -> Vec<Finding> {
    if views.is_empty() {
        return Vec::new();
    }
    let open = views.iter().flat_map(|(address, view)| {
        view.open_slots.iter().map(move |open| slot_open(open, view, views).at(address))
    });
    let found = cluster_down(views)
        .into_iter()
        .chain(unassigned(views))
        .chain(nodes.iter().filter_map(unreachable));
    found.chain(open).chain(disagreements(views)).collect()
}

fn cluster_down(views: &Views) -> Vec<Finding> {
    let down = |who: &str| {
        let message = format!(
            "{who} cluster_state:fail, and answers commands on keys with CLUSTERDOWN. Slots are not served, or most primaries are out of its reach."
        );
        Finding::new(Severity::Critical, "cluster_down", message)
    };
    match views.iter().any(|(_, view)| view.is_up) {
        true => views
            .iter()
            .filter(|(_, view)| !view.is_up)
            .map(|(address, _)| down("This node reports").at(address))
            .collect(),
        false => vec![down("Every node that answers reports")],
    }
}

/// The slots that no node claims. A node's own word counts before what others say of it.
fn unassigned(views: &Views) -> Option<Finding> {
    let own: Vec<_> = views.iter().filter_map(|(_, view)| view.myself()).collect();
    let others = views
        .iter()
        .flat_map(|(_, view)| &view.peers)
        .filter(|peer| own.iter().all(|own| own.id != peer.id));
    let mut claimed: Vec<_> =
        own.iter().copied().chain(others).flat_map(|peer| &peer.member.slots).collect();
    claimed.sort_by_key(|range| range.start());
    let (mut gaps, mut next) = (Vec::new(), 0);
    for range in claimed.into_iter().chain([&(SLOTS..=SLOTS)]) {
        if *range.start() > next {
            gaps.push(next..=range.start() - 1);
        }
        next = next.max(range.end().saturating_add(1));
    }
    let first = gaps.first()?;
    // The node that others still take for the owner is the one that may have the keys.
    let former = views
        .iter()
        .flat_map(|(_, view)| &view.peers)
        .find(|peer| peer.member.slots.iter().any(|range| range.contains(first.start())));
    let fix = former.map(|former| {
        let slots: Vec<_> = first.clone().map(|slot| slot.to_string()).collect();
        let words = match slots.len() {
            ..=MOST_RANGES => format!("addslots {}", slots.join(" ")),
            _ => format!("addslotsrange {} {}", first.start(), first.end()),
        };
        format!("--node {} cluster {words}", former.member.address)
    });
    let message = format!(
        "No node serves {}. Assign them to the primary that has their keys, with `cluster addslots`.",
        describe(&gaps)
    );
    Some(Finding::new(Severity::Critical, "slots_uncovered", message).fixed_on_target_by(fix))
}

fn unreachable(node: &NodeStatus) -> Option<Finding> {
    let Member { address, role, slots, failing } = &node.member;
    let finding = match (node.is_down(), role) {
        (true, Role::Primary) if !slots.is_empty() => {
            let message = format!(
                "This node's {} are not served until it returns or a replica takes over.",
                describe(slots)
            );
            Finding::new(Severity::Critical, "slots_uncovered", message)
        }
        (false, _) if *failing => Finding::new(
            Severity::Warning,
            "nodes_disagree",
            "This node answers, but the cluster reports it as failing. Check its cluster bus port.",
        ),
        _ => return None,
    };
    Some(finding.at(address))
}

fn slot_open(open: &OpenSlot, view: &View, views: &Views) -> Finding {
    let OpenSlot { slot, is_importing, peer_id, keys } = open;
    let peer = view
        .peers
        .iter()
        .find(|peer| peer.id == *peer_id)
        .map_or(peer_id.clone(), |peer| peer.member.address.to_string());
    let importing = views
        .iter()
        .flat_map(|(_, view)| &view.open_slots)
        .find(|other| other.slot == *slot && other.is_importing);
    let has_asked_peer =
        views.iter().any(|(_, view)| view.myself().is_some_and(|own| own.id == *peer_id));
    // Closing the slot would strand any key that has moved already.
    let can_close = importing.map_or(has_asked_peer, |importing| importing.keys == Some(0));
    let message = format!(
        "Slot {slot} is {} {peer}{}. Unless a resharding is running, {}.",
        if *is_importing { "being imported from" } else { "migrating to" },
        keys.map(|keys| format!(", and this node has {} of it", format_keys(keys)))
            .unwrap_or_default(),
        if can_close {
            "close it"
        } else {
            "migrate its other keys and assign it with `cluster setslot`"
        }
    );
    Finding::new(Severity::Warning, "slot_open", message)
        .fixed_by(can_close.then(|| format!("cluster setslot {slot} stable")))
}

/// The nodes whose slot map is not the most common one.
fn disagreements(views: &Views) -> Vec<Finding> {
    let agree = |one: &View, other: &View| one.owners().eq(other.owners());
    let support = |view: &View| views.iter().filter(|(_, other)| agree(view, other)).count();
    let Some((witness, usual)) = views.iter().max_by_key(|(_, view)| support(view)) else {
        return Vec::new();
    };
    let finding = |(address, view): &(Address, View)| {
        let pairs = view.owner_of_each_slot().into_iter().zip(usual.owner_of_each_slot());
        let mut ranges: Vec<RangeInclusive<u16>> = Vec::new();
        for (slot, _) in (0..).zip(pairs).filter(|(_, (one, other))| one != other) {
            let start =
                ranges.pop_if(|last| last.end() + 1 == slot).map_or(slot, |last| *last.start());
            ranges.push(start..=slot);
        }
        let message =
            format!("This node and {witness} disagree on who serves {}.", describe(&ranges));
        Finding::new(Severity::Warning, "nodes_disagree", message)
            .at(address)
            .fixed_by("cluster nodes".to_owned())
    };
    views.iter().filter(|(_, view)| !agree(view, usual)).map(finding).collect()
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
    format!(
        "{} slot{} ({})",
        format_count(count as u64),
        if count == 1 { "" } else { "s" },
        names.join(", ")
    )
}
