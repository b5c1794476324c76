//! Catches `cachectl delete a -n 3`, which would delete `a`, `-n` and `3` in database 0.

use clap::Args;

use crate::commands::{self, Command, Opt};
use crate::engine::help::Parameter;
use crate::model::{Effect, Error, Result};
use crate::syntax::{Word, option_name};
use crate::target::Flags;
use crate::tools;

/// Refuses a one-shot write with a connection flag where one of its own options could stand.
pub fn refuse_connection_flags(words: &[Word]) -> Result<()> {
    if !words.iter().any(|word| word.bytes.starts_with(b"-")) {
        return Ok(());
    }
    let Some((command, arguments)) = find_write(words) else { return Ok(()) };
    let (mut rest, mut data_words) = (arguments.iter().map(|word| &word.bytes[..]), 0);
    while let Some(word) = rest.next() {
        // As in `bind`, the required words after the first are data whatever they look like.
        let is_data =
            (1..command.required).contains(&data_words) || arguments.len() <= command.required;
        match Opt::named(word) {
            _ if is_data => data_words += 1,
            _ if word == b"--" => break,
            Some(opt) if opt.value.is_some() && !opt.value_is_optional && !word.contains(&b'=') => {
                rest.next();
            }
            Some(_) => {}
            None => match connection_flag(word) {
                Some(flag) => return Err(ambiguous(&flag)),
                None => data_words += 1,
            },
        }
    }
    Ok(())
}

/// The write behind any repeat count or `every`, with its arguments.
fn find_write(words: &[Word]) -> Option<(&'static Command, &[Word])> {
    let is_wrapper = |word: &Word| {
        word.bytes.eq_ignore_ascii_case(b"every")
            || word.bytes == b"--changes"
            || word.bytes.first().is_some_and(u8::is_ascii_digit)
    };
    let words = &words[words.iter().position(|word| !is_wrapper(word))?..];
    let name = &words[0].bytes;
    let command =
        commands::find(name, words.get(1).map(|word| &word.bytes[..])).unwrap_or(&Command::UNKNOWN);
    let is_write = command.info.effect == Effect::Write && tools::find(name).is_none();
    is_write.then(|| (command, &words[command.name.split(' ').count()..]))
}

/// The flag's name without any attached value, which may be a password.
fn connection_flag(word: &[u8]) -> Option<String> {
    let name = match word {
        [b'-', b'n' | b'p', b'0'..=b'9', ..] if word[2..].iter().all(u8::is_ascii_digit) => {
            &word[..2]
        }
        [b'-', ..] => option_name(word),
        _ => return None,
    };
    let flags = Parameter::all_of(Flags::augment_args(clap::Command::default()));
    flags.iter().any(|flag| flag.matches(name)).then(|| String::from_utf8_lossy(name).into())
}

fn ambiguous(flag: &str) -> Error {
    Error::usage(format!("`{flag}` could be a connection flag or one of the arguments")).try_this(
        format!(
            "for the flag, put it before the command's name; for an argument, write `-- {flag}`"
        ),
    )
}
