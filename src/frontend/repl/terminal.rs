//! Fits text to the terminal's width.

use std::io;

pub use crate::render::terminal::fit;

pub fn columns() -> usize {
    crate::render::terminal::size(io::stdin()).columns.into()
}
