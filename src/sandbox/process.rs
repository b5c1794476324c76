//! Runs a server on a private socket, and removes it and its folder however the program ends.

use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use signal_hook::consts::{SIGHUP, SIGTERM};
use signal_hook::iterator::Signals;

use super::setup::Setup;
use crate::model::{Error, Kind, Result};
use crate::net::{interrupt, private_folder};
use crate::signals;

const STARTUP: Duration = Duration::from_secs(20);
/// Removes the folder and kills the server once its stdin closes, which happens even if this program
/// gets SIGKILL. `rm` is repeated because a background save may add a file meanwhile.
const WATCHDOG: &str = r#"read -r _; for _ in 1 2 3 4 5; do rm -rf "$0" && break; done; kill -9 0"#;

pub struct Process {
    pub socket: PathBuf,
    running: Arc<Mutex<Option<Running>>>,
}

struct Running {
    /// It leads the server's process group, out of reach of the terminal's Ctrl-C.
    watchdog: Child,
    server: Option<Child>,
}

impl Process {
    pub fn start(kind: Kind) -> Result<Self> {
        let failed = |error: io::Error| Error::local("set up the sandbox", &error);
        let folder = private_folder().map_err(failed)?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WATCHDOG]).arg(folder.path()).env("PATH", "/usr/bin:/bin");
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let watchdog = shell.process_group(0).spawn().map_err(failed)?;
        let (folder, mut running) = (folder.keep(), Running { watchdog, server: None });
        let (socket, log) = (folder.join("socket"), folder.join("log"));
        let server =
            running.server.insert(spawn_server(kind, &socket, &log, running.watchdog.id())?);
        let start = Instant::now();
        while UnixStream::connect(&socket).is_err() {
            if server.try_wait().map_err(failed)?.is_some() || start.elapsed() > STARTUP {
                let output = fs::read_to_string(&log).unwrap_or_default();
                let why = format!(
                    "{kind} did not start: {}",
                    output.lines().last().unwrap_or("it gave no reason")
                );
                return Err(Error::unreachable(why));
            }
            interrupt::sleep(Duration::from_millis(1))?;
        }
        let running = Arc::new(Mutex::new(Some(running)));
        stop_on_signal(running.clone()).map_err(failed)?;
        Ok(Self { socket, running })
    }
}

fn spawn_server(kind: Kind, socket: &Path, log: &Path, group: u32) -> Result<Child> {
    let Setup { programs, options, .. } = Setup::of(kind);
    let spawn = |program: &&str| {
        let output = fs::File::create(log)?;
        let mut server = Command::new(program);
        server.args(options).arg(socket).current_dir(socket.parent().unwrap_or(socket));
        server.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        server.process_group(group as i32).spawn()
    };
    let is_missing = |error: &io::Error| error.kind() == io::ErrorKind::NotFound;
    let (program, package) = (programs[0], kind.name());
    match programs.iter().map(spawn).find(|spawned| !spawned.as_ref().is_err_and(is_missing)) {
        Some(spawned) => spawned.map_err(|error| Error::local(format!("start {program}"), &error)),
        None => Err(Error::unreachable(format!(
            "the sandbox runs a real {program}, and there is none on PATH"
        ))
        .try_this(format!("install it with `apt install {program}` or `brew install {package}`"))),
    }
}

/// Cleans up before SIGTERM or SIGHUP takes effect, so that nothing is left even for a moment.
fn stop_on_signal(running: Arc<Mutex<Option<Running>>>) -> io::Result<()> {
    let mut caught = Signals::new([SIGTERM, SIGHUP])?;

    thread::Builder::new().spawn(move || {
        if let Some(signal) = caught.forever().next() {
            // The lock stays held, so the main thread cannot exit with an error of its own.
            let mut running = running.lock().unwrap_or_else(PoisonError::into_inner);
            *running = None;
            signals::terminate(signal);
        }
    })?;
    Ok(())
}

impl Drop for Process {
    fn drop(&mut self) {
        *self.running.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(server) = &mut self.server {
            let _ = server.kill().and_then(|()| server.wait());
        }
        // Waiting closes its stdin first.
        let _ = self.watchdog.wait();
    }
}
