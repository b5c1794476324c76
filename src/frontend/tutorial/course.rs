//! The sets of lessons that `tutorial` offers.

use super::task::Lesson;
use super::{caching, operations, redis_types};
use crate::model::Kind;

#[derive(Clone, Copy)]
pub enum Course {
    /// How applications use this kind of store.
    Basics(Kind),
    /// How to find and fix faults.
    Operations,
}

impl Course {
    pub fn named(name: &[u8]) -> Option<Self> {
        match name {
            b"operations" => Some(Self::Operations),
            _ => Kind::named(name).map(Self::Basics),
        }
    }

    /// The server that it needs.
    pub fn kind(self) -> Kind {
        match self {
            Self::Basics(kind) => kind,
            Self::Operations => Kind::Redis,
        }
    }

    pub(super) fn lessons(self) -> Vec<&'static Lesson> {
        match self {
            Self::Basics(Kind::Redis) => {
                caching::LESSONS.iter().chain(redis_types::LESSONS).collect()
            }
            Self::Basics(Kind::Memcached) => caching::LESSONS.iter().collect(),
            Self::Operations => operations::LESSONS.iter().collect(),
        }
    }
}
