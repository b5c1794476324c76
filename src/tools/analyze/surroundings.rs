//! What the servers hold besides the keys of the report.

use super::coverage::Coverage;
use crate::backend::{Client, FileFormat};
use crate::model::{Layout, Reply, Result};
use crate::render::report::{Report, Section};
use crate::syntax::{Glob, format_size};
use crate::tools::cells::{count, size};
use crate::tools::listing::filters::Filters;
use crate::tools::listing::key_scan::count_keys;
use crate::tools::records::databases;

/// What is denied, or lies outside the prefix, is `None`.
#[derive(Default)]
pub struct Surroundings {
    /// Each with its number of keys, which an archive does not record.
    other_databases: Option<Vec<(u32, Option<u64>)>>,
    used_memory: Option<u64>,
}

impl Surroundings {
    pub fn of(client: &mut Client, used_memory: Option<u64>, coverage: &Coverage) -> Result<Self> {
        if !client.target().prefix.is_empty() {
            return Ok(Self::default());
        }
        let left_out = match client.file_info()?.map(|file| file.format) {
            Some(FileFormat::Archive { other_databases, .. }) => other_databases,
            _ => Vec::new(),
        };
        let other_databases = client.other_databases().ok().map(|numbers| {
            let counted = numbers.into_iter().filter(|_| !coverage.all_databases).map(|number| {
                let mut other = client.in_database(number);
                (number, count_keys(&mut other, &Glob::default(), &Filters::default()).ok())
            });
            counted.chain(left_out.into_iter().map(|number| (number, None))).collect()
        });
        Ok(Self { other_databases, used_memory })
    }

    /// For a comparison, since what grew may be in another database.
    pub fn left_out(&self) -> Option<String> {
        let numbers: Vec<_> = self.other_databases.iter().flatten().map(|other| other.0).collect();
        let names = (!numbers.is_empty()).then(|| databases::name(&numbers))?;
        Some(format!("This leaves out {names}; --all-databases compares every key."))
    }

    /// `all_keys` is the memory of the database's keys, if the report has them all.
    pub fn add_to(&self, mut report: Report, all_keys: Option<u64>) -> Report {
        // Estimates can add up to more than the server had.
        let rest = self.used_memory.zip(all_keys).and_then(|(used, keys)| used.checked_sub(keys));
        let is_only_database = self.other_databases.as_ref().is_some_and(Vec::is_empty);
        let bytes = |amount: Option<u64>| amount.map_or(Reply::Nil, size);
        let figures = [
            ("used_memory", bytes(self.used_memory)),
            ("bytes_elsewhere", bytes(rest)),
            ("bytes_outside_keys", bytes(rest.filter(|_| is_only_database))),
        ];
        let rows = figures.clone().map(|(name, bytes)| [Reply::text(name), bytes]);
        let known = rows.into_iter().filter(|row| row[1] != Reply::Nil);
        report = report.figures(figures).only_in(&[Layout::Document]);
        report = report
            .section(Section::new("memory", &["name", "bytes"], known))
            .only_in(&[Layout::Flat]);
        if let Some(used) = self.used_memory {
            let others = if is_only_database { "" } else { "in other databases or " };
            let rest = rest
                .map(|rest| format!(", of which {} is {others}outside keys", format_size(rest)));
            let (used, rest) = (format_size(used), rest.unwrap_or_default());
            report = report.headline(format!("Used memory: {used}{rest}"));
        }
        let Some(databases) = &self.other_databases else {
            return report.figures([("other_databases", Reply::Nil)]).only_in(&[Layout::Document]);
        };
        let rows = databases
            .iter()
            .map(|(number, keys)| [Reply::Int((*number).into()), keys.map_or(Reply::Nil, count)]);
        let section = Section::new("other_databases", &["database", "keys"], rows);
        report.section(section.each_called("database").titled("Other databases"))
    }
}
