//! The output options in force.

use crate::decode::ValueView;
use crate::model::Format;

#[derive(Clone, Copy, Default)]
pub struct Style {
    pub format: Format,
    pub view: Option<ValueView>,
    pub color: bool,
    /// Plain items end in NUL and are never quoted.
    pub null: bool,
    /// In plain format a single value or miss takes one line, as it must when more replies follow.
    pub one_line: bool,
}
