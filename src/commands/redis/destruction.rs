//! The Redis commands that destroy data in some of their forms, and so must be confirmed.
//!
//! A command that has a row and always destroys data says so there, with `destroys`.

use crate::model::{Bytes, Native, Reply, parse};

pub enum Destruction {
    /// Completes "This will".
    Certain(&'static str),
    MemoryLimit(MemoryChange),
}

/// A `config set` that destroys data if the server then uses more memory than it may.
pub struct MemoryChange {
    limit: Option<u64>,
    policy: Option<Bytes>,
}

const REPLICATE: &str = "replace every key with those of another server";
const RELOAD: &str = "replace every key with what was last saved";
const DROP_SLOTS: &str = "delete every key of these slots";
const UNASSIGN: &str = "take slots from their node, which can lose their keys";
const CRASH: &str = "stop the server, and lose whatever is not saved";

/// Commands with no row, in all their forms.
const ALWAYS: &[(&str, &str)] = &[
    ("debug flushall", "delete every key of every database"),
    ("debug loadaof", RELOAD),
    ("debug restart", CRASH),
    ("debug crash-and-recover", CRASH),
    ("debug segfault", CRASH),
    ("debug panic", CRASH),
    ("debug oom", CRASH),
    ("debug assert", CRASH),
    ("cluster reset", "take the node out of its cluster, and delete its keys if it is a replica"),
    ("cluster replicate", REPLICATE),
    ("cluster flushslots", UNASSIGN),
    ("cluster delslots", UNASSIGN),
    ("cluster delslotsrange", UNASSIGN),
    ("cluster flushslot", DROP_SLOTS),
    ("sflush", DROP_SLOTS),
    ("trimslots", DROP_SLOTS),
    ("ft.drop", "delete the index and its documents"),
];

const FORCED_FAILOVER: &str = "promote a replica that may lack the latest writes";

/// Commands, with the keyword that makes each destructive.
const WITH_KEYWORD: &[(&str, &str, &str)] = &[
    ("debug reload", "nosave", RELOAD),
    ("cluster setslot", "node", UNASSIGN),
    ("cluster failover", "force", FORCED_FAILOVER),
    ("cluster failover", "takeover", FORCED_FAILOVER),
    ("failover", "force", FORCED_FAILOVER),
    ("function restore", "flush", "replace every library of functions"),
    ("ft.dropindex", "dd", "delete the index and its documents"),
];

pub fn destruction(native: &Native) -> Option<Destruction> {
    let (name, arguments) = native.words.split_first()?;
    // Most lines of a script are ruled out by their first letter.
    if !b"cdfrst".contains(&name.first()?.to_ascii_lowercase()) {
        return None;
    }
    let has =
        |keyword: &str| arguments.iter().any(|word| word.eq_ignore_ascii_case(keyword.as_bytes()));
    if native.is("config set") {
        return MemoryChange::of(&arguments[1..]).map(Destruction::MemoryLimit);
    }
    if has("no") && has("one") && native.is_any(&["replicaof", "slaveof", "cluster replicate"]) {
        return None;
    }
    if native.is_any(&["replicaof", "slaveof"]) {
        return Some(Destruction::Certain(REPLICATE));
    }
    let always = ALWAYS.iter().find(|(name, _)| native.is(name)).map(|(_, what)| *what);
    let with_keyword =
        || WITH_KEYWORD.iter().find(|(name, keyword, _)| native.is(name) && has(keyword));
    always.or_else(|| Some(with_keyword()?.2)).map(Destruction::Certain)
}

impl MemoryChange {
    fn of(settings: &[Bytes]) -> Option<Self> {
        let value_of = |name: &str| {
            let mut pairs = settings.chunks_exact(2);
            let pair = pairs.rfind(|pair| pair[0].eq_ignore_ascii_case(name.as_bytes()));
            pair.map(|pair| pair[1].to_ascii_lowercase())
        };
        // A size that is not understood here counts as the lowest limit.
        let limit = value_of("maxmemory").map(|size| parse_size(&size).unwrap_or(1));
        let policy = value_of("maxmemory-policy").filter(|policy| policy != b"noeviction");
        (limit != Some(0) && (limit.is_some() || policy.is_some()))
            .then_some(Self { limit, policy })
    }

    /// Completes "This will", given the reply to `INFO memory` if there is one.
    pub fn harm(&self, info: Option<&Reply>) -> Option<&'static str> {
        let info = String::from_utf8_lossy(info.and_then(Reply::as_bytes).unwrap_or_default());
        let field =
            |name: &str| info.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        let number = |name| field(name)?.parse::<u64>().ok();
        match (self.limit, number("used_memory")) {
            (Some(_), None) => Some("set a memory limit that may be below the memory in use"),
            (Some(limit), Some(used)) => (limit < used)
                .then_some("evict keys or refuse writes, as the limit is below the memory in use"),
            (None, used) => {
                let is_over = (1..used?).contains(&number("maxmemory")?);
                let is_same =
                    self.policy.as_deref() == field("maxmemory_policy").map(str::as_bytes);
                (is_over && !is_same)
                    .then_some("evict keys until the memory in use is under the limit")
            }
        }
    }
}

/// A size as in redis.conf, where `k` is 1000 and `kb` is 1024.
fn parse_size(size: &[u8]) -> Option<u64> {
    let (digits, unit) =
        size.split_at(size.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let factor: u64 = match unit {
        b"" | b"b" => 1,
        b"k" => 1_000,
        b"m" => 1_000_000,
        b"g" => 1_000_000_000,
        b"kb" => 1 << 10,
        b"mb" => 1 << 20,
        b"gb" => 1 << 30,
        _ => return None,
    };
    parse::<u64>(digits)?.checked_mul(factor)
}
