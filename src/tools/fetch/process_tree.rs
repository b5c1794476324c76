//! Every process that a command has started, directly or not.
//!
//! A process group would be simpler, but a command in a group of its own cannot use the terminal,
//! and misses the signals that a shell or supervisor sends to ours. So the command stays in our
//! group, and its processes are found in `/proc`: by their parents, or by a variable in their
//! environment once a parent has ended. Without `/proc` only the command itself is known.

use std::collections::HashSet;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use rustix::process::{Pid, Signal, kill_process};

use crate::model::{Error, Result};
use crate::net::interrupt;

/// How long the processes get to end before each harder signal.
const GRACE: Duration = Duration::from_millis(500);
/// A process of another user, or one that is stuck in the kernel, may outlast SIGKILL.
const LONGEST_KILL: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Dropping it ends the processes, unless the command has finished.
pub struct ProcessTree {
    child: Child,
    has_finished: bool,
    /// The variable's name. It is unique, so that nested commands each keep theirs.
    marker: String,
    members: HashSet<Pid>,
}

impl ProcessTree {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let marker = format!("CACHECTL_FETCH_{}_{:016X}", std::process::id(), fastrand::u64(..));
        let child = command.env(&marker, "1").spawn()?;
        Ok(Self { child, has_finished: false, marker, members: HashSet::new() })
    }

    /// Waits for the command itself. What it leaves in the background, such as an SSH master, is
    /// meant to stay.
    pub fn wait(&mut self) -> Result<ExitStatus> {
        let mut pause = Duration::from_micros(100);
        loop {
            let failed = |error| Error::local("wait for the command", &error);
            let status = self.child.try_wait().map_err(failed)?;
            // A command that answers Ctrl-C with exit code 0 has still not finished its work.
            interrupt::check()?;
            self.has_finished = status.is_some();
            match status {
                Some(status) => return Ok(status),
                None => thread::sleep(pause),
            }
            pause = POLL_INTERVAL.min(pause * 2);
        }
    }

    /// `repeated` is sent again and again, since a process may fork just before it arrives.
    fn ends_within(&mut self, timeout: Duration, repeated: Option<Signal>) -> bool {
        let start = Instant::now();
        loop {
            self.find_members();
            if self.members.is_empty() || start.elapsed() > timeout {
                return self.members.is_empty();
            }
            repeated.inspect(|signal| self.signal(*signal));
            thread::sleep(POLL_INTERVAL);
        }
    }

    fn signal(&self, signal: Signal) {
        for member in &self.members {
            let _ = kill_process(*member, signal);
        }
    }

    fn find_members(&mut self) {
        let running = running_processes();
        let is_member = |pid: &Pid| self.members.contains(pid) || self.has_marker(*pid);
        let mut members: HashSet<_> =
            running.iter().map(|(pid, _)| *pid).filter(is_member).collect();
        if matches!(self.child.try_wait(), Ok(None)) {
            members.insert(Pid::from_child(&self.child));
        }
        while let Some((descendant, _)) =
            running.iter().find(|(pid, parent)| members.contains(parent) && !members.contains(pid))
        {
            members.insert(*descendant);
        }
        self.members = members;
    }

    fn has_marker(&self, pid: Pid) -> bool {
        fs::read(format!("/proc/{pid}/environ")).is_ok_and(|variables| {
            memchr::memmem::find(&variables, self.marker.as_bytes()).is_some()
        })
    }
}

impl Drop for ProcessTree {
    /// A terminal's Ctrl-C has reached the processes too, so they first get time to end unasked.
    fn drop(&mut self) {
        if self.has_finished || self.ends_within(GRACE, None) {
            return;
        }
        self.signal(Signal::TERM);
        if !self.ends_within(GRACE, None) {
            self.ends_within(LONGEST_KILL, Some(Signal::KILL));
        }
    }
}

/// Each process that is not a zombie, with its parent.
fn running_processes() -> Vec<(Pid, Pid)> {
    let describe = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        // It reads `PID (NAME) STATE PARENT ...`, and the name may hold any bytes.
        let stat = fs::read(entry.path().join("stat")).ok()?;
        let mut fields =
            str::from_utf8(&stat[memchr::memrchr(b')', &stat)? + 1..]).ok()?.split_whitespace();
        fields.next().filter(|state| *state != "Z")?;
        Some((pid, Pid::from_raw(fields.next()?.parse().ok()?)?))
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(describe).collect()
}
