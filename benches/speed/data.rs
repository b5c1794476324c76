//! The files that the workloads read, written as streams so that this process stays small: on
//! Linux a child's peak memory starts from its parent's.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

pub const KEYS: usize = 1_000_000;
pub const LINES: usize = 100_000;

pub struct Files(TempDir);

/// A quarter of the keys start with `session:`.
pub fn key(index: usize) -> String {
    match index % 4 {
        0 => format!("session:{:016x}", (index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)),
        1 => format!("user:{index}:cart"),
        2 => format!("user:{index}:profile"),
        _ => format!("page:/products/{index}"),
    }
}

/// From 20 to 200 bytes.
pub fn value(index: usize) -> String {
    let mut random = fastrand::Rng::with_seed(index as u64);
    format!("{:016x}", random.u64(..)).repeat(13)[..random.usize(20..=200)].into()
}

pub fn set_line(index: usize) -> String {
    format!("set {} {}", key(index), value(index))
}

/// 40% short strings with a TTL, 30% JSON of 100 to 400 bytes, and 10% each of small hashes, lists and sorted sets.
pub fn mixed_line(index: usize) -> String {
    let mut random = fastrand::Rng::with_seed(index as u64);
    let (count, length, ttl) =
        (random.usize(4..=16), random.usize(60..=360), random.u32(7200..86400));
    let mut text = |length| (0..length).map(|_| random.lowercase()).collect::<String>();
    let mut each = |count, item: fn(usize, String) -> String| {
        (0..count).map(|at| item(at, text(9))).collect::<Vec<_>>().join(" ")
    };
    match index % 10 {
        0..4 => format!("set {} {} ex {ttl}", key(index * 4), text(count * 4)),
        4..7 => format!(
            r#"set product:{index}:detail {{"id":{index},"active":true,"text":"{}"}}"#,
            text(length)
        ),
        7 => format!("hset user:{index} {}", each(8, |at, word| format!("field{at} {word}"))),
        8 => format!("rpush queue:{index} {}", each(count, |_, word| format!("job:{word}"))),
        _ => format!("zadd rank:{index} {}", each(count, |at, word| format!("{} {word}", at * 37))),
    }
}

impl Files {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn write<B: AsRef<[u8]>>(
        &self,
        name: &str,
        pieces: impl IntoIterator<Item = B>,
    ) -> PathBuf {
        let path = self.folder().join(name);
        let mut file = BufWriter::new(File::create(&path).unwrap());
        pieces.into_iter().for_each(|piece| file.write_all(piece.as_ref()).unwrap());
        file.flush().unwrap();
        path
    }

    pub fn script(&self, name: &str, lines: impl IntoIterator<Item = String>) -> PathBuf {
        self.write(name, lines.into_iter().map(|line| line + "\n"))
    }

    /// The same lines in the protocol that `redis-cli --pipe` takes.
    pub fn resp(&self, name: &str, lines: impl IntoIterator<Item = String>) -> PathBuf {
        self.write(
            name,
            lines.into_iter().map(|line| {
                redis::pack_command(&line.split(' ').map(Vec::from).collect::<Vec<_>>())
            }),
        )
    }
}
