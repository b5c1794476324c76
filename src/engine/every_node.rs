//! `--node all`: sends one call to every primary and replica, and labels the answers.

use super::batch::Batch;
use super::call::Call;
use super::remote::Remote;

use super::single;
use crate::backend::{guard, on_each};
use crate::commands::Destruction;
use crate::model::{Column, Effect, Error, Exit, Layout, Priority, Reply, Result, Table};
use crate::net::interrupt;
use crate::render::{Report, Section, message};
use crate::target::Address;
use crate::tools::each_node::data_nodes;

pub fn run(mut whole: Batch, call: &Call) -> Result<Exit> {
    let saves = call.options.as_ref().is_some_and(|options| options.out.is_some());
    if saves || !matches!(call.request.effect(), Effect::Read | Effect::Write) {
        let what = if saves { "--out".into() } else { format!("`{}`", call.command.name) };
        return Err(Error::usage(format!(
            "{what} needs one connection, so it cannot go with --node all"
        )));
    }
    guard::admit(whole.client().target(), &call.request)?;
    // The harm of a lower memory limit depends on the node. Nothing is sent until all have passed.
    let differs_by_node = matches!(call.destruction(), Some(Destruction::MemoryLimit(_)));
    if !differs_by_node {
        single::check(&mut whole, call)?;
    }
    let nodes = data_nodes(whole.client())?;
    let mut remotes: Vec<_> =
        nodes.iter().map(|node| Remote::open(whole.client().target().at(node.clone()))).collect();
    for remote in remotes.iter_mut().filter(|_| differs_by_node) {
        single::check(&mut Batch::new(remote, whole.out, whole.settings, whole.source), call)?;
    }
    let request = &call.request;
    let results = on_each(remotes.iter_mut().map(|remote| &mut remote.client), |client| {
        client.call((**request).clone())
    });
    interrupt::check()?;

    let (mut answers, mut failures) = (Vec::new(), Vec::new());
    for (node, result) in nodes.into_iter().zip(results) {
        match result {
            Ok(reply) => answers.push((node, reply)),
            Err(error) => failures.push(error.reworded(|why| format!("{node}: {why}"))),
        }
    }
    let is_no = answers.iter().all(|(_, reply)| call.command.answer.is_no(reply));
    for (_, reply) in answers.iter_mut().filter(|_| !call.is_raw) {
        *reply = (call.command.shape)(std::mem::take(reply), request);
    }
    whole.set_style(call.options.as_deref());
    let printed = whole.out.report(report(&answers));
    failures.iter().for_each(|error| message::error(error, whole.source.line));
    let answer = if is_no { Exit::No } else { Exit::Done };
    failures.iter().map(Error::exit).max().unwrap_or(answer).after(printed)
}

/// A document has one row for each node. Elsewhere, tables are merged into one.
fn report(answers: &[(Address, Reply)]) -> Report {
    let label = |node: &Address| Reply::text(node.to_string());
    let rows = answers.iter().map(|(node, reply)| [label(node), reply.clone()]);
    let each = Section::new("nodes", &["node", "reply"], rows);
    let filled =
        answers.iter().filter(|(_, reply)| reply.items().is_none_or(|items| !items.is_empty()));
    let tables: Option<Vec<(_, &Table)>> = filled
        .map(|(node, reply)| match reply {
            Reply::Map(table) | Reply::Rows(table) => Some((node, &**table)),
            _ => None,
        })
        .collect();
    match tables.as_deref() {
        Some(tables @ [(_, first), ..])
            if tables.iter().all(|(_, table)| table.columns == first.columns) =>
        {
            let columns =
                [&[Column::new("node").with_priority(Priority::High)], &first.columns[..]].concat();
            let rows = tables
                .iter()
                .flat_map(|(node, table)| table.rows().map(|row| [&[label(node)], row].concat()));
            let merged = Section::new("nodes", &columns, rows);
            Report::list(each)
                .only_in(&[Layout::Document])
                .section(merged)
                .only_in(&[Layout::Page, Layout::Flat])
        }
        _ => Report::list(each),
    }
}
