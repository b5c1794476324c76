//! The long options that may follow a command's name.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use clap::ColorChoice;

use crate::decode::{self, Decoding, Encoding, Schema, ValueView};
use crate::model::{Bytes, Error, Format, Result, parse};
use crate::syntax::{option_name, parse_duration, quote_if_needed};

/// One option. The binder, clap, help and completion all read this one definition.
#[derive(Clone, Copy)]
pub struct Opt {
    /// With its dashes.
    pub name: &'static str,
    /// The placeholder for its value, if it takes one.
    pub value: Option<&'static str>,
    /// The value may be left out, so it can only be given as `--name=value`.
    pub value_is_optional: bool,
    /// The values to offer for completion.
    pub choices: &'static [&'static str],
    pub help: &'static str,
    apply: fn(&mut Options, &[u8]) -> Result<()>,
}

/// The options of one line, or those that a whole run starts from.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub format: Option<Format>,
    pub color: Option<ColorChoice>,
    pub view: Option<ValueView>,
    pub null: bool,
    pub yes: bool,
    pub timeout: Option<Duration>,
    pub node: Option<String>,
    pub prefix: Bytes,
    pub read_only: bool,
    pub trace: bool,
    pub out: Option<PathBuf>,
    pub force: bool,
    pub file: Option<PathBuf>,
    pub encoding: Option<Encoding>,
    pub ttl: Option<Duration>,
    pub keep_ttl: bool,
    pub flags: Option<u32>,
    pub initial: Option<i128>,
    pub all: bool,
}

impl Options {
    /// `--node all`.
    pub fn names_every_node(&self) -> bool {
        self.node.as_deref() == Some("all")
    }

    /// The `--encode` format, if the value that it replaces must be checked first.
    pub fn unforced_encoding(&self) -> Option<Encoding> {
        self.encoding.filter(|_| !self.force)
    }

    /// Whether they ask for a connection other than the session's.
    pub fn change_connection(&self) -> bool {
        self.timeout.is_some()
            || self.node.is_some()
            || !self.prefix.is_empty()
            || self.read_only
            || self.trace
    }
}

/// Defines an option from its name, placeholder, help, and the field that it sets.
macro_rules! opt {
    ($name:literal, $help:literal, $field:ident = $value:expr) => {
        Opt::new($name, None, $help, |options, _| {
            options.$field = $value;
            Ok(())
        })
    };
    ($name:literal $placeholder:literal, $help:literal, $field:ident = |$word:ident| $value:expr) => {
        Opt::new($name, Some($placeholder), $help, |options, $word| {
            options.$field = $value;
            Ok(())
        })
    };
}

impl Opt {
    /// Those that every command and tool takes, before its name or after it.
    pub const COMMON: &[Self] = &[
        opt!("--format" "FORMAT", "table (the default on a terminal), plain, json or csv", format = |word| Some(Format::named(word)?))
            .choices(Format::NAMES),
        opt!("--json", "Short for --format json", format = Some(Format::Json)),
        opt!("--csv", "Short for --format csv", format = Some(Format::Csv)),
        opt!("--raw", "Short for --format plain", format = Some(Format::Plain)),
        opt!("--null", "End each plain item with NUL and quote nothing", null = true),
        opt!("--color" "WHEN", "auto, always or never", color = |word| Some(color(word)?))
            .choices(&["auto", "always", "never"]),
        Self {
            value_is_optional: true,
            choices: decode::Format::NAMES,
            ..Self::new("--decode", Some("FORMAT"), "Decode compressed and serialized values; as JSON in a pipe", decode_as)
        },
        Self::new("--deep", None, "Decode, also the strings inside a value", |options, _| decoding(options, |decoding| decoding.deep = true)),
        Self::new("--charset", Some("NAME"), "Decode, reading text that is not UTF-8 in this character set", decode_charset)
            .choices(&["latin1", "windows-1251", "gbk", "big5", "shift_jis", "euc-kr", "utf-16le"]),
        Self::new("--proto", Some("FILE"), "Decode protobuf with this .proto file or descriptor set", decode_schema),
        Self::new("--message", Some("NAME"), "The message type in --proto that values have", decode_message),
        opt!("--hex", "Show values in hexadecimal", view = Some(ValueView::Hex)),
        opt!("--yes", "Do not ask before destroying data", yes = true),
        opt!("--read-only", "Refuse every command that is not known to be a read", read_only = true),
        Self::new("--prefix", Some("PREFIX"), "Put this before every key, and stay within it", nest_prefix),
        opt!("--node" "HOST:PORT", "Talk to this one node of a cluster or pool, or with `all` to each node", node = |word| Some(text(word))),
        opt!("--timeout" "DURATION", "How long to wait for a connection (5s) and a reply (30s); 0 is for ever", timeout = |word| Some(parse_duration(&text(word))?)),
        opt!("--trace", "Show the bytes sent and received, on stderr", trace = true),
    ];
    pub const OUT: Self =
        opt!("--out" "FILE", "Save the value's bytes in a new file", out = |word| Some(path(word)));
    pub const FORCE: Self = opt!(
        "--force",
        "Replace an existing file, or with --encode a value of another serialization",
        force = true
    );
    pub const FILE: Self = opt!("--file" "FILE", "Take the value from a file; - is stdin", file = |word| Some(path(word)));
    pub const ENCODE: Self = opt!("--encode" "FORMAT", "Check the value as JSON and store it as json, msgpack or php", encoding = |word| Some(text(word).parse().map_err(Error::usage)?))
        .choices(Encoding::NAMES);
    pub const TTL: Self = opt!("--ttl" "DURATION", "Expire after this long, such as 90s, 15m or 45d; 0 is never", ttl = |word| Some(parse_duration(&text(word))?));
    pub const KEEP_TTL: Self =
        opt!("--keep-ttl", "Keep the expiry that the key has", keep_ttl = true);
    pub const FLAGS: Self = opt!("--flags" "N", "memcached's client flags", flags = |word| Some(number(word, "a number from 0 to 4294967295")?));
    pub const INITIAL: Self = opt!("--initial" "N", "Create an absent key holding N", initial = |word| Some(number(word, "a whole number")?));
    pub const ALL: Self = opt!("--all", "Every database, not only the current one", all = true);

