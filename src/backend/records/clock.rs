//! Gives expiries as times by the destination's clock. A TTL would count from the moment that the
//! write runs, and so grow by any delay, as when the server is paused or the write is sent again.

use std::time::Duration;

use crate::model::Expiry;
use crate::model::record::Timestamp;

/// Either clock may drift or be set, so they are compared this often.
const VALID_FOR: Duration = Duration::from_secs(30);
/// Past this difference between its nodes, in milliseconds, a destination has no one clock.
const LARGEST_SKEW: i64 = 1000;

#[derive(Clone, Copy)]
pub struct Clock {
    /// The destination's time less ours, in milliseconds. `None` where it is not known.
    offset: Option<i64>,
    compared_at: Timestamp,
}

impl Clock {
    pub const UNKNOWN: Self = Self { offset: None, compared_at: Timestamp(0) };

    /// `read` gives the time of each node.
    pub fn compare(read: impl FnOnce() -> Option<Vec<Timestamp>>) -> Self {
        let (before, times, after) = (Timestamp::now(), read(), Timestamp::now());
        Self { offset: times.and_then(|times| offset(before, &times, after)), compared_at: after }
    }

    pub fn is_stale(self) -> bool {
        u128::from(Timestamp::now().0.abs_diff(self.compared_at.0)) > VALID_FOR.as_millis()
    }

    pub fn expiry(self, expires_at: Option<Timestamp>) -> Expiry {
        match (expires_at, self.offset) {
            (None, _) => Expiry::Never,
            (Some(time), Some(offset)) => {
                Expiry::At(Timestamp(time.0.saturating_add_signed(offset)))
            }
            // A TTL of 0 would be refused, or mean no expiry.
            (Some(time), None) => {
                Expiry::After(time.since(Timestamp::now()).max(Duration::from_millis(1)))
            }
        }
    }
}

/// The offset nearest 0 that explains the nodes' times.
fn offset(before: Timestamp, times: &[Timestamp], after: Timestamp) -> Option<i64> {
    let at_least = times.iter().max()?.0.checked_signed_diff(after.0)?;
    let at_most = times.iter().min()?.0.checked_signed_diff(before.0)?;
    (at_least.saturating_sub(at_most) <= LARGEST_SKEW).then_some(at_least.max(0).min(at_most))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_offset_allows_for_the_time_that_the_question_took() {
        let of = |times: &[u64]| {
            let times: Vec<_> = times.iter().copied().map(Timestamp).collect();
            offset(Timestamp(10_000), &times, Timestamp(10_040))
        };
        assert_eq!(of(&[10_005, 10_030]), Some(0));
        assert_eq!(of(&[70_020]), Some(59_980));
        assert_eq!(of(&[4_020]), Some(-5_980));
        assert_eq!(of(&[10_020, 10_520]), Some(20));
        assert_eq!(of(&[10_020, 70_020]), None);
        assert_eq!(of(&[]), None);
    }
}
