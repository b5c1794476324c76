//! Tells a word that names a server or a file from one that names a command.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::model::{Error, Result};
use crate::syntax::{quote_if_needed, without_password};

/// A module's command has one dot too, as in `json.get`, so a name with one dot needs a known end.
const FILE_ENDINGS: [&str; 8] = ["rdb", "aof", "sock", "txt", "jsonl", "gz", "zst", "toml"];
const HOST_ENDINGS: [&str; 7] = ["com", "net", "org", "io", "local", "internal", "svc"];

/// Whether a word is a URL or a profile.
pub fn is_target(word: &[u8]) -> bool {
    word.starts_with(b"@") || memchr::memmem::find(word, b"://").is_some()
}

/// Whether a name ends in `.rdb` or `.jsonl`, with or without `.gz` or `.zst`.
pub fn has_dump_ending(name: &[u8]) -> bool {
    let name = name.to_ascii_lowercase();
    let name = name.strip_suffix(b".gz").or(name.strip_suffix(b".zst")).unwrap_or(&name);
    name.ends_with(b".rdb") || name.ends_with(b".jsonl")
}

/// The file or folder that a word names as a target: by its ending, or as `file:PATH`.
pub fn file_named_by(word: &[u8]) -> Option<PathBuf> {
    let path = match word.strip_prefix(b"file:") {
        Some(path) => path.strip_prefix(b"//").unwrap_or(path),
        None => Some(word).filter(|word| has_dump_ending(word) && !is_target(word))?,
    };
    Some(OsStr::from_bytes(path).into())
}

/// Whether a word names a server or a file.
pub fn is_any_target(word: &[u8]) -> bool {
    is_target(word) || file_named_by(word).is_some()
}

/// Sent as a command, such a word would reach a server that the user did not mean, with any
/// password in it.
pub fn refuse_as_command(word: &[u8]) -> Result<()> {
    let text = String::from_utf8_lossy(word).to_ascii_lowercase();
    // Pasted text may have a space that does not split words, so that `get user:1` is one word.
    if let Some(space) = text.chars().find(|found| found.is_whitespace() && !found.is_ascii()) {
        let code = u32::from(space);
        let why = format!("the command's name has U+{code:04X}, a typographic space, in it");
        return Err(Error::usage(why).try_this("type a plain space"));
    }
    let (what, hint) = if is_any_target(word) {
        ("a target", "give one target before the command, or use `connect TARGET` in a session")
    } else if looks_like_path(&text) {
        (
            "a path",
            "for a script use `run FILE`, for a dump or an archive `file:PATH`, and for a socket `-s PATH`",
        )
    } else if looks_like_address(&text) {
        ("an address", "write it as redis://HOST:PORT or memcached://HOST:PORT")
    } else {
        return Ok(());
    };
    let word = without_password(&quote_if_needed(word));
    Err(Error::usage(format!("`{word}` looks like {what}, and is not a command")).try_this(hint))
}

fn looks_like_path(word: &str) -> bool {
    word.starts_with(['.', '~'])
        || word.contains('/') && !word.contains(':')
        || ends_in(word, &FILE_ENDINGS)
}

fn looks_like_address(word: &str) -> bool {
    let is_numbered_host = word.contains('-') && word.ends_with(|last: char| last.is_ascii_digit());
    word == "localhost"
        || word.contains([':', '@'])
        || word.matches('.').count() > 1
        || is_numbered_host
        || ends_in(word, &HOST_ENDINGS)
}

fn ends_in(word: &str, endings: &[&str]) -> bool {
    word.rsplit_once('.').is_some_and(|(_, ending)| endings.contains(&ending))
}
