//! Servers on free loopback ports, which end with the section that started them.

use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::Duration;

use tempfile::TempDir;

use crate::measure::Job;
use crate::port::free_port;

pub struct Server {
    pub port: u16,
    pub scheme: &'static str,
    child: Child,
    pub folder: TempDir,
}

impl Server {
    pub fn redis() -> Self {
        Self::start("redis", "redis-server --bind 127.0.0.1 --port")
    }

    pub fn valkey() -> Self {
        Self::start("redis", "valkey-server --bind 127.0.0.1 --port")
    }

    pub fn memcached() -> Self {
        Self::start("memcached", "memcached -u root -l 127.0.0.1 -U 0 -m 8192 -I 2m -p")
    }

    pub fn cluster<const N: usize>(replicas: usize) -> [Self; N] {
        let nodes = [(); N].map(|()| {
            Self::start("redis", "redis-server --bind 127.0.0.1 --cluster-enabled yes --port")
        });
        let addresses = nodes.each_ref().map(Self::address).join(" ");
        Job::new(&format!(
            "redis-cli --cluster create {addresses} --cluster-replicas {replicas} --cluster-yes"
        ))
        .output();
        while !nodes
            .iter()
            .all(|node| node.redis_cli("cluster info").output().contains("cluster_state:ok"))
        {
            sleep(Duration::from_millis(100));
        }
        nodes
    }

    fn start(scheme: &'static str, line: &str) -> Self {
        let (port, folder) = (free_port(), tempfile::tempdir().unwrap());
        let mut command = Job::new(&format!("{line} {port}")).command();
        if scheme == "redis" {
            command.args(["--save", ""]);
        }
        let mut child = command.current_dir(&folder).stdout(Stdio::null()).spawn().unwrap();
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(child.try_wait().unwrap().is_none(), "`{line}` did not start");
            sleep(Duration::from_millis(10));
        }
        Self { port, scheme, child, folder }
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn url(&self) -> String {
        format!("{}://{}", self.scheme, self.address())
    }

    pub fn cachectl(&self, line: &str) -> Job {
        Job::new(&format!("cachectl {} {line}", self.url()))
    }

    pub fn redis_cli(&self, line: &str) -> Job {
        Job::new(&format!("redis-cli -p {} {line}", self.port))
    }

    pub fn flush(&self) -> Job {
        self.cachectl("flush --yes")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
