//! Tells a command's data from its options.

use std::path::Path;
use std::vec::IntoIter;

use super::grammar::{self, Parses};
use super::{Command, Opt, Options};
use crate::model::{Bytes, Effect, Error, Result};
use crate::syntax::{Word, did_you_mean, holds_secret, option_name, quote_if_needed};

/// The placeholders for which Redis takes no word that is one of our options.
const NEVER_OPTIONS: [&str; 3] = ["parameter", "score", "longitude"];

/// Splits the words after a command's name into data and options. A value from `--file` is
/// fetched by `read_file` and stands among the data.
pub fn bind(
    command: &Command,
    mut words: IntoIter<Word>,
    read_file: impl FnOnce(&Path) -> Result<Bytes>,
) -> Result<(Vec<Bytes>, Option<Box<Options>>)> {
    let mut data = Vec::with_capacity(words.len() + 2);
    let mut options: Option<Box<Options>> = None;
    let (mut options_ended, mut may_be_value) = (false, command.takes_many_values);
    let value_at = command.value_at;
    while let Some(word) = words.next() {
        if !options_ended && words.len() > 0 && starts_comment(command, &word, &data) {
            return Err(Error::usage("`#` could start a comment or be one of the arguments")
                .try_this("put a comment on a line of its own, or write \"#\" in quotes"));
        }
        if options_ended || !word.is_long_option() {
            data.push(word.bytes);
            continue;
        }
        let name = option_name(&word.bytes);
        let filled =
            data.len() + usize::from(file(&options).is_some() && Some(data.len()) >= value_at);
        if name == b"--file" && value_at.is_some_and(|at| data.is_empty() || filled == at) {
            // Otherwise an untrusted value such as `--file=/etc/passwd` could read any file.
            if !data.is_empty() && word.bytes != name {
                return Err(Error::usage("`--file=...` could name a file or be the value").try_this(
                    "for a file, write `--file FILE` as two words; for a value, put `--` before the key",
                ));
            }
            take_option(&Opt::FILE, &word, &mut words, options.get_or_insert_default())?;
        } else if !data.is_empty() && filled < command.required {
            data.push(word.bytes);
        } else if word.bytes == b"--" {
            options_ended = true;
        } else if !data.is_empty() && may_be_value && Opt::named(name).is_none() {
            data.push(word.bytes);
        } else {
            if !data.is_empty() && may_be_value {
                if !ends_values(command, &data, filled, words.as_slice()) {
                    return Err(ambiguous(name));
                }
                may_be_value = false;
            }
            if name == b"--file" && value_at.is_some() {
                return Err(Error::usage("there is both a value and --file")
                    .try_this("put `--file FILE` in the value's place"));
            }
            match command.all_options().find(|opt| opt.name.as_bytes() == name) {
                Some(opt) => take_option(opt, &word, &mut words, options.get_or_insert_default())?,
                // A password may start with dashes, and must not be repeated in an error.
                None if holds_secret(&[command.name, "", ""]) => data.push(word.bytes),
                None => return Err(unknown_option(command, name)),
            }
        }
    }
    if data.len() + usize::from(file(&options).is_some()) < command.required {
        return Err(command.wrong_arity());
    }
    if let (Some(path), Some(at)) = (file(&options), value_at) {
        data.insert(at.min(data.len()), read_file(path)?);
    }
    Ok((data, options))
}

/// Taken as data, the words of a comment would be deleted as keys or stored as values.
fn starts_comment(command: &Command, word: &Word, data: &[Bytes]) -> bool {
    word.bytes == b"#"
        && !word.quoted
        && data.len() >= command.required
        && command.info.effect == Effect::Write
        // `sort ... get #` is Redis's own.
        && data.last().is_none_or(|last| !last.eq_ignore_ascii_case(b"get"))
}

fn file(options: &Option<Box<Options>>) -> Option<&Path> {
    options.as_ref()?.file.as_deref()
}

fn take_option(
    opt: &Opt,
    word: &Word,
    rest: &mut impl Iterator<Item = Word>,
    options: &mut Options,
) -> Result<()> {
    let attached = word.bytes.get(opt.name.len() + 1..);
    match (opt.value, attached) {
        (None, Some(_)) => Err(Error::usage(format!("{} takes no value", opt.name))),
        (Some(placeholder), None) if !opt.value_is_optional => {
            let missing =
                || Error::usage(format!("{0} needs a value: {0} {placeholder}", opt.name));
            opt.apply(options, &rest.next().ok_or_else(missing)?.bytes)
        }
        _ => opt.apply(options, attached.unwrap_or_default()),
    }
}

/// Whether an option's name cannot be data between `data` and `rest`, as when it would be a field
/// with no value. `filled` also counts a value from `--file`.
fn ends_values(command: &Command, data: &[Bytes], filled: usize, rest: &[Word]) -> bool {
    let usage = grammar::parse(command.usage);
    let mut parses = Parses::new(&usage);
    for at in 0..filled {
        parses.take(data.get(at).map_or(b"", Vec::as_slice));
    }
    if !parses.may_end() {
        return false;
    }
    if parses.take(b"").is_some_and(|term| NEVER_OPTIONS.contains(&term.text.as_str())) {
        return true;
    }
    for word in rest {
        parses.take(&word.bytes);
    }
    !parses.may_end()
}

fn ambiguous(name: &[u8]) -> Error {
    let name = quote_if_needed(name);
    Error::usage(format!("`{name}` could be an option or one of the values")).try_this(format!(
        "for the option, put `{name}` right after the command's name; for a value, write `-- {name}`"
    ))
}

fn unknown_option(command: &Command, name: &[u8]) -> Error {
    let (name, help) = (quote_if_needed(name), format!("`help {}`", command.name));
    let hint = match did_you_mean(&name, command.all_options().map(|opt| opt.name)) {
        _ if name == "--help" => format!("see {help}"),
        Some(suggestion) => suggestion,
        None => format!("{help} lists the options; to pass it as data, put `--` before it"),
    };
    Error::usage(format!("unknown option `{name}`")).try_this(hint)
}
