//! A tree of key prefixes with their totals, in bounded memory.
//!
//! Numbers, UUIDs and the like are folded as keys come in. Others, such as user names, are
//! recognised by their number: many siblings with few keys each are folded into one `*`.

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::ops::{AddAssign, RangeInclusive, SubAssign};

use foldhash::fast::{FixedState, RandomState};
use hashbrown::HashMap;

use super::segments::{is_delimiter, segments, split_label};
use crate::model::Bytes;

pub const DEEPEST: u8 = 12;
/// Each takes up to half a kilobyte.
const MOST_NODES: usize = 40_000;
/// A prefix with more keys than this is never taken for an id.
const FEW_KEYS: u64 = 8;
/// Nor is one that weighs this many times the average of its siblings.
const HEAVY: u64 = 10;
/// This many small siblings are taken for ids. The top level has unrelated keys, so it needs more.
const MANY_SIBLINGS: usize = 24;
const MANY_SIBLINGS_AT_TOP: usize = 200;

/// The part of a name that is kept when it is folded.
type Stem = fn(&[u8]) -> &[u8];

/// Each is tried while there are still many siblings: `item17` becomes `item*`,
/// `cart_of_ann` `cart_of_*`, and `user_ann_cart` `user_*`. After them anything becomes `*`.
const STEMS: [Stem; 3] = [
    |name| &name[..name.iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1)],
    |name| up_to_delimiter(name, name.iter().rposition(is_delimiter)),
    |name| up_to_delimiter(name, name.iter().position(is_delimiter)),
];

