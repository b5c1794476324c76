//! Which folder's store is behind a target.

use super::{Driver, file, memcached, redis};
use crate::model::Kind;
use crate::target::{Servers, Target};

pub fn open(target: Target) -> Box<dyn Driver> {
    match (&target.servers, target.kind) {
        (Servers::File(path), _) => file::open(target.clone(), path.clone()),
        (_, Kind::Redis) => redis::open(target),
        (_, Kind::Memcached) => memcached::open(target),
    }
}
