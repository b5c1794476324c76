//! `clients`: the connections of all nodes.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::time::Duration;

use super::cells::{self, count, seconds, size};
use super::each_node::{self, Answers, WITH_REPLICAS};
use super::listing::filters::glob;
use super::{Context, Job};
use crate::backend::{ClientInfo, ClientState};
use crate::model::{Column, Exit, Layout, Priority, Reply, Result};
use crate::render::{Report, Section};
use crate::syntax::{parse_duration, parse_size};
use crate::target::Address;

/// List the connections of all nodes, or add them up by name, host, user or command
///
/// memcached tells only each connection's address and idle time.
#[derive(clap::Args)]
pub struct Clients {
    /// The largest first
    #[arg(long, value_name = "FIELD", default_value = "memory")]
    sort: Order,
    /// One row for each value of this field
    #[arg(long, value_name = "FIELD")]
    by: Option<Field>,
    /// Only clients whose name matches this glob
    #[arg(long, value_name = "PATTERN")]
    name: Option<OsString>,
    /// Only clients whose address matches this glob
    #[arg(long, value_name = "PATTERN")]
    address: Option<OsString>,
    /// Only clients logged in as a user that matches this glob
    #[arg(long, value_name = "PATTERN")]
    login: Option<OsString>,
    /// Only clients whose last command matches this glob
    #[arg(long, value_name = "PATTERN")]
    command: Option<OsString>,
    /// Only clients in this state
    #[arg(long, value_name = "STATE")]
    state: Option<ClientState>,
    /// Only clients that have been idle at least this long
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    idle: Option<Duration>,
    /// Only clients that take at least this much memory
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    min_memory: Option<u64>,
    /// Only the first N rows
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Order {
    Memory,
    Idle,
    Age,
}

#[derive(Clone, Copy, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase", const_into_str)]
enum Field {
    Name,
    Host,
    User,
    Command,
}

impl Field {
    fn of(self, client: &ClientInfo) -> Option<&str> {
        match self {
            Self::Name => client.name.as_deref(),
            Self::Host => Some(client.host()),
            Self::User => client.user.as_deref(),
            Self::Command => client.command.as_deref(),
        }
    }
}

impl Job for Clients {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let lists = each_node::ask(context.backend, WITH_REPLICAS, |node| node.server.clients())?;
        lists.map(|lists| self.report(&lists)).print(context.out)
    }
}

impl Clients {
    fn report(&self, lists: &Answers<Vec<ClientInfo>>) -> Report {
        let is_wanted = self.filter();
        let all =
            lists.iter().flat_map(|(node, list)| list.iter().map(move |client| (node, client)));
        let wanted = all.filter(|(_, client)| is_wanted(client));
        let section = match self.by {
            None => self.each(wanted.collect(), lists.len() > 1),
            Some(field) => self.grouped(wanted.map(|(_, client)| client), field),
        };
        let is_empty = section.table.cells.is_empty();
        let report = Report::list(section);
        if is_empty { report.text("No client matches.") } else { report }
    }

    fn filter(&self) -> impl Fn(&ClientInfo) -> bool {
        let patterns = [&self.name, &self.address, &self.login, &self.command];
        let globs = patterns.map(|pattern| pattern.is_some().then(|| glob(pattern.clone())));
        move |client| {
            let ClientInfo { name, address, user, command, .. } = client;
            let texts = [name.as_ref(), Some(address), user.as_ref(), command.as_ref()];
            let mut given =
                globs.iter().zip(texts).filter_map(|(glob, text)| Some((glob.as_ref()?, text)));
            given.all(|(glob, text)| text.is_some_and(|text| glob.matches(text.as_bytes())))
                && self.state.is_none_or(|state| state == client.state)
                && client.idle >= self.idle
                && client.memory >= self.min_memory
        }
    }

    fn rank(&self, client: &ClientInfo) -> Reverse<Option<u64>> {
        Reverse(match self.sort {
            Order::Memory => client.memory,
            Order::Idle => client.idle.map(|idle| idle.as_secs()),
            Order::Age => client.age.map(|age| age.as_secs()),
        })
    }

    fn each(&self, mut clients: Vec<(&Address, &ClientInfo)>, has_several_nodes: bool) -> Section {
        clients.sort_by_key(|(_, client)| self.rank(client));
        clients.truncate(self.limit.unwrap_or(usize::MAX));
        let rows = clients.into_iter().map(|(node, client)| {
            [
                Reply::text(&*client.address),
                cells::text(client.name.as_ref()),
                client.memory.map_or(Reply::Nil, size),
                cells::text(client.command.as_ref()),
                client.idle.map_or(Reply::Nil, seconds),
                client.age.map_or(Reply::Nil, seconds),
                Reply::text(node.to_string()),
                Reply::unsigned(client.id),
                Reply::text(client.state.into_str()),
                cells::text(client.user.as_ref()),
                client.output_buffer.map_or(Reply::Nil, size),
            ]
        });
        let age = if matches!(self.sort, Order::Age) { Priority::High } else { Priority::Low };
        let columns = [
            Column::new("address"),
            Column::new("name"),
            Column::new("memory_bytes").titled("memory"),
            Column::new("command"),
            Column::new("idle_seconds").titled("idle"),
            Column::new("age_seconds").titled("age").with_priority(age),
            Column::new("node").only_in(if has_several_nodes { Layout::ALL } else { Layout::DATA }),
            Column::new("id"),
            Column::new("state").with_priority(Priority::Low),
            Column::new("user").with_priority(Priority::Low),
            Column::new("output_buffer_bytes").titled("output").with_priority(Priority::Low),
        ];
        Section::new("clients", &columns, rows).hiding_empty_columns()
    }

    fn grouped<'a>(&self, clients: impl Iterator<Item = &'a ClientInfo>, field: Field) -> Section {
        let mut groups = BTreeMap::<_, (u64, ClientInfo)>::new();
        for client in clients {
            let (connections, total) = groups.entry(field.of(client)).or_default();
            *connections += 1;
            total.memory =
                client.memory.map(|memory| memory.saturating_add(total.memory.unwrap_or(0)));
            (total.idle, total.age) = (total.idle.max(client.idle), total.age.max(client.age));
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|(_, (connections, total))| (self.rank(total), Reverse(*connections)));
        groups.truncate(self.limit.unwrap_or(usize::MAX));
        let rows = groups.into_iter().map(|(value, (connections, total))| {
            [
                cells::text(value),
                count(connections),
                total.memory.map_or(Reply::Nil, size),
                total.idle.map_or(Reply::Nil, seconds),
                total.age.map_or(Reply::Nil, seconds),
            ]
        });
        let columns = [
            Column::new(field.into_str()),
            Column::new("connections"),
            Column::new("memory_bytes").titled("memory"),
            Column::new("idle_seconds").titled("longest idle"),
            Column::new("age_seconds").titled("oldest"),
        ];
        Section::new("clients", &columns, rows).hiding_empty_columns()
    }
}
