//! The browser, driven through a real pseudo-terminal.

mod changing;
mod looking;
mod terminal;

use crate::support::{Cachectl, Server, Terminal};

const ESC: &str = "\x1b";
const DOWN: &str = "\x1b[B";
const END: &str = "\x1b[F";
const SESSION: &str = r#"uid|i:7;city|s:4:"Oslo";cart|a:1:{i:0;s:6:"kettle";}"#;

struct Browser {
    terminal: Terminal,
}

impl Browser {
    /// At 80 by 24, once the scan is complete.
    #[track_caller]
    fn start(program: Cachectl) -> Self {
        let terminal = program.on_terminal(80, 24);
        terminal.wait_until(is_scanned);
        Self { terminal }
    }

    #[track_caller]
    fn of(server: &Server) -> Self {
        Self::start(server.cachectl().arg("browse"))
    }

    /// Presses the keys, and returns the screen once it shows `text`.
    #[track_caller]
    fn press(&mut self, keys: &str, text: &str) -> String {
        self.terminal.send(keys);
        self.terminal.wait_for(text)
    }

    /// Waits for a line that has these words in a row, however far apart.
    #[track_caller]
    fn shows_row(&self, words: &str) -> String {
        let squeezed = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
        self.terminal.wait_until(|screen| screen.lines().any(|line| squeezed(line).contains(words)))
    }
}

fn is_scanned(screen: &str) -> bool {
    screen.contains("q quit")
        && !screen.to_lowercase().contains("scanning")
        && !screen.contains("partial")
}

/// Thirty sessions, which are the largest prefix, and a few other keys.
fn fill(server: &Server) {
    let sessions = (0..30_u128)
        .map(|number| format!("set sess:{:032x} '{SESSION}' --ttl 1h\n", (0xa0 + number) << 120));
    let carts =
        (1..=3).map(|number| format!("set user:{number}:cart {}\n", "x".repeat(number * 100)));
    server.script(sessions.chain(carts).collect::<String>() + "set greeting hello").ok();
}

fn first_session() -> String {
    format!("sess:{:032x}", 0xa0_u128 << 120)
}
