//! Fits text to the terminal's width.

use std::io;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub fn columns() -> usize {
    crate::render::terminal::size(io::stdin()).columns.into()
}

/// The text, cut with an ellipsis where it is wider than `room`.
pub fn fit(text: &str, room: usize) -> String {
    if text.width() <= room {
        return text.into();
    }
    let mut used = 0;
    let kept = text.chars().take_while(|character| {
        used += character.width().unwrap_or(0);
        used < room
    });
    kept.chain((room > 0).then_some('…')).collect()
}
