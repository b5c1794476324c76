//! The program on a real pseudo-terminal, and the screen as its user would see it.

use std::fs::File;
use std::io::Write;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};
use tempfile::TempDir;

use super::PATIENCE;
use super::program::{Capture, exit_code};

pub struct Terminal {
    child: Child,
    keyboard: File,
    output: Capture,
    columns: u16,
    rows: u16,
    _home: TempDir,
}

impl Terminal {
    pub fn start(mut command: Command, home: TempDir, columns: u16, rows: u16) -> Self {
        let keyboard = super::pty::attach(&mut command, columns, rows);
        Self {
            child: command.spawn().unwrap(),
            output: Capture::of(keyboard.try_clone().unwrap()),
            keyboard,
            columns,
            rows,
            _home: home,
        }
    }

    /// Types the keys: `\r` is Enter, `\t` Tab and `\x03` Ctrl-C.
    pub fn send(&mut self, keys: &str) {
        self.send_bytes(keys.as_bytes());
    }

    pub fn send_bytes(&mut self, keys: &[u8]) {
        self.keyboard.write_all(keys).unwrap();
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        (self.columns, self.rows) = (columns, rows);
        tcsetwinsize(
            &self.keyboard,
            Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 },
        )
        .unwrap();
    }

    /// Whether the terminal shows what is typed, as a shell expects to find it.
    pub fn echoes(&self) -> bool {
        tcgetattr(&self.keyboard).unwrap().local_modes.contains(LocalModes::ECHO)
    }

    /// Every byte that the program has written, control sequences and all.
    pub fn bytes(&self) -> Vec<u8> {
        self.output.so_far()
    }

    pub fn screen(&self) -> vt100::Screen {
        let mut parser = vt100::Parser::new(self.rows, self.columns, 0);
        parser.process(&self.bytes());
        parser.screen().clone()
    }

    /// Waits until the screen's text passes `check`, and returns that text.
    #[track_caller]
    pub fn wait_until(&self, check: impl Fn(&str) -> bool) -> String {
        let start = Instant::now();
        loop {
            let text = self.screen().contents();
            if check(&text) {
                return text;
            }
            assert!(
                start.elapsed() < PATIENCE,
                "the screen never showed what was expected:\n{text}"
            );
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait_until(|screen| screen.contains(text))
    }

    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal)
            .unwrap();
    }

    /// Waits for the program's end, and returns its exit code.
    pub fn finish(&mut self) -> i32 {
        exit_code(&mut self.child)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
