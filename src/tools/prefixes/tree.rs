//! A tree of key prefixes with their totals, in bounded memory.
//!
//! Ids that look like ids are folded as keys come in. Others, such as user names, give themselves
//! away by their number: a crowd of light siblings is folded into one `*`.

use std::cmp::Reverse;
use std::ops::{AddAssign, RangeInclusive};

use foldhash::fast::RandomState;
use hashbrown::HashMap;

use super::segments::{is_joint, segments, split_label};
use crate::model::Bytes;

pub const DEEPEST: u8 = 12;
/// At up to half a kilobyte each.
const MOST_NODES: usize = 40_000;
/// A prefix with more keys than this is never taken for an id.
const FEW_KEYS: u64 = 8;
/// Nor is one that weighs this many times the average of its siblings.
const HEAVY: u64 = 10;
/// So many light siblings are ids. At the top, where unrelated keys meet, it takes more.
const CROWD: usize = 24;
const CROWD_AT_TOP: usize = 200;

/// What is kept of a name in a crowd.
type Stem = fn(&[u8]) -> &[u8];

/// Whatever is still a crowd after one of these loses more to the next: `item17` becomes `item*`,
/// `cart_of_ann` `cart_of_*`, `user_ann_cart` `user_*`, and at last anything `*`.
const STEMS: [Stem; 4] = [
    |name| &name[..name.iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1)],
    |name| up_to_joint(name, name.iter().rposition(is_joint)),
    |name| up_to_joint(name, name.iter().position(is_joint)),
    |_| b"",
];

/// Random tokens hold joints too, and many share the one character before theirs.
fn up_to_joint(name: &[u8], joint: Option<usize>) -> &[u8] {
    joint.filter(|at| *at > 1).map_or(name, |at| &name[..=at])
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub keys: u64,
    /// What the keys are ranked by: their bytes, or their operations.
    pub weight: u64,
    /// A second count: keys with no expiry, or writes.
    pub marked: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.keys += other.keys;
        self.weight = self.weight.saturating_add(other.weight);
        self.marked += other.marked;
    }
}

/// One line of the tree.
pub struct Prefix {
    /// Such as `user:*` or `user:*:cart`.
    pub pattern: Bytes,
    /// 1 at the top.
    pub depth: u8,
    pub tally: Tally,
}

#[derive(Default)]
pub struct Prefixes {
    root: Node,
    nodes: usize,
    /// Some prefixes were let go to save memory, so a rare one may be counted too low.
    pub were_pruned: bool,
    label: Bytes,
}

#[derive(Default)]
struct Node {
    tally: Tally,
    children: HashMap<Bytes, Node, RandomState>,
}

impl Prefixes {
    pub fn total(&self) -> Tally {
        self.root.tally
    }

    pub fn add(&mut self, key: &[u8], tally: Tally) {
        let mut node = &mut self.root;
        node.tally += tally;
        for segment in segments(key).take(DEEPEST.into()) {
            self.label.clear();
            segment.write_to(&mut self.label);
            node = node.children.entry_ref(&self.label[..]).or_default();
            self.nodes += usize::from(node.tally.keys == 0);
            node.tally += tally;
        }
        if self.nodes > MOST_NODES {
            self.make_room();
        }
    }

    fn make_room(&mut self) {
        self.were_pruned = true;
        self.root.fold_crowds(CROWD_AT_TOP);
        let average = self.root.tally.weight / self.root.tally.keys + 1;
        let mut few = 1;
        loop {
            self.nodes = self.root.size();
            if self.nodes <= MOST_NODES / 2 {
                return;
            }
            self.root.prune(few, average.saturating_mul(few * HEAVY));
            few *= 2;
        }
    }

    /// The `top` heaviest prefixes of each level down to `depth`, each before those under it.
    pub fn heaviest(&mut self, top: usize, depth: u8) -> Vec<Prefix> {
        self.root.fold_crowds(CROWD_AT_TOP);
        let mut lines = Vec::new();
        self.root.list(b"", 1..=depth, top, &mut lines);
        lines
    }
}

impl Node {
    fn size(&self) -> usize {
        1 + self.children.values().map(Self::size).sum::<usize>()
    }

    fn absorb(&mut self, other: Self) {
        self.tally += other.tally;
        for (label, child) in other.children {
            self.children.entry(label).or_default().absorb(child);
        }
    }

