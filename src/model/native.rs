//! A Redis command in its own words, with what guards and routing must know about it.

use super::{Bytes, parse};

#[derive(Clone, Debug)]
pub struct Native {
    /// The command's name, then its arguments.
    pub words: Vec<Bytes>,
    pub info: CommandInfo,
}

#[derive(Clone, Copy, Debug)]
pub struct CommandInfo {
    pub effect: Effect,
    pub keys: Keys,
    /// It can see or change keys that it does not name, so a prefix cannot confine it.
    pub touches_unnamed_keys: bool,
    /// The server may rightly stay silent for any length of time.
    pub blocking: bool,
    pub keys_in_reply: KeysInReply,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    Write,
    /// Changes whom or where later commands reach: `select`, `auth`, `hello`, `reset`.
    Session,
    /// Opens, closes or conditions a transaction.
    Transaction,
    /// Turns the connection into a feed of messages.
    Feed,
}

/// Where a command's keys stand among its words. The command's name is word 0.
#[derive(Clone, Copy, Debug)]
pub enum Keys {
    None,
    /// Every `step`th word from `first` to `last`; a negative `last` counts from the end.
    Range {
        first: u8,
        last: i8,
        step: u8,
    },
    /// The word at `count_at` counts the keys after it. Any words before it that are keys
    /// start at word 1 and number `leading`.
    Counted {
        count_at: u8,
        leading: u8,
    },
    /// Found by looking at the words; `None` where they reach keys that they do not name.
    Found(fn(&[Bytes]) -> Option<Vec<usize>>),
    Unknown,
}

/// Where a reply repeats the name of a key, which a prefix must be taken off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeysInReply {
    None,
    /// The first item, as in `blpop`.
    First,
    /// The first item of each item, as in `xread`.
    FirstOfEach,
}

impl Keys {
    pub const FIRST: Self = Self::at(1);
    pub const ALL: Self = Self::range(1, -1);

    pub const fn at(position: u8) -> Self {
        Self::range(position, position as i8)
    }

    pub const fn range(first: u8, last: i8) -> Self {
        Self::Range { first, last, step: 1 }
    }

    /// The positions of the keys in `words`, or `None` if they cannot be told.
    pub fn positions(self, words: &[Bytes]) -> Option<Vec<usize>> {
        match self {
            Self::None => Some(Vec::new()),
            Self::Range { first, last, step } => {
                let end = match usize::try_from(last) {
                    Ok(last) => words.len().min(last + 1),
                    Err(_) => (words.len() + 1).saturating_sub(last.unsigned_abs().into()),
                };
                Some((first.into()..end).step_by(step.into()).collect())
            }
            Self::Counted { count_at, leading } => {
                let first = usize::from(count_at) + 1;
                let count: usize = parse(words.get(first - 1)?)?;
                Some((1..=leading.into()).chain((first..words.len()).take(count)).collect())
            }
            Self::Found(find) => find(words),
            Self::Unknown => None,
        }
    }
}

impl CommandInfo {
    pub const fn new(effect: Effect, keys: Keys) -> Self {
        Self {
            effect,
            keys,
            touches_unnamed_keys: false,
            blocking: false,
            keys_in_reply: KeysInReply::None,
        }
    }
}

impl Native {
    /// Whether the command is `name`, which may be two words such as `config get`.
    pub fn is(&self, name: &str) -> bool {
        // Word by word, so that most names are ruled out by their length.
        let mut name = name.as_bytes();
        for word in &self.words {
            match name.split_at_checked(word.len()) {
                Some((part, [])) => return part.eq_ignore_ascii_case(word),
                Some((part, [b' ', rest @ ..])) if part.eq_ignore_ascii_case(word) => name = rest,
                _ => return false,
            }
        }
        false
    }

    pub fn is_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.is(name))
    }
}

/// Anything that can stand as one word of a command.
pub trait ToWord {
    fn to_word(&self) -> Bytes;
}

impl ToWord for [u8] {
    fn to_word(&self) -> Bytes {
        self.to_vec()
    }
}

impl ToWord for str {
    fn to_word(&self) -> Bytes {
        self.as_bytes().to_vec()
    }
}

macro_rules! integers_are_words {
    ($($integer:ty),*) => {$(
        impl ToWord for $integer {
            fn to_word(&self) -> Bytes {
                itoa::Buffer::new().format(*self).into()
            }
        }
    )*};
}
integers_are_words!(i32, u32, i64, u64, i128, u128, usize);

/// The words of a command, from any mix of text, bytes and integers.
#[macro_export]
macro_rules! words {
    ($($word:expr),* $(,)?) => {{
        use $crate::model::ToWord as _;
        vec![$(($word).to_word()),*]
    }};
}
