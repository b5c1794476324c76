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
    let mut pairs: Vec<_> = changed
        .iter()
        .flat_map(|&at| {
            let nearby = unused
                .range(..at)
                .rev()
                .take(MAX_CANDIDATES / 2)
                .chain(unused.range(at..).take(MAX_CANDIDATES / 2));
            nearby.map(move |&origin| (similarity(&old[origin], &new[at]), at, origin))
        })
        .collect();
    pairs.sort_by_key(|&(similarity, ..)| std::cmp::Reverse(similarity));
    for (similarity, at, origin) in pairs {
        if similarity > 0 && origins[at].is_none() {
            origins[at] = unused.take(&origin);
        }
    }
    origins
}

/// The bytes of the members that both have, wherever they are, and of their common start.
fn similarity(a: &[u8], b: &[u8]) -> usize {
    let members =
        |line| <[u8]>::split(line, |byte| b",[]{}".contains(byte)).collect::<HashSet<_>>();
    let shared: usize = members(a).intersection(&members(b)).map(|member| member.len()).sum();
    shared + a.iter().zip(b).take_while(|(a, b)| a == b).count()
}
