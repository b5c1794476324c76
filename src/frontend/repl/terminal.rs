//! The terminal itself: its width, and its modes when the program is killed.

use std::io;

use rustix::termios::{OptionalActions, tcgetattr, tcgetwinsize, tcsetattr};
use signal_hook::consts::{SIGHUP, SIGTERM};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::net::interrupt;
use crate::target::{Origin, Target};

const BRACKETED_PASTE_OFF: &[u8] = b"\x1b[?2004l";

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
    let Ok(modes) = tcgetattr(io::stdin()) else { return Ok(()) };
    for signal in [SIGTERM, SIGHUP] {
        let (terminal, modes) = (io::stdin(), modes.clone());
        let restore = move || {
            let _ = tcsetattr(&terminal, OptionalActions::Now, &modes);
            let _ = rustix::io::write(&terminal, BRACKETED_PASTE_OFF);
        };
        // SAFETY: the handler makes two system calls, and neither locks nor allocates.
        unsafe { signal_hook::low_level::register(signal, restore) }?;
    }
    // A handler takes the place of a signal's usual effect, which this puts back behind ours.
    // The sandbox ends the program itself, once its server has gone.
    if target.origin != Origin::Sandbox {
        interrupt::with_cleanup(|| ());
    }
    Ok(())
}
