//! The terminal itself: its width, and its modes when the program is killed.

use std::io;

use rustix::termios::tcgetwinsize;
use signal_hook::consts::{SIGHUP, SIGTERM};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::net::interrupt;
use crate::target::{Origin, Target};

pub fn columns() -> usize {
    let columns = tcgetwinsize(io::stdin()).map_or(0, |size| size.ws_col);
    if columns == 0 { 80 } else { columns.into() }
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

/// Makes SIGTERM and SIGHUP undo what the line editor does to the terminal.
pub fn restore_when_killed(target: &Target) -> io::Result<()> {
    // The sandbox does so itself, once its server has gone.
    let restorer = interrupt::terminal_restorer().filter(|_| target.origin != Origin::Sandbox);
    let Some(restore) = restorer else { return Ok(()) };
    for signal in [SIGTERM, SIGHUP] {
        // SAFETY: the handler makes two system calls, and neither locks nor allocates.
        unsafe { signal_hook::low_level::register(signal, restore.clone()) }?;
    }
    // A handler takes the place of a signal's usual effect, which this puts back behind ours.
    interrupt::with_cleanup(|| ());
    Ok(())
}
