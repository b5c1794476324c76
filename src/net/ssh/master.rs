//! One `ssh` process that has logged in, and ends however the program does.

use std::fs;
use std::hash::BuildHasher;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use foldhash::quality::FixedState;
use itertools::Itertools;

use super::control::Control;
use crate::model::{Error, Result};
use crate::net::stream::Stream;
use crate::net::{Fault, interrupt, socket};
use crate::syntax::{escape, is_unsafe};
use crate::target::{Address, SshDestination};

/// Reads the id of ssh's process until its stdin closes, which even SIGKILL of this program brings
/// about. Then it ends ssh and any jump host's or proxy's process, even if they are stopped.
const WATCHDOG: &str = r#"
end() { for child in $(pgrep -P "$1"); do end "$child"; done; kill "$1"; kill -CONT "$1"; }
id=
while read -r line; do id=$line; done
[ -z "$id" ] || end "$id"
rm -rf "$0""#;

/// These override the user's config: the login is this program's alone, it opens none of the
/// config's ports, and it notices a host that has vanished.
const OPTIONS: [&str; 4] =
    ["ControlMaster=yes", "ControlPersist=no", "ClearAllForwardings=yes", "ServerAliveInterval=15"];

const POLL_INTERVAL: Duration = Duration::from_millis(5);
/// ssh answers on its control socket without asking the host, so this is ample.
const CONTROL_TIMEOUT: Option<Duration> = Some(Duration::from_secs(5));

pub struct Master {
    /// Only this user can enter it. It holds the control socket and ssh's log.
    folder: PathBuf,
    watchdog: Child,
    ssh: Option<Child>,
}

impl Master {
    /// Waits until ssh has logged in, for as long as the user takes over its questions.
    pub fn start(destination: &SshDestination, timeout: Option<Duration>) -> Result<Self> {
        let failed = |why: String| {
            Error::unreachable(format!("cannot log in to {destination} with ssh: {why}"))
        };
        let not_run = |error: io::Error| {
            let is_missing = error.kind() == io::ErrorKind::NotFound;
            failed(format!("cannot run ssh: {error}"))
                .with_hint(is_missing.then(|| "install OpenSSH's client".into()))
        };
        let mut master = Self::prepare().map_err(|error| failed(error.to_string()))?;
        let ssh = master.command(destination, timeout).spawn().map_err(not_run)?;
        master.watch(Some(ssh.id()));
        master.ssh = Some(ssh);
        loop {
            let status = master.ssh.as_mut().and_then(|ssh| ssh.try_wait().ok()?);
            // The config may have ssh go on in the background, as another process.
            if let Ok(id) = master.process_id() {
                master.watch(Some(id));
                return Ok(master);
            }
            if let Some(status) = status {
                master.watch(None);
                let why = master.last_message().unwrap_or_else(|| format!("it ended ({status})"));
                return Err(failed(why).try_this(format!("check that `ssh {destination}` works")));
            }
            interrupt::sleep(POLL_INTERVAL)?;
        }
    }

    fn prepare() -> io::Result<Self> {
        let folder = socket::private_folder()?;
        let watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG])
            .arg(folder.path())
            .env("PATH", "/usr/bin:/bin")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { folder: folder.keep(), watchdog, ssh: None })
    }

    fn command(&self, destination: &SshDestination, timeout: Option<Duration>) -> Command {
        let mut ssh = Command::new("ssh");
        ssh.arg("-N").arg("-S").arg(self.control_socket()).arg("-E").arg(self.log_file());
        ssh.args(OPTIONS.iter().flat_map(|option| ["-o", option]));
        if let Some(timeout) = timeout {
            let seconds = timeout.as_secs_f32().ceil() as u16;
            ssh.arg("-o").arg(format!("ConnectTimeout={seconds}"));
        }
        // It keeps stderr, for a banner or a request to touch a security key.
        ssh.arg("--").arg(destination.to_string()).stdin(Stdio::null()).stdout(Stdio::null());
        // To ask questions it must stay in the terminal's foreground group, where the Ctrl-C that
        // is meant for one command would end it.
        // SAFETY: `signal` may be called between fork and exec.
        unsafe {
            ssh.pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_IGN);
                Ok(())
            });
        }
        ssh
    }

    /// Tells the watchdog which process to end.
    fn watch(&self, id: Option<u32>) {
        if let Some(mut watchdog) = self.watchdog.stdin.as_ref() {
            let line = id.map(|id| id.to_string()).unwrap_or_default() + "\n";
            let _ = watchdog.write_all(line.as_bytes());
        }
    }

    fn process_id(&self) -> Result<u32, Fault> {
        Control::open(&self.control_socket(), CONTROL_TIMEOUT)?.process_id()
    }

    pub fn is_running(&self) -> bool {
        !matches!(self.process_id(), Err(Fault::Closed | Fault::Io(_)))
    }

    pub fn connect(&self, address: &Address, timeout: Option<Duration>) -> Result<Stream, Fault> {
        let logged = self.log().len();
        let control = Control::open(&self.control_socket(), timeout);
        let connected = control.and_then(|control| match address {
            Address::Tcp { host, port } => control.forward(host, *port),
            Address::Unix(path) => {
                let hash = FixedState::default().hash_one(path);
                let local = self.folder.join(format!("{hash:x}"));
                control.forward_socket(&local, path)?;
                socket::connect(&Address::Unix(local), timeout).map(Stream::from)
            }
        });
        connected.map_err(|fault| match fault {
            // The host's reason is only in the log, with those for any other channels of that moment.
            Fault::Ssh(vague) => {
                let log = self.log();
                let lines = log.get(logged..).unwrap_or_default().lines();
                let reasons = lines.filter_map(|line| Some(line.split_once("open failed: ")?.1));
                let reasons = reasons.sorted().dedup().join(", or ");
                Fault::Ssh(if reasons.is_empty() { vague } else { reasons })
            }
            Fault::Closed | Fault::Io(_) if !self.is_running() => {
                Fault::Ssh("the ssh connection ended".into())
            }
            fault => fault,
        })
    }

    /// ssh's last log line that is not about one channel.
    pub fn last_message(&self) -> Option<String> {
        let log = self.log();
        log.lines()
            .rfind(|line| !line.is_empty() && !line.starts_with("channel "))
            .map(String::from)
    }

    fn log(&self) -> String {
        let log = fs::read(self.log_file()).unwrap_or_default();
        let lines = log.split(|byte| *byte == b'\n');
        lines.map(|line| escape(line.trim_ascii(), is_unsafe)).join("\n")
    }

    fn control_socket(&self) -> PathBuf {
        self.folder.join("control")
    }

    fn log_file(&self) -> PathBuf {
        self.folder.join("log")
    }
}

impl Drop for Master {
    fn drop(&mut self) {
        // Waiting closes its stdin first.
        let _ = self.watchdog.wait();
        if let Some(ssh) = &mut self.ssh {
            let _ = ssh.wait();
        }
    }
}