    /// Those that only some commands take.
    const SPECIFIC: &[Self] = &[
        Self::OUT,
        Self::FORCE,
        Self::FILE,
        Self::ENCODE,
        Self::TTL,
        Self::KEEP_TTL,
        Self::FLAGS,
        Self::INITIAL,
        Self::ALL,
    ];

    const fn new(
        name: &'static str,
        value: Option<&'static str>,
        help: &'static str,
        apply: fn(&mut Options, &[u8]) -> Result<()>,
    ) -> Self {
        Self { name, value, value_is_optional: false, choices: &[], help, apply }
    }

    const fn choices(self, choices: &'static [&'static str]) -> Self {
        Self { choices, ..self }
    }

    /// The option that a word such as `--ttl` or `--ttl=5` names, whichever command takes it.
    pub fn named(word: &[u8]) -> Option<&'static Self> {
        let name = option_name(word);
        Self::COMMON.iter().chain(Self::SPECIFIC).find(|opt| opt.name.as_bytes() == name)
    }

    /// Records the option; `value` is empty where it has none.
    pub fn apply(&self, options: &mut Options, value: &[u8]) -> Result<()> {
        (self.apply)(options, value)
            .map_err(|error| error.reworded(|why| format!("{}: {why}", self.name)))
    }

    /// The same option for clap, whose matches `from_matches` reads back.
    pub fn to_clap(&self) -> clap::Arg {
        let arg = clap::Arg::new(self.name)
            .long(&self.name[2..])
            .help(self.help)
            .action(clap::ArgAction::Append);
        let arg = arg.value_parser(clap::value_parser!(std::ffi::OsString));
        let arg = if self.name == "--null" { arg.short('0') } else { arg };
        match self.value {
            None => arg.num_args(0).default_missing_value(""),
            Some(name) if self.value_is_optional => {
                arg.value_name(name).num_args(0..=1).require_equals(true).default_missing_value("")
            }
            Some(name) => arg.value_name(name),
        }
    }

    /// The options that clap found among `COMMON`.
    pub fn from_matches(matches: &clap::ArgMatches) -> Result<Options> {
        let mut options = Options::default();
        for opt in Self::COMMON {
            for value in matches.get_raw(opt.name).into_iter().flatten() {
                opt.apply(&mut options, value.as_bytes())?;
            }
        }
        Ok(options)
    }
}

fn text(word: &[u8]) -> String {
    String::from_utf8_lossy(word).into_owned()
}

fn path(word: &[u8]) -> PathBuf {
    OsStr::from_bytes(word).into()
}

pub(super) fn number<T: std::str::FromStr>(word: &[u8], expected: &str) -> Result<T> {
    parse(word)
        .ok_or_else(|| Error::usage(format!("`{}` is not {expected}", quote_if_needed(word))))
}

/// A second prefix goes inside the first, so that it cannot widen what a wrapper has confined.
fn nest_prefix(options: &mut Options, word: &[u8]) -> Result<()> {
    options.prefix.extend(word);
    // An empty one is usually an unset variable.
    if word.is_empty() { Err(Error::usage("the prefix is empty")) } else { Ok(()) }
}

fn color(word: &[u8]) -> Result<ColorChoice> {
    let unknown = || format!("`{}` is not auto, always or never", quote_if_needed(word));
    parse(&word.to_ascii_lowercase()).ok_or_else(|| Error::usage(unknown()))
}

/// Turns decoding on, and changes one of its options.
fn decoding(options: &mut Options, change: impl FnOnce(&mut Decoding)) -> Result<()> {
    let mut decoding = ValueView::decoding(options.view);
    change(&mut decoding);
    options.view = Some(ValueView::Decoded(decoding));
    decoding.check().map_err(Error::usage)
}

fn decode_as(options: &mut Options, word: &[u8]) -> Result<()> {
    let format =
        (!word.is_empty()).then(|| text(word).parse()).transpose().map_err(Error::usage)?;
    decoding(options, |decoding| decoding.format = format)
}

fn decode_charset(options: &mut Options, word: &[u8]) -> Result<()> {
    let charset = text(word).parse().map_err(Error::usage)?;
    decoding(options, |decoding| decoding.charset = Some(charset))
}

fn decode_schema(options: &mut Options, word: &[u8]) -> Result<()> {
    let schema = Schema::load(&path(word)).map_err(Error::usage)?;
    decoding(options, |decoding| decoding.schema = Some(schema))
}

fn decode_message(options: &mut Options, word: &[u8]) -> Result<()> {
    decoding(options, |decoding| decoding.message = Some(text(word).leak()))
}
