//! The files behind one target, and what has been learned of them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::dump_file::{DumpFile, read_failed};
use super::pass::{FileReaders, each_key};
use super::reader::Header;
use crate::archive;
use crate::model::record::Timestamp;
use crate::model::{Bytes, Error, Result};
use crate::rdb::Software;
use crate::target::has_dump_ending;

pub struct Dataset {
    pub files: Arc<[DumpFile]>,
    /// For each database that has keys, how many.
    counts: OnceLock<BTreeMap<u32, u64>>,
}

/// What a file, or a folder of them, says about itself.
pub struct FileInfo {
    /// Of the latest file, if it says. It is never in the future.
    pub written_at: Option<Timestamp>,
    /// The databases with keys, or `None` for an archive that does not number its database.
    pub databases: Option<Vec<u32>>,
    pub format: FileFormat,
}

pub enum FileFormat {
    /// What is not known of all files is `None`.
    Dump { software: Option<Software>, used_memory: Option<u64> },
    /// Its keys all start with `prefix`, and it leaves out the keys of `other_databases`.
    Archive { prefix: Bytes, other_databases: Vec<u32> },
}

impl Dataset {
    /// A folder stands for the dumps and archives directly in it.
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |path: &Path, error| read_failed(&path.to_string_lossy(), &error);
        let mut paths = vec![path.to_owned()];
        if path.is_dir() {
            let entries = fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
            paths =
                entries.map_err(|error| failed(path, error))?.iter().map(|e| e.path()).collect();
            paths.retain(|path| has_dump_ending(path.as_os_str().as_encoded_bytes()));
            paths.sort();
        }
        if paths.is_empty() {
            return Err(Error::usage(format!("{} has no .rdb or .jsonl file", path.display())));
        }
        let open = |path: &Path| {
            let file = File::open(path).map_err(|error| failed(path, error))?;
            DumpFile::open(file, &path.to_string_lossy())
        };
        Ok(Self::of(paths.iter().map(|path| open(path)).collect::<Result<_>>()?))
    }

    pub fn of(files: Vec<DumpFile>) -> Self {
        Self { files: files.into(), counts: OnceLock::new() }
    }

    pub fn readers(&self) -> FileReaders {
        let files = self.files.clone();
        let open = move |at: usize| Ok((files[at].name.clone(), files[at].reader()?));
        Box::new((0..self.files.len()).map(open))
    }

    /// The first call reads every file to its end, and so finds any damage.
    pub fn counts(&self) -> Result<&BTreeMap<u32, u64>> {
        if let Some(counts) = self.counts.get() {
            return Ok(counts);
        }
        let mut counts = BTreeMap::new();
        each_key(self.readers(), |_, key| {
            let database = key.metadata.database;
            if key.skip()? {
                *counts.entry(database).or_default() += 1;
            }
            Ok(())
        })?;
        Ok(self.counts.get_or_init(|| counts))
    }

    /// As `counts`, unless it is one archive, whose header has all of this.
    pub fn info(&self) -> Result<FileInfo> {
        let headers = || self.files.iter().map(|file| &file.header);
        let written_at = headers().filter_map(Header::written_at).max();
        let written_at = written_at.map(|then| then.min(Timestamp::now()));
        if let [DumpFile { header: Header::Archive(header), .. }] = &*self.files {
            let (databases, other_databases) = match header.databases.clone() {
                archive::Databases::One { others } => (None, others),
                archive::Databases::All(all) => (Some(all), Vec::new()),
            };
            let format = FileFormat::Archive { prefix: header.prefix.clone(), other_databases };
            return Ok(FileInfo { written_at, databases, format });
        }
        let dumps = || {
            headers()
                .map(|header| if let Header::Rdb(header) = header { Some(header) } else { None })
        };
        let software = dumps().map(|header| header?.software);
        let format = FileFormat::Dump {
            software: software.reduce(|one, other| one.filter(|_| one == other)).flatten(),
            used_memory: dumps().try_fold(0, |sum: u64, dump| sum.checked_add(dump?.used_memory?)),
        };
        let databases = Some(self.counts()?.keys().copied().collect());
        Ok(FileInfo { written_at, databases, format })
    }
}
