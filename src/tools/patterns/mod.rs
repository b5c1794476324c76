//! Caching patterns for the shell, and the load test.

mod bench;
mod fetch;
mod invalidate;
mod levels;
mod lookup;

use std::time::Duration;

use super::{Group, Tool};
use crate::model::{Error, Result};
use crate::syntax::parse_duration;

pub const GROUP: Group = Group {
    title: "Caching and load",
    tools: &[
        Tool::new::<fetch::Fetch>(
            "fetch",
            &["fetch today --ttl 10m -- date", "fetch host --ttl 1h --refresh-before 5m -- uname"],
        )
        .writing()
        // Running the command beats a long wait for a cache that hangs.
        .timing_out_after(Duration::from_secs(2)),
        Tool::new::<invalidate::Invalidate>("delete", &[]).triggered_by("--near").writing(),
        Tool::new::<bench::Bench>(
            "bench",
            &[
                "bench --requests 2000 --keys 500",
                "bench --duration 300ms --clients 8 --ratio 4:1 --popularity zipf --value-size 100-2kb --keys 500",
            ],
        )
        .writing()
        .timing_out_after(Duration::from_secs(10)),
    ],
};

fn positive_duration(text: &str) -> Result<Duration> {
    Some(parse_duration(text)?)
        .filter(|duration| !duration.is_zero())
        .ok_or_else(|| Error::usage("it must be longer than 0"))
}
