//! An output file that is private, appears only when complete, and replaces nothing unasked.

use std::fs::{File, Permissions};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use crate::model::{Error, Result};
use crate::syntax::escape_controls;

/// Dropped without `commit`, it leaves nothing behind.
pub struct OutputFile {
    path: PathBuf,
    replace: bool,
    file: File,
    /// `None` for a device or a pipe, which can only be written to.
    temporary: Option<TempPath>,
    is_terminal: bool,
}

impl OutputFile {
    pub fn create(path: &Path, replace: bool) -> Result<Self> {
        // Renaming onto a link would replace the link, and leave its file as it was.
        let resolved = path.canonicalize().ok().filter(|_| path.is_symlink());
        let path = resolved.as_deref().unwrap_or(path);
        let failed = |error| write_failed(path, &error);
        let (file, temporary) = match path.metadata() {
            Ok(found) if !found.is_file() => {
                (File::options().write(true).open(path).map_err(failed)?, None)
            }
            Ok(_) if !replace => return Err(exists(path)),
            _ => {
                let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
                let folder = folder.unwrap_or(Path::new("."));
                // Checked first, so that the error is about the folder and not the temporary name.
                folder.metadata().map_err(failed)?;
                let temporary = NamedTempFile::with_prefix_in(".cachectl-", folder);
                let (file, name) = temporary.map_err(failed)?.into_parts();
                (file, Some(name))
            }
        };
        Ok(Self { path: path.into(), replace, is_terminal: file.is_terminal(), file, temporary })
    }

    /// For a file that another user's program is to read.
    pub fn readable_by_all(self) -> Result<Self> {
        if self.temporary.is_some() {
            let changed = self.file.set_permissions(Permissions::from_mode(0o644));
            changed.map_err(|error| write_failed(&self.path, &error))?;
        }
        Ok(self)
    }

    pub fn commit(self) -> Result<()> {
        let Some(temporary) = self.temporary else { return Ok(()) };
        self.file.sync_data().map_err(|error| write_failed(&self.path, &error))?;
        let moved = if self.replace {
            temporary.persist(&self.path)
        } else {
            temporary.persist_noclobber(&self.path)
        };
        moved.map_err(|failure| match failure.error.kind() {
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
        if !self.is_terminal {
            return self.file.write(bytes);
        }
        self.file.write_all(escape_controls(bytes).as_bytes()).map(|()| bytes.len())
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
