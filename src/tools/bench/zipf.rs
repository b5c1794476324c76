//! Zipf's law, by which a few keys get most of the requests.

use fastrand::Rng;

/// Picks rank `k` with a weight of `k^-skew`, by rejection, so it needs no table of the keys.
pub struct Zipf {
    keys: u64,
    pub skew: f64,
    /// The area under the envelope, which is 1 up to 1 and `x^-skew` from there to `keys`.
    area: f64,
}

impl Zipf {
    pub fn new(keys: u64, skew: f64) -> Self {
        let (log, rest) = ((keys as f64).ln(), 1.0 - skew);
        let tail = if rest == 0.0 { log } else { (log * rest).exp_m1() / rest };
        Self { keys, skew, area: 1.0 + tail }
    }

    /// 0 is the most popular key.
    pub fn pick(&self, rng: &mut Rng) -> u64 {
        let rest = 1.0 - self.skew;
        loop {
            let tail = rng.f64() * self.area - 1.0;
            if tail < 0.0 {
                return 0;
            }
            let x = if rest == 0.0 { tail } else { (tail * rest).ln_1p() / rest }.exp();
            if rng.f64() < (x / (x.floor() + 1.0)).powf(self.skew) {
                return (x as u64).min(self.keys - 1);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zipf_gives_each_rank_its_share() {
        const DRAWS: u32 = 100_000;
        for (keys, skew) in [(1, 0.99), (2, 1.0), (20, 0.5), (20, 0.99), (20, 1.0), (20, 3.0)] {
            let (zipf, mut rng) = (Zipf::new(keys, skew), Rng::with_seed(7));
            let mut counts = vec![0; keys as usize];
            (0..DRAWS).for_each(|_| counts[zipf.pick(&mut rng) as usize] += 1);
            let weights: Vec<_> = (1..=keys).map(|rank| (rank as f64).powf(-skew)).collect();
            for (count, weight) in counts.into_iter().zip(&weights) {
                let expected = weight / weights.iter().sum::<f64>();
                let share = f64::from(count) / f64::from(DRAWS);
                assert!((share - expected).abs() < 0.006, "{keys} {skew}: {share} {expected}");
            }
        }
    }
}
