//! Estimates what `MEMORY USAGE` says of a key on a given server. The constants are the sizes of
//! its structures on a 64-bit machine with jemalloc.

use super::header::{Family, Software};

const OBJECT: u64 = 16;
const POINTER: u64 = 8;
const DICT_ENTRY: u64 = 24;
/// A table's own header, and a skip list's head node.
const DICT: u64 = 56;
const SKIP_LIST: u64 = 700;
/// Either a quicklist or one of its nodes.
const QUICKLIST_PART: u64 = 40;
/// A stream's last node is allocated this large from the start.
const OPEN_STREAM_NODE: u64 = 4096;

#[derive(Clone, Copy, Debug)]
pub struct Estimator {
    pub software: Software,
    generation: Generation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Generation {
    /// Up to Redis 6.2, which counts small values without the allocator's rounding.
    Redis6,
    /// Up to Redis 8.0 and Valkey 8.0.
    Redis7,
    /// The key is inside the value's object.
    Redis8,
    /// Likewise, and tables have buckets of a cache line each.
    Valkey,
}

/// What a collection holds, in the terms that its memory depends on.
#[derive(Default)]
pub(super) struct Contents {
    /// Those outside nodes.
    pub members: u64,
    /// Listpacks, ziplists or intsets.
    pub nodes: u64,
    pub last_node: u64,
    /// What the allocator gives for all the strings and nodes.
    pub allocated: u64,
}

impl Software {
    /// The sizes on older versions depend on how they were built, which no file tells.
    pub fn has_exact_estimates(self) -> bool {
        matches!(Estimator::new(self).generation, Generation::Redis8 | Generation::Valkey)
    }
}

impl Default for Estimator {
    /// For data whose server is not known.
    fn default() -> Self {
        Self::new(Software { family: Family::Redis, version: (8, 8) })
    }
}

impl Estimator {
    pub fn new(software: Software) -> Self {
        let generation = match software.family {
            Family::Valkey if software.version >= (8, 1) => Generation::Valkey,
            Family::Redis if software.version >= (8, 2) => Generation::Redis8,
            Family::Redis if software.version < (7, 0) => Generation::Redis6,
            _ => Generation::Redis7,
        };
        Self { software, generation }
    }

    /// The key with its value's object.
    #[inline]
    pub(super) fn key(&self, key: Key) -> u64 {
        match self.generation {
            Generation::Redis6 | Generation::Redis7 => {
                DICT_ENTRY + self.allocation(sds(key.length)) + OBJECT
            }
            _ => self.allocation(OBJECT + key.embedded()),
        }
    }

    /// A key whose value is no integer, and the name of that value's encoding.
    #[inline(always)]
    pub(super) fn string(&self, key: Key, length: u64) -> (u64, &'static str) {
        // An embedded string always has a header of 3 bytes.
        let object = OBJECT + length + 4;
        let embedded = match self.generation {
            Generation::Redis6 | Generation::Redis7 => {
                (object <= 64).then(|| self.key(key) - OBJECT + self.node(object))
            }
            Generation::Valkey if self.software.version >= (9, 1) => {
                let size = object - POINTER + key.embedded();
                (size <= 128).then(|| self.allocation(size))
            }
            _ => (key.length + length <= 41).then(|| self.allocation(object + key.embedded())),
        };
        match embedded {
            Some(bytes) => (bytes, "embstr"),
            None => (self.key(key) + self.member(length), "raw"),
        }
    }

    /// A string with an allocation of its own.
    #[inline]
    pub(super) fn member(&self, length: u64) -> u64 {
        if length < 32 && self.counts_used_bytes() {
            sds(length)
        } else {
            self.allocation(sds(length))
        }
    }

    #[inline]
    pub(super) fn node(&self, length: u64) -> u64 {
        let is_exact = self.generation == Generation::Redis6 || self.counts_used_bytes();
        if is_exact { length } else { self.allocation(length) }
    }

    pub(super) fn table(&self, contents: &Contents) -> u64 {
        let Contents { members, allocated, .. } = *contents;
        let entries = match self.generation {
            Generation::Valkey => members * 15,
            _ => members * DICT_ENTRY + members.next_power_of_two() * POINTER,
        };
        DICT + entries + allocated
    }

    pub(super) fn skip_list(&self, contents: &Contents) -> u64 {
        let node = match self.generation {
            Generation::Redis6 | Generation::Redis7 => 51,
            Generation::Redis8 | Generation::Valkey => 44,
        };
        SKIP_LIST + self.table(contents) + contents.members * node
    }

    /// With the name of its encoding. A dump has a quicklist even where the server has a listpack.
    pub(super) fn quicklist(&self, contents: &Contents) -> (u64, &'static str) {
        let Contents { members, nodes, allocated, .. } = *contents;
        match (members, nodes) {
            (0, 1) if self.software.version >= (7, 2) => (allocated, "listpack"),
            _ => (allocated + QUICKLIST_PART * (1 + members + nodes), "quicklist"),
        }
    }

    pub(super) fn stream(&self, contents: &Contents, pending: u64) -> u64 {
        // Older servers count a fixed 240 bytes for each node of a radix tree.
        let (base, per_node, per_pending) = match self.generation {
            Generation::Redis6 | Generation::Redis7 => (150, 450, 600),
            Generation::Redis8 | Generation::Valkey => (160, 40, 100),
        };
        let is_preallocated = contents.nodes > 0
            && self.generation != Generation::Redis6
            && !self.counts_used_bytes();
        let spare = if is_preallocated { OPEN_STREAM_NODE } else { 0 };
        let nodes = contents.allocated + spare.saturating_sub(contents.last_node);
        base + nodes + contents.nodes * per_node + pending * per_pending
    }

    /// Whether it leaves the allocator's rounding out for listpacks and short strings.
    fn counts_used_bytes(&self) -> bool {
        self.generation == Generation::Redis8 && self.software.version >= (8, 4)
    }

    /// jemalloc has four size classes for each doubling.
    #[inline]
    fn allocation(&self, size: u64) -> u64 {
        let step = if size <= 64 { 8 } else { 1 << ((size - 1).ilog2() - 2) };
        let class = (size + step - 1) & !(step - 1);
        // Distributions build these versions with a jemalloc that lacks the classes 24, 40 and 56.
        // A dump does not say which build wrote it, so this is halfway between.
        let may_be_missing = self.generation == Generation::Redis7 && matches!(class, 24 | 40 | 56);
        if may_be_missing { class + 4 } else { class }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Key {
    pub length: u64,
    pub expires: bool,
}

impl Key {
    /// What it adds to an object that holds it. A long key always has room for an expiry.
    fn embedded(self) -> u64 {
        1 + sds(self.length) + if self.expires || self.length >= 128 { 8 } else { 0 }
    }
}

/// A string with its header and final zero.
fn sds(length: u64) -> u64 {
    length
        + match length {
            0..32 => 2,
            32..256 => 4,
            256..65_536 => 6,
            _ => 10,
        }
}
