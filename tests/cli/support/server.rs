//! A real server on a free loopback port, which ends with its test.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::{Cachectl, Outcome, PATIENCE, cachectl, free_port, wait_until};

pub struct Server {
    pub port: u16,
    scheme: &'static str,
    command: Command,
    child: Child,
    folder: TempDir,
}

/// The Redis under test: `CACHECTL_TEST_REDIS`, or the one on PATH.
pub fn redis_program() -> OsString {
    env::var_os("CACHECTL_TEST_REDIS").unwrap_or("redis-server".into())
}

/// One server of each kind.
pub fn both() -> [Server; 2] {
    [Server::redis(), Server::memcached()]
}

impl Server {
    pub fn redis() -> Self {
        Self::redis_with(&[])
    }

    pub fn redis_with(options: &[&str]) -> Self {
        Self::start("redis", redis_program(), |command, port, _| {
            command
                .args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""])
                .args(options.iter().map(|option| option.replace("{port}", &port.to_string())));
        })
    }

    pub fn memcached() -> Self {
        Self::memcached_with(&[])
    }

    pub fn memcached_with(options: &[&str]) -> Self {
        Self::start("memcached", "memcached".into(), |command, port, _| {
            command
                .args(["-u", "root", "-l", "127.0.0.1", "-p", &port.to_string(), "-U", "0"])
                .args(options);
        })
    }

    /// Starts any program that `configure` makes listen on the port, in a folder of its own.
    pub fn start(
        scheme: &'static str,
        program: OsString,
        configure: impl FnOnce(&mut Command, u16, &Path),
    ) -> Self {
        let (port, folder) = (free_port(), tempfile::tempdir().unwrap());
        let log = fs::File::create(folder.path().join("log")).unwrap();
        let mut command = Command::new(&program);
        command
            .current_dir(folder.path())
            .stdin(Stdio::null())
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        configure(&mut command, port, folder.path());
        let child = command.spawn().unwrap_or_else(|error| {
            panic!("cannot start {}: {error}; scripts/test installs it", program.display())
        });
        let mut server = Self { port, scheme, command, child, folder };
        server.wait_until_listening();
        server
    }

    fn wait_until_listening(&mut self) {
        wait_until("the server listens", || {
            let log = || fs::read_to_string(self.folder.path().join("log")).unwrap();
            assert!(self.child.try_wait().unwrap().is_none(), "the server ended: {}", log());
            TcpStream::connect(("127.0.0.1", self.port)).is_ok()
        });
    }

    pub fn is_redis(&self) -> bool {
        self.scheme.starts_with("redis")
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn url(&self) -> String {
        format!("{}://{}", self.scheme, self.address())
    }

    /// A path for a test's own file, removed with the server.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The program, aimed at this server and run in its folder.
    pub fn cachectl(&self) -> Cachectl {
        cachectl().in_folder(self.folder.path()).arg(self.url())
    }

    /// Runs one command, split into arguments as a script's line would be.
    pub fn run(&self, line: &str) -> Outcome {
        self.cachectl().line(line).run()
    }

    pub fn script(&self, text: impl Into<Vec<u8>>) -> Outcome {
        self.cachectl().stdin(text).run()
    }

    /// Sends bytes with no help from the program, and returns all that comes back.
    pub fn raw(&self, request: impl AsRef<[u8]>) -> String {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let (mut writer, request) =
            (stream.try_clone().unwrap(), [request.as_ref(), b"quit\r\n"].concat());
        let mut reply = Vec::new();
        std::thread::scope(|scope| {
            scope.spawn(move || writer.write_all(&request));
            stream.read_to_end(&mut reply).unwrap();
        });
        let _ = stream.shutdown(Shutdown::Both);
        let reply = String::from_utf8_lossy(&reply);
        reply.strip_suffix(if self.is_redis() { "+OK\r\n" } else { "" }).unwrap_or(&reply).into()
    }

    /// Whether this Redis is new enough to have a command.
    pub fn has_command(&self, name: &str) -> bool {
        self.raw(format!("command info {name}\r\n")).contains(name)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// Comes back empty, on the same port.
    pub fn restart(&mut self) {
        self.kill();
        self.child = self.command.spawn().unwrap();
        self.wait_until_listening();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
