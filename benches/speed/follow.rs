//! How soon `transfer --follow` has caught up after a burst of writes.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};

use crate::data::{Files, KEYS, set_line};
use crate::measure::{Job, Sample, header, reap, row};
use crate::servers::Server;

const WRITES: usize = 3_000_000;
const WRITTEN_KEYS: usize = 100_000;

/// The time is from the last write to exit code 0, with Ctrl-C at that write.
pub fn catching_up() {
    let (source, copy, files) = (Server::redis(), Server::redis(), Files::new());
    let keys = files.resp("keys", (WRITTEN_KEYS..KEYS).map(set_line));
    source.redis_cli("--pipe").stdin(&keys).output();
    // Each write stores another value, so the final `diff` notices any that is lost.
    let (port, set) = (source.port, "set key:__rand_int__ __rand_int__");
    let load = Job::new(&format!(
        "redis-benchmark -p {port} -n {WRITES} -r {WRITTEN_KEYS} -P 64 -q {set}"
    ));
    let rate = || {
        let start = Instant::now();
        load.output();
        format!("{:.0}", WRITES as f64 / start.elapsed().as_secs_f64())
    };
    let alone = rate();

    let mut command = source.cachectl(&format!("transfer {} --follow", copy.url())).command();
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut notes = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(notes.any(|line| line.unwrap().contains("following changes")));
    let followed = rate();
    let start = Instant::now();
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let (code, peak_bytes) = reap(child);
    let sample = Sample { time: start.elapsed(), peak_bytes };
    assert_eq!(code, 0);
    source.cachectl(&format!("diff {}", copy.url())).output();

    header(&["Work", "Writes a second, alone", "While followed", "Caught up after", "Memory"]);
    row(
        "`transfer --follow`, with `redis-benchmark` on 100,000 of 1,000,000 keys",
        [alone, followed, sample.to_string(), sample.memory()],
    );
}
