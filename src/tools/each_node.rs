//! Asks every node at once, and keeps what the working ones answer.

use crate::backend::{Client, DataNode, Role, on_each};
use crate::model::{Error, Exit, Result};
use crate::net::interrupt;
use crate::render::{Printer, Report, message};
use crate::target::Address;

/// A result, and the errors of the nodes that it leaves out.
pub struct Partial<T> {
    pub value: T,
    pub failures: Vec<Error>,
}

impl<T> Partial<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Partial<U> {
        Partial { value: convert(self.value), failures: self.failures }
    }

    /// Prints the failures after the result.
    pub fn print_with(
        self,
        out: &mut Printer,
        print: impl FnOnce(&mut Printer, T) -> Result<()>,
    ) -> Result<Exit> {
        let printed = print(out, self.value).and_then(|()| out.flush());
        self.failures.iter().for_each(|error| message::error(error, None));
        let exit = if self.failures.is_empty() { Exit::Done } else { Exit::Incomplete };
        exit.after(printed)
    }
}

impl Partial<Report> {
    pub fn print(self, out: &mut Printer) -> Result<Exit> {
        self.print_with(out, Printer::report)
    }
}

pub type Answers<T> = Vec<(Address, T)>;

pub const PRIMARIES: &[Role] = &[Role::Primary];
pub const WITH_REPLICAS: &[Role] = &[Role::Primary, Role::Replica];

/// The primaries and the replicas.
pub fn data_nodes(client: &Client) -> Result<Vec<Address>> {
    Ok(client.data_nodes(WITH_REPLICAS)?.into_iter().map(|node| node.member.address).collect())
}

/// It fails if no node answers.
pub fn ask<T: Send>(
    client: &Client,
    roles: &[Role],
    question: impl Fn(&mut DataNode) -> Result<T> + Sync,
) -> Result<Partial<Answers<T>>> {
    let mut nodes = client.data_nodes(roles)?;
    let results = on_each(&mut nodes, question);
    interrupt::check()?;
    gather(nodes.into_iter().map(|node| node.member.address).zip(results))
}

/// It fails if no node has answered.
pub fn gather<T>(
    results: impl IntoIterator<Item = (Address, Result<T>)>,
) -> Result<Partial<Answers<T>>> {
    let (mut answers, mut failures) = (Vec::new(), Vec::new());
    for (node, result) in results {
        match result {
            Ok(answer) => answers.push((node, answer)),
            Err(error) => failures.push((node, error)),
        }
    }
    if answers.is_empty() && !failures.is_empty() {
        return Err(failures.swap_remove(0).1);
    }
    let left_out =
        |(node, error): (_, Error)| error.reworded(|why| format!("this leaves out {node}: {why}"));
    Ok(Partial { value: answers, failures: failures.into_iter().map(left_out).collect() })
}
