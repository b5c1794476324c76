//! The name of the temporary key in which an import builds a big key. No export takes such a key,
//! from a server or from its dump.

/// It follows the key's own name.
pub const MARK: &[u8] = b":cachectl-draft:";
/// Of what follows the mark.
pub const ENDING_LENGTH: usize = 12;

pub fn is_staging_key(key: &[u8]) -> bool {
    key[..key.len().saturating_sub(ENDING_LENGTH)].ends_with(MARK)
}
