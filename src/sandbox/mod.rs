//! A real server with sample data, which lasts as long as the program does.

mod process;

use process::Process;

use crate::commands::Options;
use crate::engine::Session;
use crate::model::{Kind, Result};
use crate::render::Printer;
use crate::syntax::split;
use crate::target::{Address, Flags, Origin, Servers, Target};

const SHARED_DATA: &str = include_str!("shared.txt");
const REDIS_DATA: &str = include_str!("redis.txt");

pub struct Sandbox {
    kind: Kind,
    process: Process,
}

impl Sandbox {
    pub fn start(kind: Kind) -> Result<Self> {
        let sandbox = Self { kind, process: Process::start(kind)? };
        let mut session = Session::new(
            sandbox.target(),
            Flags::default(),
            Options::default(),
            Printer::nowhere()?,
        )?;
        let own_data = match kind {
            Kind::Redis => REDIS_DATA,
            Kind::Memcached => "",
        };
        for line in SHARED_DATA.lines().chain(own_data.lines()) {
            let words = split(line.as_bytes())?;
            if !words.is_empty() {
                session.execute(Ok(words))?;
            }
        }
        Ok(sandbox)
    }

    pub fn target(&self) -> Target {
        let socket = Servers::Seed(Address::Unix(self.process.socket().into()));
        Target { origin: Origin::Sandbox, ..Target::new(self.kind, socket) }
    }
}
