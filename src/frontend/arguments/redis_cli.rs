//! redis-cli's flags that are commands here, or that have no counterpart.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::Duration;

use clap::error::ContextKind;
use clap::{Arg, ArgAction, ArgMatches};

use super::Invocation;
use crate::model::{Error, Format, Result, parse};
use crate::syntax::{Word, split};
use crate::target::has_dump_ending;
use crate::tools::Stdin;
use Meaning::{Command, Instead, Modifier};

enum Meaning {
    /// It stands for this command.
    Command(&'static str),
    /// It changes the command, or asks for what cachectl does anyway.
    Modifier,
    /// It is refused with this hint.
    Instead(&'static str),
}

/// Each flag, with a placeholder if it takes a value. The refused ones share a row.
const FLAGS: &[(&str, Meaning)] = &[
    ("--eval FILE", Command("eval")),
    ("--scan", Command("keys")),
    ("--pipe", Command("import")),
    ("--rdb FILE", Command("export")),
    ("--bigkeys", Command("analyze")),
    ("--memkeys", Command("analyze")),
    ("--keystats", Command("analyze")),
    ("--hotkeys", Command("hot")),
    ("--stat", Command("top")),
    ("--latency", Command("top")),
    ("-e", Modifier),
    ("-2", Modifier),
    ("-3", Modifier),
    ("-r COUNT", Modifier),
    ("-i SECONDS", Modifier),
    ("--no-raw", Modifier),
    ("--quoted-input", Modifier),
    ("--pattern PATTERN", Modifier),
    ("-t --pipe-timeout", Instead("use `--timeout DURATION`")),
    ("-X", Instead("use `-x`, or `--file FILE` in the value's place")),
    ("-d -D", Instead("use `--null`, `--csv` or `--json`")),
    ("-4 -6", Instead("give the IP address with `-h`")),
    ("--name", Instead("run `client setname NAME` in the session")),
    ("--quoted-json", Instead("use `--json`, which is valid for any bytes")),
    ("--show-pushes", Instead("leave it out: pushes are always shown, on stderr")),
    ("--verbose", Instead("use `--trace`")),
    ("--cacertdir", Instead("use `--cacert FILE`, or set SSL_CERT_DIR")),
    ("--tls-ciphers --tls-ciphersuites", Instead("leave it out: only current ciphers are offered")),
    (
        "--count --cursor --quoted-pattern",
        Instead("use `cachectl keys PATTERN`, which sizes its own pages"),
    ),
    ("--memkeys-samples --keystats-samples --top", Instead("use `cachectl analyze`")),
    (
        "--latency-history --latency-dist",
        Instead("use `cachectl top`, or `cachectl bench` for percentiles"),
    ),
    ("--lru-test", Instead("use `cachectl bench`")),
    ("--replica --slave", Instead("use `cachectl monitor`")),
    ("--functions-rdb", Instead("use `cachectl function dump`")),
    (
        "--cluster",
        Instead(
            "`cachectl nodes` and `doctor` check a cluster; use redis-cli to create or reshard one",
        ),
    ),
    (
        "--ldb --ldb-sync-mode --intrinsic-latency --vset-recall",
        Instead("cachectl has nothing like it; use redis-cli"),
    ),
];

/// The flags that are taken, for a command line that our own options do not explain.
pub fn arguments() -> impl Iterator<Item = Arg> {
    FLAGS.iter().filter(|(_, meaning)| !matches!(meaning, Instead(_))).map(|(usage, _)| {
        let (flag, placeholder) = usage.split_once(' ').unzip();
        let flag = flag.unwrap_or(usage);
        let arg = match flag.strip_prefix("--") {
            Some(long) => Arg::new(flag).long(long),
            None => Arg::new(flag).short(flag.chars().last()),
        };
        match placeholder {
            Some(name) => arg
                .value_name(name)
                .allow_hyphen_values(true)
                .value_parser(clap::value_parser!(OsString)),
            None => arg.action(ArgAction::Set).num_args(0).default_missing_value(""),
        }
    })
}

/// What to use in place of a flag that is refused.
pub fn hint(error: &clap::Error) -> Option<String> {
    let unknown = error.get(ContextKind::InvalidArg)?.to_string();
    FLAGS.iter().find_map(|(flags, meaning)| match meaning {
        Instead(hint) if flags.split(' ').any(|flag| flag == unknown) => Some((*hint).into()),
        _ => None,
    })
}

/// The flag's value, which is empty if it takes none.
pub fn given<'a>(matches: &'a ArgMatches, flag: &str) -> Option<&'a OsStr> {
    // Asking for a flag that the parser did not have would panic.
    matches.ids().find(|id| *id == flag)?;
    matches.get_raw(flag)?.next_back()
}

