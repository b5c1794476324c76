//! Names the temporary key in which a big key is built.
//!
//! It begins with the key, so that a prefix or an ACL pattern that allows one allows both, and
//! ends in four letters that bring it into the key's cluster slot, so that it can be renamed.

use std::collections::HashMap;
use std::sync::LazyLock;

use redis::cluster_routing::Slot;

use crate::backend::staging_key::{ENDING_LENGTH, MARK};
use crate::model::Bytes;

const NONCE_LENGTH: usize = ENDING_LENGTH - BLANK.len();
/// Each letter carries four bits in its lower half.
const BLANK: [u8; 4] = *b"@@@@";

/// A slot is a CRC, which is linear: flipping bits at the end of any name flips the same bits
/// of its slot.
struct SlotTables {
    numbers: HashMap<Slot, u16>,
    /// For each change of slot, the bits to flip.
    flips: HashMap<u16, [u8; 4]>,
}

static SLOT_TABLES: LazyLock<SlotTables> = LazyLock::new(|| {
    let numbers: HashMap<_, _> =
        (0..).map_while(|number| Some((Slot::new(number)?, number))).collect();
    let flips = (0..=u16::MAX).map(|bits| [12, 8, 4, 0].map(|shift| (bits >> shift) as u8 & 0xf));
    let flips = flips.map(|flip| (numbers[&Slot::for_key(flip)], flip)).collect();
    SlotTables { numbers, flips }
});

/// A new, random name for the staging key of `key`.
pub fn for_key(key: &[u8]) -> Bytes {
    let slot = |name: &[u8]| SLOT_TABLES.numbers[&Slot::for_key(name)];
    let nonce = [(); NONCE_LENGTH].map(|()| fastrand::alphanumeric() as u8);
    let mut name = [key, MARK, &nonce, &BLANK].concat();
    // The ending has no brace, so a hash tag is kept if there is one, and none is made.
    let flip = SLOT_TABLES.flips[&(slot(key) ^ slot(&name))];
    name.iter_mut().rev().zip(flip.iter().rev()).for_each(|(letter, bits)| *letter ^= bits);
    name
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::staging_key::is_staging_key;

    #[test]
    fn every_slot_can_be_reached() {
        assert_eq!(SLOT_TABLES.flips.len(), 16384);
    }

    #[test]
    fn a_staging_key_shares_the_slot_of_its_key() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut word = || -> Bytes {
            (0..random.usize(..6)).map(|_| b"{}ab\xff"[random.usize(..5)]).collect()
        };
        for _ in 0..5000 {
            let key = [word(), word()].concat();
            let staging = for_key(&key);
            assert_eq!(Slot::for_key(&staging), Slot::for_key(&key));
            assert!(is_staging_key(&staging) && !is_staging_key(&key));
        }
    }
}