    fn fold_crowds(&mut self, crowd: usize) {
        STEMS.into_iter().for_each(|stem| self.fold_children(crowd, stem));
        self.children.values_mut().for_each(|child| child.fold_crowds(CROWD));
    }

    fn fold_children(&mut self, crowd: usize, stem: Stem) {
        if self.children.len() < crowd {
            return;
        }
        let heavy = (self.tally.weight / self.children.len() as u64 + 1).saturating_mul(HEAVY);
        let is_candidate = |label: &[u8], child: &Self| {
            let name = split_label(label).0;
            child.tally.keys <= FEW_KEYS && child.tally.weight <= heavy && stem(name) != name
        };
        if self.children.iter().filter(|(label, child)| is_candidate(label, child)).count() < crowd
        {
            return;
        }
        let light: Vec<_> =
            self.children.extract_if(|label, child| is_candidate(label, child)).collect();
        for (label, child) in light {
            let (name, separator) = split_label(&label);
            self.children.entry([stem(name), b"*", separator].concat()).or_default().absorb(child);
        }
        self.children.shrink_to_fit();
    }

    /// What is dropped still counts in the totals of the prefix above it.
    fn prune(&mut self, keys: u64, weight: u64) {
        self.children.retain(|_, child| child.tally.keys > keys || child.tally.weight > weight);
        self.children.shrink_to_fit();
        self.children.values_mut().for_each(|child| child.prune(keys, weight));
    }

    /// The nearest names under this node with their paths. An id is no level of its own.
    fn branches(&self, path: &[u8]) -> Vec<(Bytes, &Self)> {
        let each = self.children.iter().flat_map(|(label, child)| {
            let path = [path, label].concat();
            match split_label(label).0 {
                b"*" | b"" => child.branches(&path),
                _ => vec![(path, child)],
            }
        });
        each.collect()
    }

    fn list(&self, path: &[u8], depths: RangeInclusive<u8>, top: usize, lines: &mut Vec<Prefix>) {
        let (depth, deepest) = depths.into_inner();
        let mut branches = self.branches(path);
        // One key under a prefix is not a prefix itself.
        branches.retain(|(path, node)| depth == 1 || node.tally.keys > 1 || path.contains(&b'*'));
        branches.sort_by_cached_key(|(path, node)| {
            (Reverse((node.tally.weight, node.tally.keys)), path.clone())
        });
        for (path, node) in branches.into_iter().take(top) {
            let rest: &[u8] = if split_label(&path).1.is_empty() { b"" } else { b"*" };
            lines.push(Prefix { pattern: [&path, rest].concat(), depth, tally: node.tally });
            if depth < deepest {
                node.list(&path, depth + 1..=deepest, top, lines);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: Tally = Tally { keys: 1, weight: 10, marked: 0 };

    fn lines(prefixes: &mut Prefixes) -> Vec<String> {
        let line = |line: Prefix| format!("{} {}", line.pattern.escape_ascii(), line.tally.keys);
        prefixes.heaviest(10, 4).into_iter().map(line).collect()
    }

    fn word(random: &mut fastrand::Rng) -> String {
        (0..9).map(|_| random.char('g'..='z')).collect()
    }

    #[test]
    fn a_crowd_of_names_is_folded() {
        let (mut prefixes, mut random) = (Prefixes::default(), fastrand::Rng::with_seed(1));
        for number in 0..300 {
            prefixes.add(format!("user:{}:cart", word(&mut random)).as_bytes(), KEY);
            prefixes.add(format!("item{number}").as_bytes(), KEY);
        }
        assert_eq!(lines(&mut prefixes), ["item* 300", "user:* 300", "user:*:cart 300"]);
    }

    #[test]
    fn a_real_prefix_keeps_its_count_among_endless_others() {
        let (mut prefixes, mut random) = (Prefixes::default(), fastrand::Rng::with_seed(2));
        for number in 0..100_000 {
            let key = match number % 500 {
                0 => format!("order:{number}"),
                _ => format!("{}:{}", word(&mut random), word(&mut random)),
            };
            prefixes.add(key.as_bytes(), KEY);
            assert!(prefixes.nodes <= MOST_NODES);
        }
        assert!(prefixes.were_pruned && prefixes.root.size() <= MOST_NODES + 1);
        assert_eq!(prefixes.total().keys, 100_000);
        assert_eq!(lines(&mut prefixes), ["order:* 200"]);
    }
}
