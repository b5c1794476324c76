//! Runs a whole process, and takes its time and peak memory.

use std::fmt;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, mem};

/// Each job is repeated for about this long, and its median counts.
const BUDGET: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Job {
    words: Vec<String>,
    stdin: Option<PathBuf>,
    before: Vec<Job>,
    lines: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sample {
    pub time: Duration,
    pub peak_bytes: u64,
}

impl Job {
    /// A program and its arguments, split at spaces.
    pub fn new(line: &str) -> Self {
        let mut words: Vec<String> = line.split_whitespace().map(String::from).collect();
        // Looked up now, so that no program pays for its place on PATH.
        let path = env::var_os("PATH").unwrap_or_default();
        let found = env::split_paths(&path)
            .map(|folder| folder.join(&words[0]))
            .find(|file| file.is_file());
        words[0] =
            found.unwrap_or_else(|| panic!("{} is not on PATH", words[0])).display().to_string();
        Self { words, stdin: None, before: Vec::new(), lines: None }
    }

    pub fn shell(line: &str) -> Self {
        let mut job = Self::new("sh -c");
        job.words.push(line.into());
        job
    }

    pub fn stdin(self, file: &Path) -> Self {
        Self { stdin: Some(file.into()), ..self }
    }

    /// Something to do before each run, off the clock.
    pub fn after(mut self, preparation: &Job) -> Self {
        self.before.push(preparation.clone());
        self
    }

    /// A run only counts if it prints this many lines.
    pub fn printing(self, lines: usize) -> Self {
        Self { lines: Some(lines), ..self }
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);
        command.stdin(
            self.stdin.as_ref().map_or(Stdio::null(), |file| File::open(file).unwrap().into()),
        );
        command
    }

    pub fn output(&self) -> String {
        let output = self.command().output().unwrap();
        assert!(
            output.status.success(),
            "{:?} failed: {}",
            self.words,
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).into()
    }

    /// Runs it once, with its output going to a pipe.
    pub fn run(&self) -> Sample {
        self.before.iter().for_each(|job| drop(job.output()));
        let mut command = self.command();
        command.stdout(Stdio::piped()).stderr(Stdio::null());
        let (mut buffer, mut lines) = (vec![0; 1 << 16], 0);
        let start = Instant::now();
        let mut child = command.spawn().unwrap();
        let mut stdout = child.stdout.take().unwrap();
        while let count @ 1.. = stdout.read(&mut buffer).unwrap() {
            if self.lines.is_some() {
                lines += memchr::memchr_iter(b'\n', &buffer[..count]).count();
            }
        }
        let (code, peak_bytes) = reap(child);
        let time = start.elapsed();
        assert!(
            code <= 1 && self.lines.is_none_or(|expected| expected == lines),
            "{:?} exited {code} after {lines} lines",
            self.words
        );
        Sample { time, peak_bytes }
    }

    pub fn median(&self) -> Sample {
        let [sample] = medians([&|| self.run()]);
        sample
    }

    /// Opens it on a terminal and enters the lines, each at its prompt. The time is until the
    /// first prompt if there are no lines, and otherwise the mean per line.
    pub fn converse(&self, home: &Path, lines: &[String]) -> Sample {
        let mut command = self.command();
        command
            .env("HOME", home)
            .env("TERM", "xterm")
            .env("NO_COLOR", "1")
            .env("PAGER", "")
            .env_remove("XDG_STATE_HOME");
        let mut terminal = crate::pty::attach(&mut command, 120, 40);
        let mut start = Instant::now();
        let mut child = command.spawn().unwrap();
        wait_for_prompt(&mut terminal, false);
        for (index, line) in lines.iter().enumerate() {
            start = if index == 0 { Instant::now() } else { start };
            terminal.write_all(format!("{line}\r").as_bytes()).unwrap();
            wait_for_prompt(&mut terminal, true);
        }
        let time = start.elapsed() / lines.len().max(1) as u32;
        child.kill().unwrap();
        Sample { time, peak_bytes: reap(child).1 }
    }
}

fn wait_for_prompt(terminal: &mut File, on_new_line: bool) {
    let (mut seen, mut buffer) = (Vec::new(), vec![0; 1 << 16]);
    loop {
        let count = terminal.read(&mut buffer).unwrap();
        seen.extend(&buffer[..count]);
        // redis-cli and iredis ask where the cursor is.
        for _ in memchr::memmem::find_iter(&buffer[..count], b"\x1b[6n") {
            terminal.write_all(b"\x1b[1;120R").unwrap();
        }
        let start = if on_new_line { memchr::memrchr(b'\n', &seen) } else { Some(0) };
        if start.is_some_and(|start| seen[start..].contains(&b'>')) {
            return;
        }
    }
}

/// The exit code and the peak memory of a process that has ended or is about to.
pub fn reap(child: Child) -> (i32, u64) {
    // SAFETY: both out-parameters are plain data, for which zeroes are valid.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, mem::zeroed::<libc::rusage>());
        libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
        (status, usage)
    };
    let code = if libc::WIFEXITED(status) { libc::WEXITSTATUS(status) } else { 128 };
    (code, usage.ru_maxrss as u64 * if cfg!(target_os = "macos") { 1 } else { 1024 })
}

/// Takes turns between the jobs, so that a change in the machine's load hits them all.
pub fn medians<const N: usize>(jobs: [&dyn Fn() -> Sample; N]) -> [Sample; N] {
    let mut samples: [Vec<Sample>; N] = std::array::from_fn(|_| Vec::new());
    let mut spent = [Duration::ZERO; N];
    // A job of over five seconds is run only once.
    let wants_more = |runs: usize, spent: Duration| {
        spent < BUDGET && runs < 1001 || runs < 3 && spent < Duration::from_secs(5) * runs as u32
    };
    while let turn @ [_, ..] =
        &(0..N).filter(|at| wants_more(samples[*at].len(), spent[*at])).collect::<Vec<_>>()[..]
    {
        for &at in turn {
            let start = Instant::now();
            samples[at].push(jobs[at]());
            spent[at] += start.elapsed();
        }
    }
    samples.map(|mut samples| {
        samples.sort();
        samples[samples.len() / 2]
    })
}

impl Sample {
    pub fn memory(self) -> String {
        format!("{:.0} MB", self.peak_bytes as f64 / 1e6)
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.time.as_secs_f64() {
            seconds @ 1.0.. => write!(f, "{seconds:.2} s"),
            seconds @ 0.01.. => write!(f, "{:.0} ms", seconds * 1e3),
            seconds => write!(f, "{:.2} ms", seconds * 1e3),
        }
    }
}

pub fn header(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn row(label: &str, cells: impl IntoIterator<Item = String>) {
    println!("| {label} | {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}
