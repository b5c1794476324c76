//! The load that the options describe: which requests there are, and when they are sent.

use std::ops::RangeInclusive;
use std::time::Duration;

use fastrand::Rng;

use super::options::{Bench, Popularity, Ratio};
use super::zipf::Zipf;
use crate::model::{Bytes, Error, Expiry, Request, Result, Store, StoreMode};
use crate::syntax::format_size;

/// Requests in flight are held in memory, at about this size besides their values.
const REQUEST_SIZE: u64 = 200;
const MOST_IN_FLIGHT: u64 = 1 << 30;
/// Keys outlast the planned run by this much, which is also how long a killed run leaves them.
const TTL_MARGIN: Duration = Duration::from_secs(600);
/// What is planned for a run whose length cannot be known.
const OPEN_ENDED: Duration = Duration::from_secs(3600);
/// memcached needs the server's clock for more.
const LONGEST_TTL: Duration = Duration::from_secs(30 * 86_400);

pub struct Load {
    /// With `--ramp`, the most.
    pub clients: u32,
    pub ramp: bool,
    pub threads: u32,
    pub pipeline: u32,
    pub length: Length,
    pub ratio: Ratio,
    pub keys: u64,
    pub zipf: Option<Zipf>,
    pub value_size: RangeInclusive<u64>,
    pub think: Option<RangeInclusive<Duration>>,
    pub rate: Option<u32>,
    /// Every cache under test gets the same requests.
    pub seed: u64,
    /// Key 0, whose last digits the other keys replace.
    first_key: Bytes,
    /// Every value is the start of this.
    filler: Bytes,
    ttl: Duration,
}

#[derive(Clone, Copy)]
pub enum Length {
    Time(Duration),
    Requests(u64),
}

impl Load {
    pub fn new(options: &Bench) -> Result<Self> {
        let (default_clients, default_seconds) = if options.ramp { (512, 2) } else { (50, 10) };
        let clients = options.clients.unwrap_or(default_clients);
        let time = options.duration.unwrap_or(Duration::from_secs(default_seconds));
        let largest = *options.value_size.end();
        let in_flight = u64::from(clients * options.pipeline) * (largest + REQUEST_SIZE);
        if in_flight > MOST_IN_FLIGHT {
            let size = format_size(in_flight);
            let why = format!("this load would have {size} in flight, and the limit is 1 GiB");
            return Err(Error::usage(why).try_this("lower --clients, --pipeline or --value-size"));
        }
        let zipf = match (options.popularity, options.skew) {
            (Popularity::Uniform, Some(_)) => {
                return Err(Error::usage("--skew needs --popularity zipf"));
            }
            (Popularity::Uniform, None) => None,
            (Popularity::Zipf, skew) => Some(Zipf::new(options.keys, skew.unwrap_or(0.99))),
        };
        let planned = match (options.requests, options.rate) {
            (None, _) => time,
            (Some(requests), Some(rate)) => Duration::from_secs(requests) / rate,
            (Some(_), None) => OPEN_ENDED,
        };
        let steps = if options.ramp { clients.ilog2() + 2 } else { 1 };
        // Storing and removing the keys takes time too.
        let handling = Duration::from_millis(options.keys / 10);
        let default_ratio = Ratio { reads: 9, writes: options.near.is_none().into() };
        let digits = (options.keys - 1).to_string().len();
        Ok(Self {
            clients,
            ramp: options.ramp,
            threads: options.threads,
            pipeline: options.pipeline,
            length: options.requests.map_or(Length::Time(time), Length::Requests),
            ratio: options.ratio.unwrap_or(default_ratio),
            keys: options.keys,
            zipf,
            value_size: options.value_size.clone(),
            think: options.think.clone(),
            rate: options.rate,
            seed: fastrand::u64(..),
            first_key: format!("cachectl:bench:{:012x}:{:0digits$}", fastrand::u64(..1 << 48), 0)
                .into(),
            filler: (0..largest).map(|_| fastrand::alphanumeric() as u8).collect(),
            ttl: LONGEST_TTL.min(planned * steps * 2 + handling + TTL_MARGIN),
        })
    }

    /// Every key has the same length.
    pub fn key(&self, index: u64) -> Bytes {
        self.key_in(Bytes::new(), index)
    }

    fn key_in(&self, mut key: Bytes, index: u64) -> Bytes {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(index).as_bytes();
        key.clone_from(&self.first_key);
        key[self.first_key.len() - digits.len()..].copy_from_slice(digits);
        key
    }

    /// What every key starts with.
    pub fn prefix(&self) -> &[u8] {
        let end = self.first_key.iter().rposition(|byte| *byte == b':');
        &self.first_key[..end.map_or(0, |colon| colon + 1)]
    }

    pub fn store(&self, mode: StoreMode, key: Bytes, size: u64) -> Request {
        self.store_in(Bytes::new(), mode, key, size)
    }

    fn store_in(&self, mut value: Bytes, mode: StoreMode, key: Bytes, size: u64) -> Request {
        self.filler[..size as usize].clone_into(&mut value);
        Request::Store(Store::new(mode, key, value, Expiry::After(self.ttl)))
    }

    /// Reuses a finished request's buffers for the next one, since allocating would lower the load.
    pub fn pick_request(&self, request: &mut Request, rng: &mut Rng) {
        let (key, value) = match std::mem::replace(request, Request::Ping) {
            Request::Get(key) => (key, Bytes::new()),
            Request::Store(Store { key, value, .. }) => (key, value),
            _ => Default::default(),
        };
        let index = match &self.zipf {
            Some(zipf) => zipf.pick(rng),
            None => rng.u64(..self.keys),
        };
        let key = self.key_in(key, index);
        let (reads, writes) = (u64::from(self.ratio.reads), u64::from(self.ratio.writes));
        *request = if rng.u64(..reads + writes) < writes {
            self.store_in(value, StoreMode::Set, key, self.pick_size(rng))
        } else {
            Request::Get(key)
        };
    }

    pub fn pick_size(&self, rng: &mut Rng) -> u64 {
        rng.u64(self.value_size.clone())
    }

    pub fn pick_pause(&self, rng: &mut Rng) -> Duration {
        self.think.as_ref().map_or(Duration::ZERO, |think| {
            *think.start() + (*think.end() - *think.start()).mul_f64(rng.f64())
        })
    }
}
