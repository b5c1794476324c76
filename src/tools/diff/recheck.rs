//! Reads the keys that differ again, since a write may have reached one server and not yet the other.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::results::Results;
use crate::backend::Client;
use crate::model::Result;
use crate::net::interrupt;
use crate::tools::records::compare::{Comparison, Finding, KeyId, Rules, Sides, Verdict, Version};
use crate::tools::records::lookup::Lookup;
use crate::tools::records::summary::Tracker;

/// The time that a write is given to reach the other side.
const PAUSE: Duration = Duration::from_millis(500);
const MOST_READINGS: usize = 4;
const KEYS_AT_ONCE: usize = 10_000;

pub struct Recheck {
    lookups: [Lookup; 2],
    rules: Rules,
    /// When the full comparison had read both sides.
    first_read_at: Instant,
}

/// A key that differed at each reading so far.
struct Suspect {
    latest: Finding,
    /// For each side, whether the key changed between any two readings.
    has_changed: [bool; 2],
    /// The last two readings agree, so the difference is real.
    is_settled: bool,
}

impl Recheck {
    pub fn new(servers: &[Client; 2], rules: Rules) -> Self {
        Self { lookups: servers.each_ref().map(Lookup::new), rules, first_read_at: Instant::now() }
    }

    pub fn run(
        mut self,
        comparison: Comparison,
        results: &mut Results,
        tracker: &mut Tracker,
    ) -> Result<()> {
        let mut suspects = BTreeMap::new();
        for finding in comparison {
            let latest = finding?;
            if matches!(latest.verdict, Verdict::Different(_)) {
                let suspect = Suspect { latest, has_changed: [false; 2], is_settled: false };
                suspects.insert(suspect.latest.key.clone(), suspect);
            } else {
                results.add(latest)?;
            }
            if suspects.len() == KEYS_AT_ONCE {
                self.settle(std::mem::take(&mut suspects), results, tracker)?;
            }
        }
        self.settle(suspects, results, tracker)
    }

    fn settle(
        &mut self,
        mut suspects: BTreeMap<KeyId, Suspect>,
        results: &mut Results,
        tracker: &mut Tracker,
    ) -> Result<()> {
        let mut read_at = self.first_read_at;
        for _ in 0..MOST_READINGS {
            let mut open: BTreeMap<_, _> =
                suspects.extract_if(.., |_, suspect| !suspect.is_settled).collect();
            if open.is_empty() {
                break;
            }
            interrupt::sleep(PAUSE.saturating_sub(read_at.elapsed()))?;
            let (mut sides, keys) = (Sides::new(&self.rules), open.keys().cloned().collect());
            sides.read_named(&mut self.lookups, keys, |batch| tracker.count(batch))?;
            let comparison = sides.compare()?;
            read_at = Instant::now();
            // A key that neither side has any more is not among the findings.
            for finding in comparison {
                let finding = finding?;
                match (open.remove_entry(&finding.key), &finding.verdict) {
                    (Some((key, suspect)), Verdict::Different(_)) => {
                        suspects.insert(key, suspect.updated(finding, self.rules.tolerance));
                    }
                    _ => results.add(finding)?,
                }
            }
        }
        for suspect in suspects.into_values() {
            if suspect.is_settled || suspect.has_changed != [true; 2] {
                results.add(suspect.latest)?;
            } else {
                results.totals.changing += 1;
            }
        }
        Ok(())
    }
}

impl Suspect {
    fn updated(self, latest: Finding, tolerance: Duration) -> Self {
        let is_same = [0, 1].map(|side| {
            Version::is_same([&self.latest.versions[side], &latest.versions[side]], tolerance)
        });
        let has_changed = [0, 1].map(|side| self.has_changed[side] || !is_same[side]);
        Self { latest, has_changed, is_settled: is_same == [true; 2] }
    }
}