/// A stem of one character is not kept, since many random tokens would share it.
fn up_to_delimiter(name: &[u8], delimiter: Option<usize>) -> &[u8] {
    delimiter.filter(|at| *at > 1).map_or(name, |at| &name[..=at])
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

impl SubAssign for Tally {
    fn sub_assign(&mut self, other: Self) {
        self.keys = self.keys.saturating_sub(other.keys);
        self.weight = self.weight.saturating_sub(other.weight);
        self.marked = self.marked.saturating_sub(other.marked);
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

#[derive(Clone, Default)]
pub struct Prefixes {
    root: Node,
    nodes: usize,
    /// Some prefixes were dropped to save memory, so a rare one may be counted too low.
    pub were_pruned: bool,
    label: Bytes,
    recent: RecentLabels,
}

/// A Bloom filter of about the last `MOST_NODES` labels.
#[derive(Clone, Default)]
struct RecentLabels {
    bits: Vec<u64>,
    count: usize,
}

impl RecentLabels {
    const WORDS: usize = 1 << 14;

    fn is_new(&mut self, label: &[u8]) -> bool {
        if self.count.is_multiple_of(MOST_NODES) {
            self.bits = vec![0; Self::WORDS];
        }
        self.count += 1;
        // A fixed hash, so that the same keys always give the same tree.
        let hash = FixedState::default().hash_one(label);
        let (word, mask) =
            (hash as usize % Self::WORDS, 1 << (hash >> 58) | 1 << (hash >> 52 & 63));
        let before = self.bits[word];
        self.bits[word] |= mask;
        before & mask != mask
    }
}

#[derive(Clone, Default)]
struct Node {
    tally: Tally,
    children: HashMap<Bytes, Node, RandomState>,
    /// Names of any form have been folded into its child `*`.
    has_folded: bool,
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
            // A node for each of endless random names, only to fold it later, would double the time.
            let name = split_label(&self.label).0;
            if self.were_pruned
                && node.has_folded
                && name.iter().all(u8::is_ascii_alphabetic)
                && tally.keys <= FEW_KEYS
                && tally.weight <= node.heavy_weight()
                && !node.children.contains_key(&self.label)
                && self.recent.is_new(&self.label)
            {
                self.label.splice(..name.len(), *b"*");
            }
            node = node.children.entry_ref(&self.label[..]).or_default();
            self.nodes += usize::from(node.tally.keys == 0);
            node.tally += tally;
        }
        if self.nodes > MOST_NODES {
            self.shrink();
        }
    }

    /// Takes back what `add` was given for this key.
    pub fn remove(&mut self, key: &[u8], tally: Tally) {
        let mut node = &mut self.root;
        node.tally -= tally;
        for segment in segments(key).take(DEEPEST.into()) {
            self.label.clear();
            segment.write_to(&mut self.label);
            if node.children.get(&self.label).is_some_and(|child| child.tally.keys <= tally.keys) {
                node.children.remove(&self.label);
            }
            let Some(child) = node.children.get_mut(&self.label) else { return };
            node = child;
            node.tally -= tally;
        }
    }

    fn shrink(&mut self) {
        self.were_pruned = true;
        self.root.fold_ids(MANY_SIBLINGS_AT_TOP);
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
        self.root.fold_ids(MANY_SIBLINGS_AT_TOP);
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

    fn fold_ids(&mut self, fewest_siblings: usize) {
        for stem in STEMS {
            self.fold_children(fewest_siblings, stem);
        }
        self.has_folded |=
            self.fold_children(if self.has_folded { 1 } else { fewest_siblings }, |_| b"");
        self.children.values_mut().for_each(|child| child.fold_ids(MANY_SIBLINGS));
    }

    /// A child that weighs more is never taken for an id.
    fn heavy_weight(&self) -> u64 {
        let siblings = if self.has_folded { self.tally.keys } else { self.children.len() as u64 };
        (self.tally.weight / siblings.max(1) + 1).saturating_mul(HEAVY)
    }

    /// Says whether there were enough to fold.
    fn fold_children(&mut self, fewest_siblings: usize, stem: Stem) -> bool {
        if self.children.len() < fewest_siblings {
            return false;
        }
        let heavy = self.heavy_weight();
        let is_candidate = |label: &[u8], child: &Self| {
            let name = split_label(label).0;
            child.tally.keys <= FEW_KEYS && child.tally.weight <= heavy && stem(name) != name
        };
        let candidates = self.children.iter().filter(|(label, child)| is_candidate(label, child));
        if candidates.count() < fewest_siblings {
            return false;
        }
        let light: Vec<_> =
            self.children.extract_if(|label, child| is_candidate(label, child)).collect();
        for (label, child) in light {
            let (name, separator) = split_label(&label);
            self.children.entry([stem(name), b"*", separator].concat()).or_default().absorb(child);
        }
        self.children.shrink_to_fit();
        true
    }

    /// What is dropped still counts in the totals of the prefix above it.
    fn prune(&mut self, keys: u64, weight: u64) {
        self.children.retain(|_, child| child.tally.keys > keys || child.tally.weight > weight);
        self.children.shrink_to_fit();
        self.children.values_mut().for_each(|child| child.prune(keys, weight));
    }

    /// The nearest names under this node with their paths. An id or a version is no level of its own.
    fn branches(&self, path: &[u8]) -> Vec<(Bytes, &Self)> {
        let each = self.children.iter().flat_map(|(label, child)| {
            let path = [path, label].concat();
            match split_label(label).0 {
                name if name == b"*" || name.iter().all(u8::is_ascii_digit) => {
                    child.branches(&path)
                }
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
    fn many_sibling_names_are_folded() {
        let (mut prefixes, mut random) = (Prefixes::default(), fastrand::Rng::with_seed(1));
        for number in 0..300 {
            prefixes.add(format!("user:{}:cart", word(&mut random)).as_bytes(), KEY);
            prefixes.add(format!("item{number}").as_bytes(), KEY);
        }
        assert_eq!(lines(&mut prefixes), ["item* 300", "user:* 300", "user:*:cart 300"]);
    }

    #[test]
    fn each_version_of_a_django_cache_has_its_own_rows() {
        let mut prefixes = Prefixes::default();
        for key in [":1:profile:1", ":1:profile:2", ":2:profile:1"] {
            prefixes.add(key.as_bytes(), KEY);
        }
        assert_eq!(lines(&mut prefixes), [":1:profile:* 2", ":2:profile:* 1"]);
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
