//! Runs a call or a tool, on the session's connection or on one that the line's options ask for.

use super::batch::Batch;
use super::call::Call;
use super::remote::Remote;
use super::settings::{Settings, Source, with_options};
use super::{every_node, single};
use crate::backend::Client;
use crate::commands::Options;
use crate::model::{Exit, Result};
use crate::render::Printer;
use crate::target::Target;
use crate::tools::{Context, Tool};

pub struct Runner<'a> {
    pub remote: &'a mut Remote,
    pub out: &'a mut Printer,
    pub settings: &'a Settings,
    pub source: Source,
}

impl Runner<'_> {
    pub fn call(&mut self, call: &Call) -> Result<Exit> {
        self.remote.state.ensure_open()?;
        let mut own = None;
        if let Some(options) = call.options.as_ref().filter(|options| options.change_connection()) {
            self.remote.state.transaction.exclude("an option that needs another connection")?;
            own = Some(Remote::open(with_options(self.remote.client.target().clone(), options)?));
        }
        let remote = own.as_mut().unwrap_or(self.remote);
        let batch = Batch::new(remote, self.out, self.settings, self.source);
        match call.options.as_ref().is_some_and(|options| options.names_every_node()) {
            true => every_node::run(batch, call),
            false => single::run(batch, call),
        }
    }

    pub fn tool(
        &mut self,
        tool: &Tool,
        matches: &clap::ArgMatches,
        options: &Options,
    ) -> Result<Exit> {
        self.remote.state.transaction.exclude(&format!("`{}`", tool.name))?;
        if tool.needs_server {
            self.remote.state.ensure_open()?;
        }
        let usual = tool.timeout.filter(|_| self.settings.defaults.timeout.is_none());
        let options = &Options { timeout: options.timeout.or(usual), ..options.clone() };
        let (target, mut own) = (self.remote.client.target(), None);
        // Tools read their replies as RESP2 has them.
        if options.change_connection() || target.resp3 {
            let target = Target { resp3: false, ..target.clone() };
            own = Some(Remote::open(with_options(target, options)?));
        }
        let remote = own.as_mut().unwrap_or(self.remote);
        self.settings.set_style_for(self.out, Some(options), self.source, tool.prints_value);
        let mut context = Context {
            backend: &mut remote.client,
            out: self.out,
            open: &|name| self.settings.other_target(name, Some(options)).map(Client::open),
            stdin: self.source.stdin,
            yes: self.settings.defaults.yes || options.yes,
        };
        let result = tool.run(matches, &mut context);
        let has_failed = !matches!(result, Ok(Exit::Done | Exit::No));
        if has_failed && !remote.state.transaction.is_open_or_watching() {
            // A connection that has failed stays failed until it is dropped.
            remote.disconnect();
        }
        result
    }
}
