//! Fits text to the terminal's width.

use std::io;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub fn columns() -> usize {
    crate::render::terminal::size(io::stdin()).columns.into()
}

/// The text, cut with an ellipsis where it is wider than `max_width`.
pub fn fit(text: &str, max_width: usize) -> String {
    if text.width() <= max_width {
        return text.into();
    }
    let mut used = 0;
    let kept = text.chars().take_while(|character| {
        used += character.width().unwrap_or(0);
        used < max_width
    });
    kept.chain((max_width > 0).then_some('…')).collect()
}
