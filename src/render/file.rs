//! An output file that is private, appears only when complete, and replaces nothing unasked.

use std::fs::{File, Permissions};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::model::{Error, Result};
use crate::syntax::escape_controls;

/// Dropped without `commit`, it leaves nothing behind.
pub struct OutputFile {
    path: PathBuf,
    replace: bool,
    destination: Destination,
}

enum Destination {
    Temporary(NamedTempFile),
    /// A device or a pipe, which can only be written to.
    Stream(File),
    Terminal(File),
}

impl OutputFile {
    pub fn create(path: &Path, replace: bool) -> Result<Self> {
        // Renaming onto a link would replace the link, and leave its file as it was.
        let resolved = path.canonicalize().ok().filter(|_| path.is_symlink());
        let path = resolved.as_deref().unwrap_or(path);
        let failed = |error| write_failed(path, &error);
        let destination = match path.metadata() {
            Ok(found) if !found.is_file() => {
                let file = File::options().write(true).open(path).map_err(failed)?;
                if file.is_terminal() {
                    Destination::Terminal(file)
                } else {
                    Destination::Stream(file)
                }
            }
            Ok(_) if !replace => return Err(exists(path)),
            _ => {
                let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
                let folder = folder.unwrap_or(Path::new("."));
                // Checked first, so that the error is about the folder and not the temporary name.
                folder.metadata().map_err(failed)?;
                let temporary = NamedTempFile::with_prefix_in(".cachectl-", folder);
                Destination::Temporary(temporary.map_err(failed)?)
            }
        };
        Ok(Self { path: path.into(), replace, destination })
    }

    /// For a file that another user's program is to read.
    pub fn readable_by_all(self) -> Result<Self> {
        if let Destination::Temporary(temporary) = &self.destination {
            let changed = temporary.as_file().set_permissions(Permissions::from_mode(0o644));
            changed.map_err(|error| write_failed(&self.path, &error))?;
        }
        Ok(self)
    }

    pub fn commit(self) -> Result<()> {
        let Destination::Temporary(temporary) = self.destination else { return Ok(()) };
        temporary.as_file().sync_data().map_err(|error| write_failed(&self.path, &error))?;
        let moved = if self.replace {
            temporary.persist(&self.path)
        } else {
            temporary.persist_noclobber(&self.path)
        };
        moved.map(drop).map_err(|failure| match failure.error.kind() {
            io::ErrorKind::AlreadyExists => exists(&self.path),
            _ => write_failed(&self.path, &failure.error),
        })
    }

    /// Writes the whole content and commits.
    pub fn save(mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes).map_err(|error| write_failed(&self.path, &error))?;
        self.commit()
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.destination {
            Destination::Temporary(temporary) => temporary.as_file().write(bytes),
            Destination::Stream(stream) => stream.write(bytes),
            Destination::Terminal(terminal) => {
                terminal.write_all(escape_controls(bytes).as_bytes()).map(|()| bytes.len())
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn exists(path: &Path) -> Error {
    Error::refused(format!("{} exists already", path.display()))
        .try_this("add --force to replace it")
}

fn write_failed(path: &Path, error: &io::Error) -> Error {
    Error::local(format_args!("write {}", path.display()), error)
}
