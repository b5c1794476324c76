//! Says which of the wanted details the server denied.

use crate::backend::Details;
use crate::model::KeyInfo;
use crate::render::message;

#[derive(Default)]
pub struct Denied(Details);

impl Denied {
    pub fn notice(&mut self, info: &KeyInfo) {
        self.0.key_type |= info.key_type.is_none();
        self.0.ttl |= info.ttl.is_none();
        self.0.bytes |= info.bytes.is_none();
    }

    pub fn warn(&self) {
        let Details { key_type, ttl, bytes, .. } = self.0;
        let denied =
            [(key_type, "types (TYPE)"), (ttl, "TTLs (PTTL)"), (bytes, "sizes (MEMORY USAGE)")];
        for (_, what) in denied.into_iter().filter(|(is_denied, _)| *is_denied) {
            message::warning(&format!(
                "the server denied some or all {what}, so they are left out"
            ));
        }
    }
}
