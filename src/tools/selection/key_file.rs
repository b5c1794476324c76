//! Reads a file of keys, in the form that `keys` prints.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::key_list::{KeyList, KeyListBuilder};
use crate::model::{Error, Result};
use crate::syntax::{Glob, split};
use crate::tools::Stdin;

const LONGEST_LINE: u64 = 16 << 20;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The keys in the file that match `pattern`.
pub fn read(path: &Path, stdin: Stdin, pattern: &Glob) -> Result<KeyList> {
    let (mut input, name) = (BufReader::new(stdin.open(path)?), Stdin::name_of(path));
    let (mut list, mut line) = (KeyListBuilder::new()?, Vec::new());
    for number in 1_u64.. {
        line.clear();
        let read = input.by_ref().take(LONGEST_LINE + 1).read_until(b'\n', &mut line);
        if read.map_err(|error| Error::read_failed(&name, &error))? == 0 {
            break;
        }
        let start = if number == 1 && line.starts_with(BYTE_ORDER_MARK) { 3 } else { 0 };
        let key = match line.len() as u64 {
            ..=LONGEST_LINE => parse_line(&line[start..]),
            _ => Err(Error::usage("it is longer than 16 MiB")),
        };
        let at_line = |why: &str| format!("{name}, line {number}: {why}");
        if let Some(key) = key.map_err(|error| error.reworded(at_line))?
            && pattern.matches(&key)
        {
            list.push(&key)?;
        }
    }
    list.finish()
}

/// `None` for an empty line. Spaces and `#` are parts of a key.
fn parse_line(line: &[u8]) -> Result<Option<Cow<'_, [u8]>>> {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    // `keys` quotes a key that has one, so the file is something else.
    if let Some(control) = line.iter().find(|byte| byte.is_ascii_control()) {
        let (what, hint) = match control {
            b'\t' => ("a tab", "give only the keys, as `keys` and `grep -l` print them"),
            b'\r' => ("a carriage return", "end each line with LF or CRLF"),
            0 => ("a NUL byte", "save the list as UTF-8, and make it without --null"),
            _ => ("a control character", r#"write such a key in quotes, as in "a\x01b""#),
        };
        return Err(Error::usage(format!("it has {what}")).try_this(hint));
    }
    match line {
        [] => Ok(None),
        [b'"', ..] => match <[_; 1]>::try_from(split(line)?) {
            Ok([word]) => Ok(Some(word.bytes.into())),
            Err(_) => Err(Error::usage("there is text after the quoted key")),
        },
        bare => Ok(Some(bare.into())),
    }
}
