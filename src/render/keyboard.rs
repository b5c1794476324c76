//! Reads keys, pastes and the mouse from a terminal.
//!
//! It takes one byte at a time, so what is typed ahead stays for an editor or the prompt.
//! crossterm's reader would keep it, and never returns once the terminal has hung up.

use std::io;
use std::time::Duration;

use ratatui::layout::Position;

use crate::model::{Error, ErrorKind, Result};
use crate::net::interrupt;

/// An escape byte with nothing behind it for this long is the Esc key.
const SEQUENCE_TIMEOUT: Duration = Duration::from_millis(15);
/// The same within a sequence, which a slow link may split.
const REST_TIMEOUT: Duration = Duration::from_millis(500);
const PASTE_END: &[u8] = b"\x1b[201~";

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Key(Key),
    Paste(String),
    Click(Position),
    /// Down is positive.
    Wheel(Position, isize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Char(char),
    /// With a lower-case letter.
    Ctrl(char),
    Enter,
    Esc,
    Tab,
    BackTab,
    Backspace,
    Delete,
    Up,
    Down,
    Left,
    Right,
    PageUp,
    PageDown,
    Home,
    End,
}

#[derive(Default)]
pub struct Keyboard {
    /// What came right behind the Esc key.
    pending: Option<u8>,
}

impl Keyboard {
    /// `None` if nothing that has a meaning comes within `timeout`.
    pub fn read(&mut self, timeout: Duration) -> Result<Option<Input>> {
        match self.pending.take().map_or_else(|| byte(timeout), |first| Ok(Some(first)))? {
            None => Ok(None),
            Some(b'\x1b') => match byte(SEQUENCE_TIMEOUT)? {
                Some(b'[' | b'O') => sequence(),
                next => {
                    self.pending = next;
                    Ok(Some(Input::Key(Key::Esc)))
                }
            },
            Some(first) => plain_key(first),
        }
    }
}

fn plain_key(first: u8) -> Result<Option<Input>> {
    let key = match first {
        b'\r' | b'\n' => Key::Enter,
        b'\t' => Key::Tab,
        b'\x7f' | b'\x08' => Key::Backspace,
        ..b' ' => Key::Ctrl((first + b'`').into()),
        _ => {
            let mut bytes = vec![first];
            for _ in 1..first.leading_ones().min(4) {
                bytes.extend(byte(REST_TIMEOUT)?);
            }
            let character = str::from_utf8(&bytes).ok().and_then(|text| text.chars().next());
            return Ok(character.map(|character| Input::Key(Key::Char(character))));
        }
    };
    Ok(Some(Input::Key(key)))
}

fn byte(timeout: Duration) -> Result<Option<u8>> {
    if !interrupt::has_input(&io::stdin(), timeout) {
        return interrupt::check().map(|()| None);
    }
    let mut byte = [0];
    match rustix::io::read(io::stdin(), &mut byte) {
        Ok(1) => Ok(Some(byte[0])),
        Err(rustix::io::Errno::INTR) => Ok(None),
        _ => Err(Error::new(ErrorKind::Local, "the terminal was closed")),
    }
}

/// The rest of an escape sequence, after its first two bytes.
fn sequence() -> Result<Option<Input>> {
    let mut parameters = String::new();
    let last = loop {
        match byte(REST_TIMEOUT)? {
            Some(byte @ b'0'..=b'?') => parameters.push(byte.into()),
            Some(last) => break last,
            None => return Ok(None),
        }
    };
    let key = match (last, parameters.as_str()) {
        (b'A', _) => Key::Up,
        (b'B', _) => Key::Down,
        (b'C', _) => Key::Right,
        (b'D', _) => Key::Left,
        (b'Z', _) => Key::BackTab,
        (b'H', _) | (b'~', "1" | "7") => Key::Home,
        (b'F', _) | (b'~', "4" | "8") => Key::End,
        (b'~', "3") => Key::Delete,
        (b'~', "5") => Key::PageUp,
        (b'~', "6") => Key::PageDown,
        (b'~', "200") => return paste().map(Some),
        (b'M', _) => return Ok(mouse(&parameters)),
        _ => return Ok(None),
    };
    Ok(Some(Input::Key(key)))
}

fn paste() -> Result<Input> {
    let mut bytes = Vec::new();
    while !bytes.ends_with(PASTE_END)
        && let Some(byte) = byte(REST_TIMEOUT)?
    {
        bytes.push(byte);
    }
    let text = bytes.strip_suffix(PASTE_END).unwrap_or(&bytes);
    Ok(Input::Paste(String::from_utf8_lossy(text).into()))
}

/// A press in the SGR encoding: `<BUTTON;COLUMN;ROW`, counted from 1.
fn mouse(parameters: &str) -> Option<Input> {
    let mut numbers = parameters.strip_prefix('<')?.split(';').map(|text| text.parse::<u16>().ok());
    let (button, column, row) = (numbers.next()??, numbers.next()??, numbers.next()??);
    let position = Position::new(column.checked_sub(1)?, row.checked_sub(1)?);
    match button {
        0 => Some(Input::Click(position)),
        64 => Some(Input::Wheel(position, -1)),
        65 => Some(Input::Wheel(position, 1)),
        _ => None,
    }
}
