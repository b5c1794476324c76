//! `profiles`: the named targets of the config file.

use super::{Context, Job};
use crate::model::{Exit, Reply, Result};
use crate::render::message;
use crate::target;

/// List the profiles in the config file
#[derive(clap::Args)]
pub struct Profiles {
    /// Only their names, one per line
    #[arg(long)]
    names: bool,
}

impl Job for Profiles {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let (path, profiles) = target::profiles()?;
        if self.names {
            let names = profiles.into_keys().map(Reply::text).collect();
            return context.out.print(Reply::List(names)).map(|()| Exit::Done);
        }
        if profiles.is_empty() {
            message::note(&format!(
                "There are no profiles yet. Add a [profiles.NAME] table with a `url` to {}.",
                path.display()
            ));
        }
        let rows = profiles.into_iter().flat_map(|(name, profile)| {
            [
                Reply::text(name),
                Reply::text(profile.shown_url()),
                profile.prefix.map_or(Reply::Nil, Reply::text),
                Reply::Bool(profile.read_only),
            ]
        });
        context.out.print(Reply::rows(&["name", "url", "prefix", "read_only"], rows.collect()))?;
        Ok(Exit::Done)
    }
}
