//! Runs the user's editor on a private file, which is kept if its text could not be stored.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use tempfile::TempDir;

use crate::model::{Error, ErrorKind, Result};
use crate::render::shell;

/// What the user saved. The file is removed when this is dropped.
pub struct Edited {
    pub text: Vec<u8>,
    is_changed: bool,
    path: PathBuf,
    folder: TempDir,
}

impl Edited {
    /// Keeps the file if it has any work in it, and adds its path to the error.
    pub fn keep_after(&mut self, error: Error) -> Error {
        self.folder.disable_cleanup(self.is_changed);
        let hint = format!("your text is kept in {}", self.path.display());
        error.with_hint(self.is_changed.then_some(hint))
    }
}

/// The terminal must be in its normal mode.
pub fn edit(original: &str, file_name: &str) -> Result<Edited> {
    let editor = editor()?;
    // A folder, so that the editor's swap and backup files are private and removed too.
    let folder = tempfile::Builder::new()
        .prefix("cachectl-edit-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir()
        .map_err(|error| Error::local("create a temporary folder", &error))?;
    let path = folder.path().join(file_name);
    let failed = |error| Error::local(format_args!("use {}", path.display()), &error);
    let mut file =
        File::options().write(true).create_new(true).mode(0o600).open(&path).map_err(failed)?;
    file.write_all(original.as_bytes()).map_err(failed)?;

    let status = run(editor, &path).map_err(|error| Error::local("run the editor", &error))?;
    let mut text = fs::read(&path).map_err(failed)?;
    if !original.ends_with('\n') {
        // Most editors end the last line.
        text.pop_if(|last| *last == b'\n');
    }
    let mut edited = Edited { is_changed: text != original.as_bytes(), text, path, folder };
    if !status.success() {
        let problem = format!("the editor failed ({status}), so nothing was stored");
        return Err(edited.keep_after(Error::new(ErrorKind::Local, problem)));
    }
    Ok(edited)
}

fn editor() -> Result<OsString> {
    let named =
        ["VISUAL", "EDITOR"].into_iter().filter_map(env::var_os).find(|name| !name.is_empty());
    named.or_else(|| io::stdin().is_terminal().then(|| "vi".into())).ok_or_else(|| {
        Error::usage("there is no terminal, and neither VISUAL nor EDITOR is set")
            .try_this("--set /POINTER=JSON changes a value with no editor")
    })
}

/// The variable may hold arguments, so a shell runs it. The path is passed apart from the command.
fn run(mut editor: OsString, path: &Path) -> io::Result<ExitStatus> {
    editor.push(r#" "$1""#);
    // A script's commands and our result may be in pipes, which the editor must leave alone.
    let stdin = match io::stdin().is_terminal() {
        true => Stdio::inherit(),
        false => File::open("/dev/tty").map_or(Stdio::null(), Stdio::from),
    };
    let stdout = if io::stdout().is_terminal() { Stdio::inherit() } else { io::stderr().into() };
    let mut command = shell::command(&editor);
    shell::wait(&mut command.arg("sh").arg(path).stdin(stdin).stdout(stdout).spawn()?)
}
