//! A real sshd on loopback, with its own keys, and an `ssh` that knows only it.
//!
//! It logs in the user who runs the tests, so sshd must not find that account locked.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use rustix::process::{Pid, geteuid};

use crate::support::{Cachectl, Server, cachectl};

/// The destination `bastion`, and `behind`, which is the same host with `bastion` as its jump host.
pub struct Bastion {
    pub sshd: Server,
}

impl Bastion {
    pub fn start() -> Self {
        Self::start_with("")
    }

    /// With more lines for sshd's configuration.
    pub fn start_with(settings: &str) -> Self {
        if geteuid().is_root() {
            // Debian's sshd needs this folder, which its service would make.
            let _ = fs::create_dir_all("/run/sshd");
        }
        let sshd = Server::start("ssh", program("sshd").into(), |command, port, folder| {
            new_key(&folder.join("host"), "");
            new_key(&folder.join("user"), "");
            let at = folder.display();
            let config = format!(
                "{settings}\nListenAddress 127.0.0.1:{port}\nHostKey {at}/host\nPidFile none\n\
                 AuthorizedKeysFile {at}/user.pub\nStrictModes no\nLogLevel DEBUG1\n\
                 PasswordAuthentication no\nKbdInteractiveAuthentication no\n"
            );
            fs::write(folder.join("sshd_config"), config).unwrap();
            command.args(["-D", "-e", "-f"]).arg(folder.join("sshd_config"));
        });
        let bastion = Self { sshd };
        let host_key = bastion.read("host.pub");
        fs::write(bastion.sshd.path("known_hosts"), format!("* {host_key}")).unwrap();
        bastion.configure_ssh("");
        // ssh finds the user's config whatever $HOME says, so this one is given its own.
        let (folder, ssh) = (bastion.sshd.path(""), program("ssh"));
        let (folder, ssh) = (folder.display(), ssh.display());
        let script =
            format!("#!/bin/sh\necho $$ >>{folder}ids\nexec {ssh} -F {folder}config \"$@\"\n");
        for name in ["bin", "tmp"] {
            fs::create_dir(bastion.sshd.path(name)).unwrap();
        }
        fs::write(bastion.sshd.path("bin/ssh"), script).unwrap();
        fs::set_permissions(bastion.sshd.path("bin/ssh"), fs::Permissions::from_mode(0o755))
            .unwrap();
        bastion
    }

    /// Lines for ssh's configuration, which override the usual ones.
    pub fn configure_ssh(&self, settings: &str) {
        let (folder, port) = (self.sshd.path(""), self.sshd.port);
        let at = folder.display();
        let config = format!(
            "{settings}\nHost behind\nProxyJump bastion\nHost *\nHostName 127.0.0.1\nPort {port}\n\
             HostKeyAlias bastion\nIdentityFile {at}user\nIdentitiesOnly yes\nIdentityAgent none\n\
             UserKnownHostsFile {at}known_hosts\nGlobalKnownHostsFile /dev/null\n\
             StrictHostKeyChecking yes\nKexAlgorithms curve25519-sha256\n"
        );
        fs::write(self.sshd.path("config"), config).unwrap();
    }

    /// The program, with this `ssh` and with the profiles of `config.toml` in sshd's folder.
    pub fn cachectl(&self) -> Cachectl {
        let path = format!("{}:{}", self.sshd.path("bin").display(), env::var("PATH").unwrap());
        cachectl()
            .env("PATH", path)
            .env("TMPDIR", self.sshd.path("tmp"))
            .env("CACHECTL_CONFIG", self.sshd.path("config.toml"))
    }

    pub fn to(&self, url: &str) -> Cachectl {
        self.cachectl().line("--ssh bastion").arg(url)
    }

    pub fn logins(&self) -> usize {
        self.read("log").matches("Accepted publickey").count()
    }

    /// How many connections sshd was asked to make to a port of this host.
    pub fn forwards(&self, host: &str, port: u16) -> usize {
        self.read("log").matches(&format!("target {host} port {port}")).count()
    }

    /// Whether every connection that sshd has made is closed again, at both ends.
    pub fn is_idle(&self) -> bool {
        let log = self.read("log");
        log.matches("server_request_direct_tcpip").count()
            == log.matches("free: direct-tcpip").count()
    }

    /// The `ssh` processes that the program has started.
    pub fn clients(&self) -> Vec<Pid> {
        self.read("ids").lines().map(|id| Pid::from_raw(id.parse().unwrap()).unwrap()).collect()
    }

    /// The processes and temporary files that are left of this bastion's clients.
    pub fn leftovers(&self) -> Vec<String> {
        let listing = Command::new("ps").args(["-Aww", "-o", "args"]).output().unwrap().stdout;
        let marks = ["config", "tmp/"].map(|name| self.sshd.path(name).display().to_string());
        let listing = String::from_utf8_lossy(&listing);
        let processes = listing.lines().filter(|line| marks.iter().any(|mark| line.contains(mark)));
        let files = fs::read_dir(self.sshd.path("tmp")).unwrap();
        let files = files.map(|entry| entry.unwrap().path().display().to_string());
        processes.map(String::from).chain(files).collect()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.sshd.path(name)).unwrap_or_default()
    }
}

pub fn new_key(path: &Path, passphrase: &str) {
    let _ = fs::remove_file(path);
    let mut keygen = Command::new(program("ssh-keygen"));
    keygen.args(["-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f"]).arg(path);
    assert!(keygen.status().unwrap().success());
}

/// sshd only starts under its absolute path.
fn program(name: &str) -> PathBuf {
    let folders = env::var("PATH").unwrap() + ":/usr/sbin";
    let found =
        env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.exists());
    found.unwrap_or_else(|| panic!("there is no {name}; scripts/test installs it"))
}
