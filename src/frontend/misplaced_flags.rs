//! Catches `cachectl delete a -n 3`, which would delete `a`, `-n` and `3` in database 0.

use crate::commands::{self, Action, Command, Opt};
use crate::engine::connection_flag;
use crate::model::{Effect, Error, Result};
use crate::syntax::Word;

use crate::tools;

/// Refuses a one-shot with a connection flag where one of its own options could stand.
pub fn refuse_connection_flags(words: &[Word]) -> Result<()> {
    if !words.iter().any(|word| word.bytes.starts_with(b"-")) {
        return Ok(());
    }
    let Some((command, arguments)) = find_command(words) else { return Ok(()) };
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

/// The read or write behind any repeat count or `every`, with its arguments.
fn find_command(words: &[Word]) -> Option<(&'static Command, &[Word])> {
    let is_wrapper = |word: &Word| {
        word.bytes.eq_ignore_ascii_case(b"every")
            || word.bytes == b"--changes"
            || word.bytes.first().is_some_and(u8::is_ascii_digit)
    };
    let words = &words[words.iter().position(|word| !is_wrapper(word))?..];
    let name = &words[0].bytes;
    let command =
        commands::find(name, words.get(1).map(|word| &word.bytes[..])).unwrap_or(&Command::UNKNOWN);
    let takes_data = matches!(command.info.effect, Effect::Read | Effect::Write | Effect::Feed)
        && !matches!(command.action, Action::Directive(_))
        && tools::find(name).is_none();
    takes_data.then(|| (command, &words[command.name.split(' ').count()..]))
}

fn ambiguous(flag: &str) -> Error {
    Error::usage(format!("`{flag}` could be a connection flag or one of the arguments")).try_this(
        format!(
            "for the flag, put it before the command's name; for an argument, write `-- {flag}`"
        ),
    )
}
