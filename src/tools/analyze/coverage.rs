//! Which keys a report covers.

use crate::backend::{Client, Details, Scan};
use crate::model::Result;
use crate::syntax::as_argument;
use crate::tools::listing::filters::{Filters, Patterns};
use crate::tools::listing::key_scan::KeyScan;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Coverage {
    #[command(flatten)]
    pub patterns: Patterns,
    /// The keys of every database together
    #[arg(long, conflicts_with_all = ["sample", "snapshot"])]
    pub all_databases: bool,
    #[command(flatten)]
    pub filters: Filters,
}

impl Coverage {
    /// A client for each database, of which there is at least one.
    pub fn databases(&self, mut client: Client) -> Result<Vec<Client>> {
        let others = if self.all_databases { client.other_databases()? } else { Vec::new() };
        let others = Vec::from_iter(others.into_iter().map(|number| client.in_database(number)));
        Ok([client].into_iter().chain(others).collect())
    }

    pub fn query(&self, idle: bool) -> Scan {
        Scan::of(&self.patterns.glob(), Details { key_type: true, ttl: true, bytes: true, idle })
    }

    pub fn scan(&self, client: &mut Client, query: Scan) -> Result<KeyScan> {
        KeyScan::new(client, "Analyzing", query, None, &self.filters).map(KeyScan::with_copies)
    }

    /// As arguments, in one spelling.
    pub fn words(&self, prefix: &[u8]) -> String {
        let mut words =
            Vec::from_iter([self.patterns.words()].into_iter().chain(self.filters.filter.words()));
        words.extend((!prefix.is_empty()).then(|| format!("--prefix {}", as_argument(prefix))));
        words.extend(self.all_databases.then(|| "--all-databases".into()));
        words.join(" ")
    }
}
