//! Reads commands in Redis's wire protocol, each an array of bulk strings.

use crate::model::{Bytes, Result, parse};
use crate::tools::import::scanner::Scanner;

/// Limits the memory of one command.
const MOST_WORDS: usize = 1 << 24;

/// Reads the next command into `words`, whose buffers are used again, and returns its line.
pub fn next_command(scanner: &mut Scanner, words: &mut Vec<Bytes>) -> Result<Option<u64>> {
    let (line, count) = loop {
        let Some((line, text)) = scanner.next_line()? else { return Ok(None) };
        // An append-only file may have timestamps as comments.
        if !matches!(text.trim_ascii(), [] | [b'#', ..]) {
            break (line, number(text, b'*').filter(|count| (1..=MOST_WORDS).contains(count)));
        }
    };
    let count = count.ok_or_else(|| {
        scanner.error(line, "a command must begin with `*` and the number of its words")
    })?;
    words.truncate(count);
    for index in 0..count {
        let Some((at, text)) = scanner.next_line()? else {
            return Err(scanner.error(line, "the file ends within this command"));
        };
        let length = number(text, b'$').ok_or_else(|| {
            let word = index + 1;
            scanner.error(at, format!("word {word} of {count} must begin with `$` and its length"))
        })?;
        if index == words.len() {
            words.push(Bytes::new());
        }
        scanner.value(length, &mut words[index])?;
    }
    Ok(Some(line))
}

fn number(line: &[u8], tag: u8) -> Option<usize> {
    parse(line.trim_ascii().strip_prefix(&[tag])?)
}
