//! Runs the program as a shell would, away from the user's own settings.

use std::ffi::{OsStr, OsString};
use std::io::{Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::{env, fmt};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::server::redis_program;
use super::{Terminal, wait_until};

pub struct Cachectl {
    command: Command,
    input: Vec<u8>,
    home: TempDir,
}

/// The program with no arguments yet, and an empty home folder.
pub fn cachectl() -> Cachectl {
    let home = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_cachectl"));
    // The sandbox takes its server from PATH.
    let redis = redis_program();
    let folder = Path::new(&redis)
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .map(Path::to_path_buf);
    let path =
        env::join_paths(folder.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())))
            .unwrap();
    command
        .env_clear()
        .env("PATH", path)
        .env("HOME", home.path())
        .env("TERM", "xterm-256color")
        .current_dir(home.path());
    // A test that forgets its target must not reach a server of the user's.
    command.env("CACHECTL_URL", "redis+unix:///no/target/given");
    Cachectl { command, input: Vec::new(), home }
}

impl Cachectl {
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    /// Adds the words of a line, quoted as in a script.
    pub fn line(mut self, line: &str) -> Self {
        self.command.args(
            cachectl::syntax::split(line.as_bytes())
                .unwrap()
                .into_iter()
                .map(|word| OsString::from_vec(word.bytes)),
        );
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn in_folder(mut self, folder: &Path) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn stdin(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    pub fn run(mut self) -> Outcome {
        let input = std::mem::take(&mut self.input);
        let mut running = self.spawn();
        let mut stdin = running.child.stdin.take().unwrap();
        thread::spawn(move || stdin.write_all(&input));
        running.finish()
    }

    /// Starts it with its stdin left open.
    pub fn spawn(mut self) -> Running {
        let mut child = self
            .command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (stdout, stderr) =
            (Capture::of(child.stdout.take().unwrap()), Capture::of(child.stderr.take().unwrap()));
        Running { child, stdout, stderr, _home: self.home }
    }

    pub fn on_terminal(self, columns: u16, rows: u16) -> Terminal {
        Terminal::start(self.command, self.home, columns, rows)
    }

    /// Runs a bash command line in which `cachectl` is the program with the arguments so far.
    pub fn in_shell(self, line: &str) -> Outcome {
        let mut shell = Command::new("bash");
        shell.args([
            "-o",
            "pipefail",
            "-c",
            &format!("program=(\"$@\"); cachectl() {{ \"${{program[@]}}\" \"$@\"; }}\n{line}"),
            "bash",
        ]);
        shell
            .arg(self.command.get_program())
            .args(self.command.get_args())
            .current_dir(self.command.get_current_dir().unwrap());
        shell
            .env_clear()
            .envs(self.command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Self { command: shell, ..self }.run()
    }
}

/// All that a stream has given so far.
pub(super) struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: Option<JoinHandle<()>>,
}

impl Capture {
    pub fn of(mut source: impl Read + Send + 'static) -> Self {
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let sink = bytes.clone();
        let reader = thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = source.read(&mut buffer) {
                sink.lock().unwrap().extend(&buffer[..count]);
            }
        });
        Self { bytes, reader: Some(reader) }
    }

    pub fn so_far(&self) -> Vec<u8> {
        self.bytes.lock().unwrap().clone()
    }

    fn whole(&mut self) -> Vec<u8> {
        self.reader.take().unwrap().join().unwrap();
        self.so_far()
    }
}

pub struct Running {
    child: Child,
    stdout: Capture,
    stderr: Capture,
    _home: TempDir,
}

impl Running {
    pub fn send(&mut self, text: &str) {
        self.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    /// Waits until stdout or stderr has shown `text`.
    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        let shows = |stream: &Capture| String::from_utf8_lossy(&stream.so_far()).contains(text);
        wait_until(&format!("the program prints {text:?}"), || {
            shows(&self.stdout) || shows(&self.stderr)
        });
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Closes its stdin and waits for its end.
    pub fn finish(mut self) -> Outcome {
        drop(self.child.stdin.take());
        let code = exit_code(&mut self.child);
        Outcome {
            code,
            stdout: self.stdout.whole(),
            stderr: String::from_utf8_lossy(&self.stderr.whole()).into(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// As a shell reports it.
pub(super) fn exit_code(child: &mut Child) -> i32 {
    wait_until("the program ends", || child.try_wait().unwrap().is_some());
    let status = child.wait().unwrap();
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap())
}

pub struct Outcome {
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Outcome {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into()
    }

    /// Asserts the exit code, and returns stdout.
    #[track_caller]
    pub fn exits(&self, code: i32) -> String {
        assert_eq!(self.code, code, "{self:?}");
        self.text()
    }

    #[track_caller]
    pub fn ok(&self) -> String {
        self.exits(0)
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.ok()).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// Asserts the exit code, and that stderr names the cause.
    #[track_caller]
    pub fn fails(&self, code: i32, cause: &str) {
        assert!(
            self.code == code && self.stderr.contains(cause),
            "expected {code} with {cause:?}: {self:?}"
        );
    }
}

impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "exit {}\n--- stdout\n{:.2000}\n--- stderr\n{:.2000}",
            self.code,
            self.text(),
            self.stderr
        )
    }
}
