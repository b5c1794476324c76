//! The options of `bench`.

use std::ops::RangeInclusive;
use std::time::Duration;

use clap::value_parser;

use crate::model::{Error, Result};
use crate::syntax::{format_size, parse_duration, parse_positive_duration, parse_size};

const LARGEST_VALUE: u64 = 512 << 20;
const LONGEST_TIME: Duration = Duration::from_secs(7 * 86_400);

/// Measure how much load a cache takes, and its latency at that load
///
/// It uses only keys under a random prefix of its own, all with a TTL, and removes them at the end
/// or at Ctrl-C. A data set that would make the server evict needs --yes. Failed requests are
/// counted and not timed; --timeout is 10s here unless you give it.
#[derive(clap::Args)]
pub struct Bench {
    /// Connections [default: 50]; with --ramp, the most to try [default: 512]
    #[arg(short, long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000))]
    pub clients: Option<u32>,
    /// How long to run [default: 10s; 2s for each step of --ramp]
    #[arg(long, value_name = "DURATION", value_parser = run_time)]
    pub duration: Option<Duration>,
    /// How many requests to send, in place of a duration
    #[arg(short = 'n', long, value_name = "N", conflicts_with = "duration", value_parser = value_parser!(u64).range(1..=1 << 48))]
    pub requests: Option<u64>,
    /// Requests that a client sends before it waits for their replies
    #[arg(short = 'P', long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=10_000))]
    pub pipeline: u32,
    /// The mix of operations [default: 9:1; 1:0 with --near]
    #[arg(long, value_name = "READS:WRITES", value_parser = ratio)]
    pub ratio: Option<Ratio>,
    /// How many keys to use; they are stored before the clock starts
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = value_parser!(u64).range(1..=1_000_000_000))]
    pub keys: u64,
    /// How requests spread over the keys
    #[arg(long, alias = "distribution", value_enum, ignore_case = true, default_value_t = Popularity::Uniform)]
    pub popularity: Popularity,
    /// The exponent of Zipf's law: the higher, the hotter the top keys [default: 0.99]
    #[arg(long, value_name = "S", value_parser = skew)]
    pub skew: Option<f64>,
    /// A size such as 1kb, or a range such as 100-4kb
    #[arg(long, value_name = "SIZE", default_value = "100", value_parser = sizes)]
    pub value_size: RangeInclusive<u64>,
    /// A client's pause after its replies, such as 5ms, or a range such as 1ms-20ms
    #[arg(long, value_name = "DURATION", value_parser = pauses)]
    pub think: Option<RangeInclusive<Duration>>,
    /// Requests per second in all, each timed from when it was due
    #[arg(long, value_name = "N", conflicts_with_all = ["think", "ramp"], value_parser = value_parser!(u32).range(1..))]
    pub rate: Option<u32>,
    /// Double the clients until throughput stops rising, and name the knee
    #[arg(long)]
    pub ramp: bool,
    /// Run the same load on a second cache, given as a URL or @profile
    #[arg(long, value_name = "TARGET")]
    pub against: Option<String>,
    /// Compare the target alone with this cache in front of it
    #[arg(long, value_name = "TARGET", conflicts_with = "against")]
    pub near: Option<String>,
    /// Keep a near copy at most this long [default: 1m]
    #[arg(long, value_name = "DURATION", value_parser = parse_positive_duration, requires = "near")]
    pub near_ttl: Option<Duration>,
    /// Threads that run the clients, for a server that outruns one
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=256))]
    pub threads: u32,
}

#[derive(Clone, Copy)]
pub struct Ratio {
    pub reads: u32,
    pub writes: u32,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Popularity {
    Uniform,
    Zipf,
}

fn ratio(text: &str) -> Result<Ratio> {
    let parts = text.split_once(':');
    match parts.and_then(|(reads, writes)| reads.parse().ok().zip(writes.parse().ok())) {
        Some((0, 0)) => Err(Error::usage("it has neither reads nor writes")),
        Some((reads, writes)) => Ok(Ratio { reads, writes }),
        None => Err(Error::usage("write two whole numbers, such as 9:1")),
    }
}

fn skew(text: &str) -> Result<f64> {
    let skew = text.parse().ok().filter(|skew| (0.01..=10.0).contains(skew));
    skew.ok_or_else(|| Error::usage("write a number from 0.01 to 10"))
}

fn sizes(text: &str) -> Result<RangeInclusive<u64>> {
    range(text, |end| match parse_size(end)? {
        size @ ..=LARGEST_VALUE => Ok(size),
        size => Err(Error::usage(format!("{} is past the limit of 512 MiB", format_size(size)))),
    })
}

fn pauses(text: &str) -> Result<RangeInclusive<Duration>> {
    // In `1-5ms` the first number would be seconds, which nobody means.
    let (low, high) = ends(text);
    let is_bare = |end: &str| end.parse::<f64>().is_ok_and(|number| number > 0.0);
    if is_bare(low) && high.ends_with(char::is_alphabetic) {
        return Err(Error::usage("a range has a unit on each end, as in 1ms-20ms"));
    }
    range(text, |end| parse_duration(end).and_then(within_a_week))
}

fn run_time(text: &str) -> Result<Duration> {
    parse_positive_duration(text).and_then(within_a_week)
}

fn within_a_week(time: Duration) -> Result<Duration> {
    if time > LONGEST_TIME { Err(Error::usage("the limit is 7 days")) } else { Ok(time) }
}

fn range<T: PartialOrd>(
    text: &str,
    parse: impl Fn(&str) -> Result<T>,
) -> Result<RangeInclusive<T>> {
    let (low, high) = ends(text);
    let range = parse(low)?..=parse(high)?;
    if range.is_empty() {
        return Err(Error::usage(format!("the range is inverted: {low} is more than {high}")));
    }
    Ok(range)
}

/// One amount, or two with `-` or `..` between them.
fn ends(text: &str) -> (&str, &str) {
    let ends = text.split_once("..").or_else(|| text.split_once('-'));
    ends.filter(|(low, _)| !low.is_empty()).unwrap_or((text, text))
}
