//! Runs the user's editor on a private file, which is kept if its text could not be stored.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use super::change::Change;
use super::draft::Draft;
use crate::backend::Client;
use crate::model::{Error, ErrorKind, Result};
use crate::render::shell;

pub enum Outcome {
    /// It was stored, or there was nothing to store.
    Done(Change),
    /// The key changed meanwhile. The edited text is in this file, if it was in one.
    Conflict(Option<PathBuf>),
}

/// Lets the user edit the draft, and stores the result. The terminal must be in its normal mode.
pub fn edit_in_editor(draft: &mut Draft, client: &mut Client) -> Result<Outcome> {
    let editor = editor()?;
    // A folder, so that the editor's swap and backup files are private and removed too.
    let mut folder = tempfile::Builder::new()
        .prefix("cachectl-edit-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir()
        .map_err(|error| Error::local("create a temporary folder", &error))?;
    let path = folder.path().join(if draft.is_json() { "value.json" } else { "value.txt" });
    let failed = |error| Error::local(format_args!("use {}", path.display()), &error);
    let mut file =
        File::options().write(true).create_new(true).mode(0o600).open(&path).map_err(failed)?;
    file.write_all(draft.text().as_bytes()).map_err(failed)?;

    let status = run(editor, &path).map_err(|error| Error::local("run the editor", &error))?;
    let mut edited = fs::read(&path).map_err(failed)?;
    if !draft.text().ends_with('\n') {
        // Most editors end the last line.
        edited.pop_if(|last| *last == b'\n');
    }
    let is_changed = edited != draft.text().as_bytes();
    let mut store = || {
        if !status.success() {
            return Err(Error::new(
                ErrorKind::Local,
                format!("the editor failed ({status}), so nothing was stored"),
            ));
        }
        let change = draft.change(&edited)?;
        Ok(if draft.store(client, &change)? {
            Outcome::Done(change)
        } else {
            Outcome::Conflict(Some(path.clone()))
        })
    };
    let outcome = store();
    let is_kept = is_changed && !matches!(outcome, Ok(Outcome::Done(_)));
    folder.disable_cleanup(is_kept);
    outcome.map_err(|error| error.with_hint(is_kept.then(|| kept_in(&path))))
}

pub fn kept_in(path: &Path) -> String {
    format!("your text is kept in {}", path.display())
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
    shell::wait(
        &mut shell::command(&editor).arg("sh").arg(path).stdin(stdin).stdout(stdout).spawn()?,
    )
}
