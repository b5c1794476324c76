//! Every process that a command has started, directly or not.
//!
//! A process group would be simpler, but a command in a group of its own cannot use the terminal,
//! and misses the signals that a shell or supervisor sends to ours. So the command stays in our
//! group, and its processes are found in `/proc`: by their parents, or by a variable in their
//! environment once a parent has ended. Without `/proc` only the command itself is known.

use std::collections::HashSet;
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use rustix::process::{Pid, Signal, kill_process};

/// How long the processes get to end before each harder signal.
const GRACE: Duration = Duration::from_millis(500);
/// A process of another user, or one that is stuck in the kernel, may outlast SIGKILL.
const LONGEST_KILL: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct Job {
    pub child: Child,
    /// The variable's name. It is unique, so that nested jobs each keep theirs.
    marker: String,
    members: HashSet<Pid>,
}

impl Job {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let marker = format!("CACHECTL_FETCH_{}_{:016X}", std::process::id(), fastrand::u64(..));
        let child = command.env(&marker, "1").spawn()?;
        Ok(Self { child, marker, members: HashSet::new() })
    }

    /// A terminal's Ctrl-C has reached the processes too, so they first get time to end unasked.
    pub fn end(&mut self) {
        if self.ends_within(GRACE, None) {
            return;
        }
        self.signal(Signal::TERM);
        if !self.ends_within(GRACE, None) {
            self.ends_within(LONGEST_KILL, Some(Signal::KILL));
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
