//! Puts the load on one cache: once, or step by step with more clients.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use fastrand::Rng;

use super::client::SimulatedClient;
use super::event_loop::EventLoop;
use super::load::Load;
use super::meter::{Counters, Meter, REDRAW_EVERY};
use super::results::Run;
use super::schedule::Schedule;
use crate::model::{Error, ErrorKind, Result};
use crate::net::interrupt;
use crate::render::message;
use crate::tools::near_cache::levels::Levels;

/// More clients count as a gain when they raise throughput by this factor.
const GAIN: f64 = 1.1;
/// A ramp ends after this many steps with no gain, since one may be noise.
const FLAT_STEPS: usize = 2;

/// What was measured on one cache. It has at least one run.
pub struct Measurement {
    pub role: Role,
    pub cache: String,
    pub runs: Vec<Run>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Target,
    Against,
    TwoLevel,
}

impl Measurement {
    pub fn measure(role: Role, levels: &Levels, load: &Load) -> Result<Self> {
        let cache = match &levels.near {
            Some(near) => format!("{} before {}", near.backend.target(), levels.far.target()),
            None => levels.far.target().to_string(),
        };
        let (mut measurement, mut clients) = (Self { role, cache, runs: Vec::new() }, Vec::new());
        let mut count = if load.ramp { 1 } else { load.clients };
        loop {
            match connect(&mut clients, count, levels, load) {
                Err(error) if measurement.runs.is_empty() => return Err(error),
                Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(measurement),
                Err(error) => {
                    message::warning(&format!("the ramp ends here: {error}"));
                    return Ok(measurement);
                }
                Ok(()) => {}
            }
            let label = format!("{}, {}", levels.far.target().kind, clients_in_words(count));
            let run = run(&mut clients, load, label)?;
            let is_cut_short = run.gave_up || interrupt::requested();
            measurement.runs.push(run);
            let is_flat = measurement.runs.len() - measurement.last_gain() > FLAT_STEPS;
            if is_cut_short || is_flat || count == load.clients {
                return Ok(measurement);
            }
            count = load.clients.min(count * 2);
        }
    }

    /// The run to report: in a ramp, the last one that was a gain.
    pub fn main_run(&self) -> &Run {
        &self.runs[self.last_gain()]
    }

    /// The step past which more clients brought no gain, if the ramp got that far.
    pub fn knee(&self) -> Option<&Run> {
        (self.last_gain() + 1 < self.runs.len()).then(|| self.main_run())
    }

    fn last_gain(&self) -> usize {
        last_gain(&self.runs.iter().map(Run::throughput).collect::<Vec<_>>())
    }
}

pub fn clients_in_words(count: u32) -> String {
    format!("{count} client{}", if count == 1 { "" } else { "s" })
}

fn last_gain(throughputs: &[f64]) -> usize {
    let gains = |best: usize, step: usize| throughputs[step] > throughputs[best] * GAIN;
    (0..throughputs.len()).fold(0, |best, step| if gains(best, step) { step } else { best })
}

fn connect(
    clients: &mut Vec<SimulatedClient>,
    count: u32,
    levels: &Levels,
    load: &Load,
) -> Result<()> {
    for number in clients.len() + 1..=count as usize {
        interrupt::check()?;
        let client = SimulatedClient::connect(levels.reopen(), load);
        let numbered = |why: &str| format!("client {number} of {count}: {why}");
        clients.push(client.map_err(|error| error.reworded(numbered))?);
    }
    Ok(())
}

/// Shares the clients among the threads, and shows their progress until all are done.
fn run(clients: &mut [SimulatedClient], load: &Load, label: String) -> Result<Run> {
    let threads = clients.len().min(load.threads as usize);
    let counters: Vec<Counters> = (0..threads).map(|_| Counters::default()).collect();
    // Each step of a ramp has its own requests, and every cache gets the same ones.
    let mut rng = Rng::with_seed(load.seed.wrapping_add(clients.len() as u64));
    let start = Instant::now();
    let mut meter = Meter::new(label, load.length, start);
    thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        let mut rest = clients;
        for (thread, counters) in counters.iter().enumerate() {
            let (own, others) = rest.split_at_mut(rest.len() / (threads - thread));
            rest = others;
            let schedule = Schedule::new(load, start, thread, threads);
            let event_loop = EventLoop::new(load, schedule, counters, rng.fork());
            let sender = sender.clone();
            thread::Builder::new()
                .spawn_scoped(scope, move || sender.send(event_loop.run(own, start)).is_ok())
                .map_err(|error| Error::local("start a thread", &error))?;
        }
        drop(sender);
        let mut whole = Run::default();
        loop {
            match results.recv_timeout(REDRAW_EVERY) {
                Ok(part) => whole = whole.join(part?),
                Err(RecvTimeoutError::Timeout) => meter.draw(&counters),
                Err(RecvTimeoutError::Disconnected) => return Ok(whole),
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::last_gain;

    #[test]
    fn the_knee_is_the_last_step_that_gains_a_tenth() {
        assert_eq!(last_gain(&[10.0, 19.0, 30.0, 32.0, 31.0]), 2);
        assert_eq!(last_gain(&[10.0, 9.0, 20.0, 21.0]), 2, "one dip is noise");
        assert_eq!(last_gain(&[10.0, 10.6, 11.2, 11.3]), 2, "small gains add up");
        assert_eq!(last_gain(&[0.0, 0.0, 0.0]), 0);
    }
}
