//! The second end of a copy or a comparison, and the prefix that it works under.

use std::path::Path;

use crate::backend::Client;
use crate::model::{Error, Result};
use crate::target::{Origin, file_named_by, is_target};
use crate::tools::Context;

/// The second server. Keys keep their names there, unless its profile has a prefix of its own.
pub fn open_other(context: &Context, name: &str) -> Result<Client> {
    let other = (context.open)(name)?;
    Ok(match other.target().origin {
        Origin::Profile { has_prefix: true, .. } => other,
        _ => other.with_prefix(&context.backend.target().prefix),
    })
}

/// The target, for keys that were exported under `prefix`. They keep their names, unless the
/// target has a prefix of its own.
pub fn target_for_archive(context: &Context, prefix: &[u8]) -> Client {
    let own = &context.backend.target().prefix;
    context.backend.with_prefix(if own.is_empty() { prefix } else { own })
}

/// A URL would otherwise be taken for a file's name, and shown with its password.
pub fn refuse_server_as_file(path: &Path) -> Result<()> {
    let word = path.as_os_str().as_encoded_bytes();
    if is_target(word) && file_named_by(word).is_none() {
        return Err(Error::usage("this needs a file, not a URL or @profile").try_this(
            "`transfer` copies to another server; write ./@name for a file of that name",
        ));
    }
    Ok(())
}
