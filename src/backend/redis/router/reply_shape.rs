//! What the size of each command's reply depends on, and how the command can enlarge its keys.

use crate::model::{Bytes, Effect, Request, StoreMode};

#[derive(Clone, Copy, PartialEq)]
pub enum ReplyShape {
    /// Numbers or a status, at most a few for each argument.
    Small,
    /// The string at each key.
    Strings,
    /// The hash fields named after the key.
    Fields,
    /// Any or all of the elements at its keys.
    Elements,
    /// Elements that it removes. The server frees about as much as it buffers.
    Removed,
    Unknown,
}

/// What a command does to the size of each key that it names.
#[derive(Clone, Copy, PartialEq)]
pub enum Growth {
    /// It grows by at most this many bytes.
    By(usize),
    /// It becomes a string of this length.
    To(usize),
    Unknown,
}

impl Growth {
    pub fn then(self, next: Self) -> Self {
        match (self, next) {
            (Self::By(first), Self::By(second)) => Self::By(first + second),
            (Self::To(length), Self::By(more)) => Self::To(length + more),
            (Self::Unknown, Self::By(_)) => Self::Unknown,
            (_, next) => next,
        }
    }
}

/// The growth is `None` for a command that enlarges no key.
pub fn classify(request: &Request) -> (ReplyShape, Option<Growth>) {
    // A counter or an element's overhead takes less than this.
    let by_arguments = || Growth::By(request.weight() + 32);
    match request {
        Request::Get(_) | Request::GetMany(_) => (ReplyShape::Strings, None),
        Request::Store(store) if store.mode == StoreMode::Set && store.modifiers.is_empty() => {
            (ReplyShape::Small, Some(Growth::To(store.value.len())))
        }
        Request::Store(store) if has(&store.modifiers, "get") => {
            (ReplyShape::Strings, Some(by_arguments()))
        }
        Request::Store(_) | Request::Count(_) => (ReplyShape::Small, Some(by_arguments())),
        Request::Native(native) => {
            let name = native.words.first().map_or(Vec::new(), |name| name.to_ascii_lowercase());
            let name = str::from_utf8(&name).unwrap_or_default();
            let growth = || if outgrows_arguments(name) { Growth::Unknown } else { by_arguments() };
            (shape(name, &native.words), (request.effect() == Effect::Write).then(growth))
        }
        _ => (ReplyShape::Small, None),
    }
}

fn has(words: &[Bytes], keyword: &str) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(keyword.as_bytes()))
}

#[rustfmt::skip]
fn shape(name: &str, words: &[Bytes]) -> ReplyShape {
    match name {
        "set" if has(words, "get") => ReplyShape::Strings,
        "get" | "mget" | "getset" | "getdel" | "getex" | "getrange" | "substr" => ReplyShape::Strings,
        "hget" | "hmget" => ReplyShape::Fields,
        // With a negative count, these repeat elements.
        "srandmember" | "hrandfield" | "zrandmember" if words.get(2).is_some_and(|count| count.starts_with(b"-")) => ReplyShape::Unknown,
        "srandmember" | "hrandfield" | "zrandmember" | "dump"
        | "hgetall" | "hkeys" | "hvals" | "hscan" | "hgetex" | "hgetdel"
        | "lrange" | "lindex" | "lpos" | "lmove" | "rpoplpush"
        | "smembers" | "sscan" | "sinter" | "sunion" | "sdiff"
        | "zrange" | "zrevrange" | "zrangebyscore" | "zrevrangebyscore" | "zrangebylex" | "zrevrangebylex"
        | "zscan" | "zinter" | "zunion" | "zdiff" | "xrange" | "xrevrange"
        | "geosearch" | "georadius_ro" | "georadiusbymember_ro" => ReplyShape::Elements,
        "lpop" | "rpop" | "lmpop" | "spop" | "zpopmin" | "zpopmax" | "zmpop" => ReplyShape::Removed,
        "set" | "setex" | "psetex" | "setnx" | "mset" | "msetnx" | "msetex" | "append" | "setrange" | "strlen"
        | "incr" | "decr" | "incrby" | "decrby" | "incrbyfloat" | "increx" | "digest" | "delex" | "delifeq"
        | "setbit" | "getbit" | "bitcount" | "bitpos" | "bitop" | "bitfield" | "bitfield_ro"
        | "pfadd" | "pfcount" | "pfmerge"
        | "del" | "unlink" | "exists" | "type" | "touch" | "rename" | "renamenx" | "copy" | "move" | "restore"
        | "ttl" | "pttl" | "expire" | "pexpire" | "expireat" | "pexpireat" | "expiretime" | "pexpiretime" | "persist"
        | "hset" | "hsetnx" | "hmset" | "hsetex" | "hdel" | "hexists" | "hlen" | "hstrlen" | "hincrby" | "hincrbyfloat"
        | "httl" | "hpttl" | "hexpire" | "hpexpire" | "hexpireat" | "hpexpireat" | "hexpiretime" | "hpexpiretime" | "hpersist"
        | "lpush" | "rpush" | "lpushx" | "rpushx" | "llen" | "lset" | "linsert" | "lrem" | "ltrim"
        | "sadd" | "srem" | "sismember" | "smismember" | "scard" | "smove" | "sintercard"
        | "sinterstore" | "sunionstore" | "sdiffstore"
        | "zadd" | "zincrby" | "zrem" | "zscore" | "zmscore" | "zcard" | "zcount" | "zlexcount" | "zrank" | "zrevrank"
        | "zremrangebyrank" | "zremrangebyscore" | "zremrangebylex" | "zintercard"
        | "zrangestore" | "zinterstore" | "zunionstore" | "zdiffstore"
        | "xadd" | "xlen" | "xdel" | "xdelex" | "xtrim" | "xsetid" | "xgroup" | "xack" | "xackdel" | "xnack"
        | "geoadd" | "geopos" | "geodist" | "geohash" | "geosearchstore"
        | "json.set" | "json.mset" | "json.merge" | "json.del" | "bf.add" | "bf.madd" | "bf.exists" | "cf.add"
        | "ts.add" | "ts.madd" | "vadd"
        | "object" | "publish" | "spublish" | "ping" | "echo" | "time" | "dbsize"
        | "multi" | "exec" | "discard" | "watch" | "unwatch" => ReplyShape::Small,
        "memory" if has(&words[1..], "usage") => ReplyShape::Small,
        _ => ReplyShape::Unknown,
    }
}

/// Whether a write can add more to a key than its own arguments.
#[rustfmt::skip]
fn outgrows_arguments(name: &str) -> bool {
    name.ends_with("store")
        || matches!(
            name,
            "rename" | "renamenx" | "copy" | "setrange" | "setbit" | "bitop" | "bitfield" | "pfadd" | "pfmerge"
            | "lmove" | "rpoplpush" | "smove" | "incrbyfloat" | "hincrbyfloat"
        )
}
