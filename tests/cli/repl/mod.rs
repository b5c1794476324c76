//! The REPL and the tutorial, driven through a real pseudo-terminal.

mod completion;
mod hints;
mod history;
mod input;
mod output;
mod session;
mod tutorial;

use crate::support::{Cachectl, Terminal, wait_until};

const CLEAR_LINE: &str = "\x05\x15";
/// The line editor writes this each time it starts to read a line.
const READING: &[u8] = b"\x1b[?2004h";

struct Repl {
    terminal: Terminal,
}

impl Repl {
    fn start(program: Cachectl) -> Self {
        Self::sized(program, 160, 100)
    }

    fn sized(program: Cachectl, columns: u16, rows: u16) -> Self {
        let repl = Self { terminal: program.on_terminal(columns, rows) };
        repl.wait_for_prompts(1);
        repl
    }

    fn prompts(&self) -> usize {
        memchr::memmem::find_iter(&self.terminal.bytes(), READING).count()
    }

    #[track_caller]
    fn wait_for_prompts(&self, count: usize) {
        self.terminal.wait_until(|screen| {
            self.prompts() >= count && last_line(screen).ends_with('>') && self.has_drawn_prompt()
        });
    }

    fn has_drawn_prompt(&self) -> bool {
        let bytes = self.terminal.bytes();
        memchr::memmem::rfind(&bytes, READING).is_some_and(|at| bytes[at..].contains(&b'>'))
    }

    /// Presses the keys, and returns the screen once they have led to a new prompt.
    #[track_caller]
    fn press(&mut self, keys: &str) -> String {
        let count = self.prompts();
        self.terminal.send(keys);
        self.wait_for_prompts(count + 1);
        self.terminal.screen().contents()
    }

    /// Runs a line on a cleared screen, and returns what it printed.
    #[track_caller]
    fn run(&mut self, line: &str) -> String {
        let screen = self.press(&format!("{CLEAR_LINE}\x0c{line}\r"));
        let lines: Vec<_> = screen.lines().map(str::trim_end).collect();
        lines[1..lines.len() - 1].join("\n")
    }

    #[track_caller]
    fn paste(&mut self, block: &str) -> String {
        self.press(&format!("\x0c\x1b[200~{block}\x1b[201~\r"))
    }

    fn prompt(&self) -> String {
        last_line(&self.terminal.screen().contents()).into()
    }

    /// Types on a cleared screen and waits until the line reads `shown`, grey text and all.
    #[track_caller]
    fn shows(&mut self, keys: &str, shown: &str) {
        self.terminal.send(&format!("{CLEAR_LINE}\x0c{keys}"));
        self.terminal.wait_until(|screen| last_line(screen).ends_with(&format!("> {shown}")));
    }

    /// Presses Tab after `typed`, again while the look-up goes on. Gives the line and the listing.
    #[track_caller]
    fn tab(&mut self, typed: &str) -> (String, String) {
        let mut screen = String::new();
        wait_until("the look-up ends", || {
            self.terminal.send(&format!("{CLEAR_LINE}\x0c"));
            self.terminal.wait_until(|screen| !screen.contains('¶'));
            self.terminal.send(&format!("{typed}\t¶"));
            screen = self.terminal.wait_until(|screen| screen.contains('¶'));
            !screen.contains("still looking")
        });
        let line = last_line(&screen).split_once("> ").unwrap().1.split('¶').next().unwrap();
        let lines: Vec<_> = screen.lines().collect();
        let listed =
            lines.iter().take(lines.len() - 1).skip(1).flat_map(|line| line.split_whitespace());
        (line.into(), listed.collect::<Vec<_>>().join(" "))
    }

    #[track_caller]
    fn completed(&mut self, typed: &str) -> String {
        self.tab(typed).0
    }

    #[track_caller]
    fn listed(&mut self, typed: &str) -> String {
        self.tab(typed).1
    }
}

fn last_line(screen: &str) -> &str {
    screen.trim_end().lines().last().unwrap_or_default()
}
