//! `config diff`: the settings that differ between nodes, or between two targets.

use super::each_node::{self, Answers, WITH_REPLICAS};
use super::{Context, Job, cells};
use crate::backend::{Agreement, Client, Difference, Settings, differences};
use crate::model::{Error, Exit, Reply, Result};
use crate::render::{Report, Section};

/// Show the settings that differ between the nodes, or from those of another target
///
/// Secrets are compared but masked. The exit code is 1 if any setting differs.
#[derive(clap::Args)]
pub struct ConfigDiff {
    /// A URL or @profile, whose nodes join the comparison
    other: Option<String>,
    /// Also the settings that each node has for itself, such as its port and files
    #[arg(long)]
    all: bool,
}

impl Job for ConfigDiff {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let other = self.other.as_deref().map(context.open).transpose()?;
        let ours = context.backend.target();
        if let Some(theirs) =
            other.as_ref().map(Client::target).filter(|theirs| theirs.kind != ours.kind)
        {
            return Err(Error::usage(format!("{ours} and {theirs} have no settings in common")));
        }
        let read =
            |client: &Client| each_node::ask(client, WITH_REPLICAS, |node| node.server.settings());
        let mut servers = read(context.backend)?;
        if let Some(more) = other.as_ref().map(read).transpose()? {
            servers.value.extend(more.value);
            servers.failures.extend(more.failures);
        }
        let mut differing =
            differences(&Vec::from_iter(servers.value.iter().map(|(_, settings)| settings)));
        differing.retain(|found| self.all || found.agreement != Agreement::None);
        let answer = if differing.is_empty() { Exit::Done } else { Exit::No };
        let printed = servers.map(|servers| report(&servers, &differing)).print(context.out);
        printed.map(|exit| exit.max(answer)).or_else(|error| answer.after(Err(error)))
    }
}

/// A row for each setting and node, which fits a terminal however many nodes there are.
fn report(servers: &Answers<Settings>, differing: &[Difference]) -> Report {
    let rows = differing.iter().flat_map(|Difference { name, values, .. }| {
        servers.iter().zip(values).map(move |((node, _), value)| {
            [Reply::text(&**name), Reply::text(node.to_string()), cells::text(value.as_ref())]
        })
    });
    let report = Report::list(Section::new("settings", &["setting", "node", "value"], rows));
    match (differing, servers.len()) {
        ([], 1) => report.text("There is only one node. Name another target to compare it with."),
        ([], count) => report.text(format!("The {count} nodes have the same settings.")),
        _ => report,
    }
}
