//! `fetch`: cache-aside for shell scripts.

mod cache;

mod lock;
mod process_tree;
mod program;

use std::ffi::OsString;
use std::time::Duration;

use cache::Cache;
use lock::{Claim, Lock};
use program::{Output, Program};

use crate::model::{Error, Exit, Result, Value};
use crate::net::interrupt;
use crate::render::message;
use crate::syntax::{format_duration, format_size, parse_duration, parse_positive_duration};
use crate::tools::near_cache::levels::{Levels, Near};
use crate::tools::near_cache::lookup::Hit;
use crate::tools::{Context, Job};

/// Waiting callers look again after the first pause, which doubles up to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// Print a cached value, or run a command and cache its output
///
/// When many callers miss at once, one runs the command and the others wait for its output. A
/// command that fails is not cached, and its exit code is passed on. When the cache is down the
/// command runs all the same, with a warning; --timeout is 2s here unless you give it.
#[derive(clap::Args)]
#[command(override_usage = "fetch [OPTIONS] <KEY> --ttl <DURATION> -- <COMMAND>...")]
pub struct Fetch {
    /// The key that holds the output
    #[arg(allow_negative_numbers = true)]
    key: OsString,
    /// Keep the output this long, such as 90s or 15m; 0 is for ever
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    ttl: Duration,
    /// With less than this left, one caller reloads while the others get the old value
    #[arg(long, value_name = "DURATION", value_parser = parse_positive_duration)]
    refresh_before: Option<Duration>,
    /// With less than this left, a hit renews the TTL
    #[arg(long, value_name = "DURATION", value_parser = parse_positive_duration, conflicts_with = "refresh_before")]
    extend_below: Option<Duration>,
    /// A cache to try before the target, as a URL or @profile
    #[arg(long, value_name = "TARGET")]
    near: Option<String>,
    /// Keep a near copy at most this long [default: 1m]
    #[arg(long, value_name = "DURATION", value_parser = parse_positive_duration, requires = "near")]
    near_ttl: Option<Duration>,
    /// Words that lack the `--` before them, taken so that the error can say so.
    #[arg(hide = true)]
    stray: Vec<OsString>,
    /// The command and its arguments, run with no shell
    #[arg(last = true, required_unless_present = "stray", value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// What a caller is to do, once any waiting is over.
enum Decision {
    Serve(Value),
    Load(Option<Lock>),
}

impl Job for Fetch {
    fn run(self, context: &mut Context) -> Result<Exit> {
        if !self.stray.is_empty() {
            return Err(Error::usage("`fetch` takes one key, and the command goes after `--`")
                .try_this("usage: fetch KEY --ttl DURATION -- COMMAND [ARG...]"));
        }
        self.check_windows()?;
        let near = self.near.as_ref().map(|name| Near::open(context, name, self.near_ttl));
        // A near copy expires early enough that some caller reads the far key within the window.
        let margin = self.refresh_before.or(self.extend_below.map(|window| window / 2));
        let levels = Levels { far: context.backend.reopen(), near: near.transpose()?, margin };
        let mut cache = Cache::new(levels, self.key.as_encoded_bytes().into(), self.ttl);
        match self.decide(&mut cache)? {
            Decision::Serve(value) => context.out.print_undecoded(value).map(|()| Exit::Done),
            Decision::Load(lock) => self.load(cache, lock, context),
        }
    }
}

impl Fetch {
    fn check_windows(&self) -> Result<()> {
        let windows =
            [("--refresh-before", self.refresh_before), ("--extend-below", self.extend_below)];
        match windows.into_iter().find_map(|(name, window)| Some((name, window?))) {
            Some((name, _)) if self.ttl.is_zero() => {
                Err(Error::usage(format!("{name} needs an expiry, and --ttl 0 means none")))
            }
            Some((name, window)) if window > self.ttl => Err(Error::usage(format!(
                "{name} {} is longer than --ttl {}",
                format_duration(window),
                format_duration(self.ttl)
            ))
            .try_this("the window is the last part of the TTL, so make it shorter")),
            _ => Ok(()),
        }
    }

    fn decide(&self, cache: &mut Cache) -> Result<Decision> {
        let mut pause = FIRST_PAUSE;
        loop {
            let old = match cache.read()? {
                Some(hit) if !is_within(&hit, self.refresh_before) => {
                    if is_within(&hit, self.extend_below) {
                        cache.extend()?;
                    }
                    return Ok(Decision::Serve(hit.value));
                }
                old => old,
            };
            match (cache.claim()?, old) {
                (Claim::Won(lock), _) => return self.read_again(cache, lock),
                (Claim::Taken | Claim::Impossible, Some(old)) => {
                    return Ok(Decision::Serve(old.value));
                }
                (Claim::Impossible, None) | (Claim::Stale, _) => return Ok(Decision::Load(None)),
                (Claim::Taken, None) => interrupt::sleep(pause)?,
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// The last holder may have stored the value between our miss and our claim.
    fn read_again(&self, cache: &mut Cache, lock: Lock) -> Result<Decision> {
        match interrupt::shielded(|| cache.read())? {
            Some(hit) if !is_within(&hit, self.refresh_before) => {
                cache.release(lock);
                Ok(Decision::Serve(hit.value))
            }
            _ => Ok(Decision::Load(Some(lock))),
        }
    }

    /// The output is printed after the lock is freed, so that a slow reader holds nobody up.
    fn load(&self, mut cache: Cache, lock: Option<Lock>, context: &mut Context) -> Result<Exit> {
        let output = interrupt::with_cleanup(|| {
            let output = self.run_and_store(&mut cache, context);
            if let Some(lock) = lock {
                cache.release(lock);
            }
            output
        })?;
        match output {
            Output::Whole(value, exit) => exit.after(context.out.print_undecoded(value)),
            Output::TooLarge(start, program) => {
                message::warning(&format!(
                    "the output is larger than {}, so it is passed on as it is and not cached",
                    format_size(program::LARGEST_OUTPUT)
                ));
                program.pass_on(start, context.out)
            }
        }
    }

    fn run_and_store(&self, cache: &mut Cache, context: &mut Context) -> Result<Output> {
        // What a script has printed so far comes before the command's own messages.
        context.out.flush()?;
        let output = Program::run(&self.command, context.stdin)?;
        if let Output::Whole(value, Exit::Done) = &output {
            cache.store(value)?;
        }
        Ok(output)
    }
}

fn is_within(hit: &Hit, window: Option<Duration>) -> bool {
    hit.left.zip(window).is_some_and(|(left, window)| left < window)
}
