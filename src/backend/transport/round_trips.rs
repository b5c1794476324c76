//! How long a server has taken to begin its answers, once connected.

use std::time::Duration;

/// A link is slower than this only when something is wrong.
const FARTHEST_LINK: Duration = Duration::from_secs(1);
/// A busy machine or a proxy's first request can add less than this.
const SHORTEST_STALL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct RoundTrips {
    pub shortest: Duration,
    pub longest: Duration,
}

impl RoundTrips {
    pub fn with(earlier: Option<Self>, time: Duration) -> Self {
        let Self { shortest, longest } = earlier.unwrap_or(Self { shortest: time, longest: time });
        Self { shortest: shortest.min(time), longest: longest.max(time) }
    }

    /// The part of the longest that distance does not explain. On a new connection, a large reply
    /// crosses the link twice.
    pub fn stall(self) -> Option<Duration> {
        let stall = self.longest.saturating_sub(FARTHEST_LINK.min(self.shortest * 2));
        (stall >= SHORTEST_STALL).then_some(stall)
    }

    pub fn latency(self) -> Duration {
        if self.stall().is_some() { self.longest } else { self.shortest }
    }
}
