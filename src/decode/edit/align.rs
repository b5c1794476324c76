//! Finds which old item each item of an edited list was, by their JSON.

use std::collections::{BTreeSet, VecDeque};

use foldhash::{HashMap, HashSet};

/// A changed item is compared with at most this many old ones.
const MAX_CANDIDATES: usize = 32;

/// For each new item, the index of an old one: an equal item in the same place, else an equal one
/// elsewhere, else the most similar of those left. No old item is used twice.
pub fn align(old: &[Vec<u8>], new: &[Vec<u8>]) -> Vec<Option<usize>> {
    let mut origins: Vec<_> =
        (0..new.len()).map(|at| (old.get(at) == Some(&new[at])).then_some(at)).collect();
    let mut unused: BTreeSet<_> =
        (0..old.len()).filter(|&at| origins.get(at) != Some(&Some(at))).collect();

    let mut by_json: HashMap<_, VecDeque<_>> = HashMap::default();
    unused.iter().for_each(|&at| by_json.entry(&old[at]).or_default().push_back(at));
    for (origin, item) in origins.iter_mut().zip(new).filter(|(origin, _)| origin.is_none()) {
        *origin =
            by_json.get_mut(item).and_then(VecDeque::pop_front).and_then(|at| unused.take(&at));
    }

    let changed: Vec<_> = (0..new.len()).filter(|&at| origins[at].is_none()).collect();
    if changed.len() == unused.len() {
        // Nothing was added or removed, so the changed items are in their old order.
        changed.into_iter().zip(unused).for_each(|(at, origin)| origins[at] = Some(origin));
        return origins;
    }
    let old_members: HashMap<_, _> = unused.iter().map(|&at| (at, members(&old[at]))).collect();
    let mut pairs = Vec::new();
    for at in changed {
        let new_members = members(&new[at]);
        let before = unused.range(..at).rev().take(MAX_CANDIDATES / 2);
        for &origin in before.chain(unused.range(at..).take(MAX_CANDIDATES / 2)) {
            // The bytes of the members that both have, wherever they are, and of their common start.
            let shared = old_members[&origin].intersection(&new_members).map(|member| member.len());
            let start = old[origin].iter().zip(&new[at]).take_while(|(a, b)| a == b).count();
            pairs.push((shared.sum::<usize>() + start, at, origin));
        }
    }
    pairs.sort_by_key(|&(similarity, ..)| std::cmp::Reverse(similarity));
    for (similarity, at, origin) in pairs {
        if similarity > 0 && origins[at].is_none() {
            origins[at] = unused.take(&origin);
        }
    }
    origins
}

fn members(line: &[u8]) -> HashSet<&[u8]> {
    line.split(|byte| b",[]{}".contains(byte)).collect()
}
