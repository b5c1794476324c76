//! `locate`: where a key is among the nodes.

use std::ffi::OsString;

use super::{Context, Job};
use crate::backend::{Client, Member, Role, on_each};
use crate::model::{Exit, Reply, Request, Result};
use crate::render::message;
use crate::target::{Address, Servers};

/// Say which node a key belongs on, and which nodes have it
///
/// The exit code is 1 if no node has it. Where several have, it says whether their copies differ.
#[derive(clap::Args)]
pub struct Locate {
    /// The key, which need not exist
    key: OsString,
}

impl Job for Locate {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let key = self.key.into_encoded_bytes();
        let members = context.backend.members()?;
        let home = context.backend.home_of(&key)?;
        let target = context.backend.target();
        // One node by itself does not say where a key belongs.
        let home = home.filter(|_| !matches!(target.servers, Servers::Node(_)));
        let is_cluster = members.iter().any(Member::has_slots);
        let primaries: Vec<_> =
            members.into_iter().filter(|member| member.role == Role::Primary).collect();
        let found = context.backend.find_copies(&key, &primaries);
        let holders = primaries.iter().zip(&found).filter(|(_, found)| **found == Ok(true));
        let holders: Vec<_> = holders.map(|(primary, _)| &primary.address).collect();
        let name = |address: &Address| Reply::text(address.to_string());
        let mut fields = vec![("key", Reply::text(&*key))];
        if let Some(slot) = context.backend.slot_of(&key).filter(|_| is_cluster) {
            fields.push(("slot", Reply::Int(slot.into())));
        }
        fields.push(("belongs_on", home.as_ref().map_or(Reply::Nil, name)));
        fields.push(("found_on", Reply::List(holders.iter().copied().map(name).collect())));
        if holders.len() > 1 && matches!(target.servers, Servers::Pool { .. }) {
            let differ = copies_differ(context.backend, &holders, &key)?;
            fields.push(("copies", Reply::text(if differ { "differ" } else { "same" })));
        }
        let answer = if holders.is_empty() { Exit::No } else { Exit::Done };
        context.out.print(Reply::record(fields))?;
        let printed = context.out.flush();
        let failures =
            found.into_iter().filter_map(Result::err).inspect(|error| message::error(error, None));
        let exit = failures.map(|error| error.exit()).fold(answer, Exit::max);
        exit.after(printed)
    }
}

fn copies_differ(client: &Client, holders: &[&Address], key: &[u8]) -> Result<bool> {
    let copies = on_each(holders.iter().map(|holder| client.on_node(holder)), |mut node| {
        let found = node.call(Request::Peek { key: key.into(), with_value: true })?;
        Ok(if let Reply::Item(item) = found { Some(item.value) } else { None })
    });
    let copies = copies.into_iter().collect::<Result<Vec<_>>>()?;
    Ok(copies.iter().any(|copy| *copy != copies[0]))
}
