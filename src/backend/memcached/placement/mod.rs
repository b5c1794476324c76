//! Where other clients put a key in a pool.

mod hashes;

use std::iter::{repeat, repeat_n};
use std::net::Ipv4Addr;

use itertools::Itertools;

use crate::model::Result;
use crate::target::{Address, Placement, PoolMember};

const DEFAULT_PORT: u16 = 11211;
const POINTS_PER_MEMBER: usize = 160;
/// In libmemcached's ring without weights.
const PLAIN_POINTS_PER_MEMBER: usize = 100;
const PHP_BUCKETS: u32 = 1024;

type Hash = fn(&[u8]) -> u32;

/// Members are named by their index in the pool.
pub enum Ring {
    /// The hash, modulo their number, picks a bucket.
    Buckets(Hash, Vec<usize>),
    /// The first point at or after the hash wins.
    Circle(Hash, Points),
    /// The last point at or before the hash wins.
    ReverseCircle(Hash, Points),
    /// The member whose name scores highest with the key wins.
    Rendezvous(Vec<String>),
}

/// Positions on a circle with their members, in order.
pub struct Points(Vec<(u32, usize)>);

impl Ring {
    /// `ip_of` is asked only where the client hashes the address that a host name resolves to.
    pub fn new(
        placement: Placement,
        members: &[PoolMember],
        ip_of: impl Fn(&str) -> Result<Ipv4Addr>,
    ) -> Result<Self> {
        let crc32: Hash = crc32fast::hash;
        let equal = || (0..members.len()).collect();
        let weighted = || {
            let all = members.iter().enumerate();
            all.flat_map(|(index, member)| repeat_n(index, member.weight.into())).collect()
        };
        Ok(match placement {
            Placement::Modula => Self::Buckets(hashes::short_crc32, weighted()),
            Placement::Gomemcache => Self::Buckets(crc32, weighted()),
            Placement::Xmemcached => Self::Buckets(hashes::java, weighted()),
            Placement::Spymemcached => Self::Buckets(hashes::java, equal()),
            // It accepts weights, and ignores them.
            Placement::Libmemcached => Self::Buckets(hashes::one_at_a_time, equal()),
            Placement::PhpMemcache => Self::Buckets(crc32, php_buckets(members)),
            Placement::Ketama => Self::Circle(hashes::md5, weighted_ketama(members)),
            Placement::LibmemcachedKetama => {
                Self::Circle(hashes::one_at_a_time, libmemcached_ketama(members))
            }
            Placement::SpymemcachedKetama => {
                let labels = members.iter().map(|member| java_name(&member.address, &ip_of));
                let points = |label| md5_points(label, POINTS_PER_MEMBER / 4);
                Self::Circle(hashes::md5, labels.process_results(|all| Points::new(all, points))?)
            }
            Placement::Dalli => Self::ReverseCircle(crc32, dalli_points(members)),
            Placement::Rendezvous => {
                Self::Rendezvous(members.iter().map(|member| name(&member.address)).collect())
            }
        })
    }

    /// The member that `key` belongs to.
    pub fn member(&self, key: &[u8]) -> usize {
        match self {
            Self::Buckets(hash, buckets) => buckets[hash(key) as usize % buckets.len()],
            Self::Circle(hash, points) => points.at_or_after(hash(key)),
            Self::ReverseCircle(hash, points) => points.at_or_before(hash(key)),
            Self::Rendezvous(names) => (0..names.len())
                .max_by_key(|index| (hashes::rendezvous_score(&names[*index], key), &names[*index]))
                .unwrap_or_default(),
        }
    }
}

impl Points {
    fn new<M>(members: impl IntoIterator<Item = M>, points_of: impl Fn(M) -> Vec<u32>) -> Self {
        let all = members.into_iter().map(points_of).enumerate();
        let all = all.flat_map(|(index, points)| points.into_iter().zip(repeat(index)));
        Self(all.sorted_unstable().collect())
    }

    fn at_or_after(&self, hash: u32) -> usize {
        let later = &self.0[self.0.partition_point(|(point, _)| *point < hash)..];
        later.first().or(self.0.first()).map_or(0, |(_, member)| *member)
    }

    fn at_or_before(&self, hash: u32) -> usize {
        let earlier = &self.0[..self.0.partition_point(|(point, _)| *point <= hash)];
        earlier.last().or(self.0.last()).map_or(0, |(_, member)| *member)
    }
}

fn weighted_ketama(members: &[PoolMember]) -> Points {
    let total: f32 = members.iter().map(|member| f32::from(member.weight)).sum();
    Points::new(members, |member| {
        // Single precision on purpose: the originals round this way, and the count must match.
        let digests = f32::from(member.weight) / total * POINTS_PER_MEMBER as f32 / 4.0
            * members.len() as f32;
        md5_points(short_name(&member.address), digests as usize)
    })
}

/// Any weight above 1 makes libmemcached build the weighted ring, though keys keep their hash.
fn libmemcached_ketama(members: &[PoolMember]) -> Points {
    if members.iter().any(|member| member.weight > 1) {
        return weighted_ketama(members);
    }
    Points::new(members, |member| {
        numbered(short_name(&member.address) + "-", PLAIN_POINTS_PER_MEMBER, hashes::one_at_a_time)
    })
}

/// PHP's `memcache` looks its ring up once, at even steps, and keeps the answers.
fn php_buckets(members: &[PoolMember]) -> Vec<usize> {
    let points = Points::new(members, |member| {
        let count = usize::from(member.weight) * POINTS_PER_MEMBER;
        numbered(name(&member.address) + "-", count, crc32fast::hash)
    });
    (0..PHP_BUCKETS).map(|bucket| points.at_or_after(u32::MAX / PHP_BUCKETS * bucket)).collect()
}

fn dalli_points(members: &[PoolMember]) -> Points {
    let total: usize = members.iter().map(|member| usize::from(member.weight)).sum();
    Points::new(members, |member| {
        let count = members.len() * POINTS_PER_MEMBER * usize::from(member.weight) / total;
        numbered(name(&member.address) + ":", count, hashes::sha1)
    })
}

/// Four points from each digest.
fn md5_points(label: String, digests: usize) -> Vec<u32> {
    numbered(label + "-", digests, hashes::md5_words).concat()
}

/// The hashes of `stem` with each number below `count` after it.
fn numbered<T>(stem: String, count: usize, hash: fn(&[u8]) -> T) -> Vec<T> {
    (0..count).map(|number| hash(format!("{stem}{number}").as_bytes())).collect()
}

/// As other clients write it: an IPv6 host has no brackets.
fn name(address: &Address) -> String {
    address.to_string().replace(['[', ']'], "")
}

/// twemproxy and libmemcached leave the default port out.
fn short_name(address: &Address) -> String {
    match address {
        Address::Tcp { host, port: DEFAULT_PORT } => host.clone(),
        address => name(address),
    }
}

/// Java writes a socket address as `host/ip:port`, unless the host is an IP address.
fn java_name(address: &Address, ip_of: impl Fn(&str) -> Result<Ipv4Addr>) -> Result<String> {
    match address {
        Address::Tcp { host, port } if host.parse::<Ipv4Addr>().is_err() => {
            Ok(format!("{host}/{}:{port}", ip_of(host)?))
        }
        address => Ok(name(address)),
    }
}
