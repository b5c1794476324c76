//! The program on a real pseudo-terminal, and the screen as its user would see it.

use std::fs::File;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};
use tempfile::TempDir;

use super::PATIENCE;
use super::program::{Capture, exit_code};

pub struct Terminal {
    child: Child,
    keyboard: File,
    output: Capture,
    size: Winsize,
    _home: TempDir,
}

impl Terminal {
    pub(super) fn start(mut command: Command, home: TempDir, columns: u16, rows: u16) -> Self {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let device = File::from(
            rustix::fs::open(ptsname(&master, Vec::new()).unwrap(), flags, Mode::empty()).unwrap(),
        );
        let size = Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        tcsetwinsize(&device, size).unwrap();
        command
            .stdin(device.try_clone().unwrap())
            .stdout(device.try_clone().unwrap())
            .stderr(device);
        // SAFETY: both calls are single system calls, which is all that is allowed after a fork.
        unsafe {
            command.pre_exec(|| {
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(std::os::fd::BorrowedFd::borrow_raw(0))?)
            });
        }
        let keyboard = File::from(master);
        Self {
            child: command.spawn().unwrap(),
            output: Capture::of(keyboard.try_clone().unwrap()),
            keyboard,
            size,
            _home: home,
        }
    }

    /// Types the keys: `\r` is Enter, `\t` Tab and `\x03` Ctrl-C.
    pub fn send(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Every byte that the program has written, control sequences and all.
    pub fn bytes(&self) -> Vec<u8> {
        self.output.so_far()
    }

    pub fn screen(&self) -> vt100::Screen {
        let mut parser = vt100::Parser::new(self.size.ws_row, self.size.ws_col, 0);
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
