//! A real server with sample data, which lasts as long as the program does.

mod process;
mod setup;
mod shop;

use process::Process;
use setup::Setup;

use crate::commands::Options;
use crate::engine::Session;
use crate::model::{Kind, Result};
use crate::render::Printer;
use crate::syntax::split;
use crate::target::{Address, Flags, Origin, Servers, Target};

const SHARED_DATA: &str = include_str!("shared.txt");

pub struct Sandbox {
    kind: Kind,
    process: Process,
}

impl Sandbox {
    pub fn start(kind: Kind) -> Result<Self> {
        let sandbox = Self { kind, process: Process::start(kind)? };
        let own_data = Setup::of(kind).collections.unwrap_or_default();
        sandbox.load(SHARED_DATA.lines().chain(own_data.lines())).map(|()| sandbox)
    }

    /// For the REPL and the browser. One-shots and scripts get only the keys that the manual shows.
    pub fn add_shop(&self) -> Result<()> {
        self.load(shop::lines(&Setup::of(self.kind)).iter().map(String::as_str))
    }

    fn load<'a>(&self, lines: impl Iterator<Item = &'a str>) -> Result<()> {
        let mut session =
            Session::new(self.target(), Flags::default(), Options::default(), Printer::nowhere()?)?;
        for line in lines {
            let words = split(line.as_bytes())?;
            if !words.is_empty() {
                session.execute(Ok(words))?;
            }
        }
        Ok(())
    }

    pub fn target(&self) -> Target {
        let socket = Servers::Seed(Address::Unix(self.process.socket.clone()));
        Target { origin: Origin::Sandbox, ..Target::new(self.kind, socket) }
    }
}