/// Rewrites the invocation in cachectl's own terms.
pub fn apply(matches: &ArgMatches, invocation: &mut Invocation) -> Result<()> {
    let given = |flag| given(matches, flag);
    invocation.resp3 = given("-3").is_some();
    if given("--no-raw").is_some() {
        invocation.options.format.get_or_insert(Format::Table);
    }
    if given("--quoted-input").is_some() {
        invocation.command.iter_mut().try_for_each(unquote)?;
    }
    let mut interval = given("-i").map(interval).transpose()?;
    let mut modes = FLAGS.iter().filter_map(|(usage, meaning)| {
        let (flag, Command(name)) = (usage.split(' ').next()?, meaning) else { return None };
        Some((flag, *name, given(flag)?))
    });
    if given("--pattern").is_some() && given("--scan").is_none() {
        return Err(Error::usage("--pattern goes with --scan")
            .try_this("`keys` and `analyze` take a pattern after their names"));
    }
    if let Some((flag, name, value)) = modes.next() {
        if modes.next().is_some()
            || invocation.script_file.is_some()
            || name != "eval" && !invocation.command.is_empty()
        {
            return Err(Error::usage(format!(
                "{flag} stands for the command `{name}`, so it goes with no other"
            )));
        }
        let arguments = match flag {
            "--eval" => script_call(value.as_ref(), std::mem::take(&mut invocation.command))?,
            "--scan" => Vec::from_iter(given("--pattern").map(data)),
            "--pipe" => vec![Word::bare("-")],
            "--rdb" => dump_file(value)?,
            "--stat" | "--latency" => {
                let interval = interval.take().map(|interval| format!("--interval={interval}"));
                // In a pipe, redis-cli measures once.
                let is_once = flag == "--latency" && !io::stdout().is_terminal();
                let count = is_once.then(|| "--count=1".into());
                interval.into_iter().chain(count).map(Word::bare).collect()
            }
            _ => Vec::new(),
        };
        invocation.command = [vec![Word::bare(name)], arguments].concat();
    }
    let repeat = repetition(given("-r"), interval)?;
    if !repeat.is_empty() && invocation.command.is_empty() {
        return Err(Error::usage("-r needs a command to repeat"));
    }
    invocation.command.splice(..0, repeat.into_iter().map(Word::bare));
    Ok(())
}

/// The words before a command that repeat it.
fn repetition(count: Option<&OsStr>, interval: Option<String>) -> Result<Vec<String>> {
    let count = count.map(|count| {
        parse::<i64>(count.as_encoded_bytes())
            .ok_or_else(|| Error::usage("-r takes a count, or -1 for no end"))
    });
    Ok(match (count.transpose()?, interval) {
        (None, None) => Vec::new(),
        (None, Some(_)) => {
            return Err(Error::usage("-i goes with -r, --stat or --latency")
                .try_this("a scan needs none, as it keeps each request short"));
        }
        (Some(..0), interval) => vec!["every".into(), interval.unwrap_or("0".into())],
        (Some(count), Some(interval)) => vec!["every".into(), interval, count.to_string()],
        (Some(count), None) => vec![count.to_string()],
    })
}

/// Seconds, perhaps with a fraction, as one of our durations.
fn interval(seconds: &OsStr) -> Result<String> {
    let interval = parse(seconds.as_encoded_bytes())
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let interval = interval.ok_or_else(|| Error::usage("-i takes seconds, such as 2 or 0.1"))?;
    Ok(format!("{}us", interval.as_micros()))
}

/// A lone comma stands between the keys and the other arguments.
fn script_call(file: &Path, mut words: Vec<Word>) -> Result<Vec<Word>> {
    let comma = words.iter().position(|word| word.bytes == b",");
    let keys = comma.inspect(|at| drop(words.remove(*at))).unwrap_or(words.len());
    let start = [Stdin::Free.read(file)?, keys.to_string().into()];
    let all = start.into_iter().chain(words.into_iter().map(|word| word.bytes));
    Ok(all.map(|bytes| Word { bytes, quoted: true }).collect())
}

/// redis-cli replaces the file.
fn dump_file(name: &OsStr) -> Result<Vec<Word>> {
    let is_archive = name.to_string_lossy().to_lowercase().contains(".jsonl");
    if has_dump_ending(name.as_encoded_bytes()) && !is_archive {
        return Ok(vec![Word::bare("--force"), data(name)]);
    }
    Err(Error::usage("--rdb takes the name of a file that ends in .rdb, .rdb.gz or .rdb.zst"))
}

fn unquote(word: &mut Word) -> Result<()> {
    if matches!(word.bytes[..], [b'"' | b'\'', ..]) {
        let several = |_| Error::usage("with --quoted-input, an argument has more than one word");
        [*word] = split(&word.bytes)?.try_into().map_err(several)?;
    }
    Ok(())
}

fn data(text: &OsStr) -> Word {
    Word { bytes: text.as_encoded_bytes().into(), quoted: true }
}
