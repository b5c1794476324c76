//! Redis's own commands, a file per family.

use super::Family;

pub const FAMILIES: &[Family] = &[];
