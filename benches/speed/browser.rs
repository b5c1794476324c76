//! The browser on a large server: its first screen, its answer to a key while it scans, its memory.

use std::fs::File;
use std::io::{Read, Write};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::data::{Files, KEYS};
use crate::measure::{Sample, header, reap, row};
use crate::servers::Server;
use crate::surface::filled;

const PAUSE: Duration = Duration::from_millis(100);

pub fn scanning() {
    header(&[
        "`browse` on 10,000,000 keys",
        "First screen",
        "Key press, median",
        "99th percentile",
        "Memory",
    ]);
    let files = Files::new();
    for start in [Server::redis, Server::memcached] {
        let server = filled(start(), 10 * KEYS, &files);
        let mut command = server.cachectl("browse").command();
        let terminal = crate::pty::attach(command.env("TERM", "xterm"), 120, 40);
        let mut user = User { terminal, parser: vt100::Parser::new(40, 120, 0) };
        let started = Instant::now();
        let mut child = command.spawn().unwrap();
        drop(command);
        user.press("", "q quit");
        let first_screen = started.elapsed();

        // Going in and out of the keys redraws both lists.
        let mut presses = Vec::new();
        while user.parser.screen().contents().contains("scanning") {
            for (keys, shown) in [("\r", "Esc back"), ("h", "Enter keys")] {
                sleep(PAUSE);
                presses.push(user.press(keys, shown));
            }
        }
        child.kill().unwrap();
        let peak_bytes = reap(child).1;
        presses.sort();
        let times = [first_screen, presses[presses.len() / 2], presses[presses.len() * 99 / 100]];
        let samples = times.map(|time| Sample { time, peak_bytes });
        row(server.scheme, samples.iter().map(Sample::to_string).chain([samples[0].memory()]));
    }
}

struct User {
    terminal: File,
    parser: vt100::Parser,
}

impl User {
    /// The time until the screen shows `text`.
    fn press(&mut self, keys: &str, text: &str) -> Duration {
        let (start, mut buffer) = (Instant::now(), vec![0; 1 << 16]);
        self.terminal.write_all(keys.as_bytes()).unwrap();
        while !self.parser.screen().contents().contains(text) {
            let count = self.terminal.read(&mut buffer).unwrap();
            self.parser.process(&buffer[..count]);
        }
        start.elapsed()
    }
}
