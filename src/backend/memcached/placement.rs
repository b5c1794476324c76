//! Where other clients put a key in a pool.

use md5::{Digest, Md5};

use crate::target::{Address, Placement, PoolMember};

pub enum Ring {
    /// Points on a circle with their members, as twemproxy's `ketama` with `md5` has them.
    Ketama(Vec<(u32, usize)>),
    /// A bucket per unit of weight, as in python-memcached.
    Modula(Vec<usize>),
    /// The members' names, as in pymemcache.
    Rendezvous(Vec<String>),
}

impl Ring {
    pub fn new(placement: Placement, members: &[PoolMember]) -> Self {
        match placement {
            Placement::Ketama => Self::Ketama(ketama_points(members)),
            Placement::Modula => Self::Modula(
                members
                    .iter()
                    .enumerate()
                    .flat_map(|(index, member)| std::iter::repeat_n(index, member.weight.into()))
                    .collect(),
            ),
            Placement::Rendezvous => {
                Self::Rendezvous(members.iter().map(|member| name(&member.address)).collect())
            }
        }
    }

    /// The index of the member that `key` belongs to.
    pub fn member(&self, key: &[u8]) -> usize {
        match self {
            Self::Ketama(points) => {
                let [hash, ..] = md5_words(key);
                points
                    .get(points.partition_point(|(point, _)| *point < hash))
                    .or(points.first())
                    .map_or(0, |(_, member)| *member)
            }
            Self::Modula(buckets) => {
                let hash = (crc32fast::hash(key) >> 16 & 0x7fff).max(1);
                buckets[hash as usize % buckets.len()]
            }
            Self::Rendezvous(names) => {
                // pymemcache hashes text by the low byte of each code point.
                let key: Vec<u8> = str::from_utf8(key).map_or_else(
                    |_| key.into(),
                    |text| text.chars().map(|character| character as u8).collect(),
                );
                let score = |name: &str| {
                    murmur3::murmur3_32(&mut &[name.as_bytes(), b"-", &key].concat()[..], 0)
                        .unwrap_or_default()
                };
                (0..names.len())
                    .max_by_key(|index| (score(&names[*index]), &names[*index]))
                    .unwrap_or_default()
            }
        }
    }
}

fn ketama_points(members: &[PoolMember]) -> Vec<(u32, usize)> {
    let total: f32 = members.iter().map(|member| f32::from(member.weight)).sum();
    let mut points = Vec::new();
    for (index, member) in members.iter().enumerate() {
        let label = match &member.address {
            // twemproxy and libmemcached leave the default port out.
            Address::Tcp { host, port: 11211 } => host.clone(),
            address => name(address),
        };
        // Single precision on purpose: the originals round this way, and the count must match.
        let digests =
            (f32::from(member.weight) / total * 160.0 / 4.0 * members.len() as f32).floor() as u32;
        points.extend(
            (0..digests)
                .flat_map(|digest| md5_words(format!("{label}-{digest}").as_bytes()))
                .map(|point| (point, index)),
        );
    }
    points.sort_unstable();
    points
}

/// As other clients write it: an IPv6 host has no brackets.
fn name(address: &Address) -> String {
    address.to_string().replace(['[', ']'], "")
}

fn md5_words(bytes: &[u8]) -> [u32; 4] {
    let digest = Md5::digest(bytes);
    let (words, _) = digest.as_chunks();
    std::array::from_fn(|index| u32::from_le_bytes(words[index]))
}
