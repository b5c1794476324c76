//! The choices that a user makes for an import.

/// What an import may do to the keys that it meets.
#[derive(Clone, Copy, Default)]
pub struct Policy {
    pub replace: bool,
    /// If a key has expired on its way, the one that it would have replaced is deleted.
    pub delete_expired: bool,
    pub drop_flags: bool,
    pub drop_field_ttls: bool,
    pub allow_eviction: bool,
    pub dry_run: bool,
}
