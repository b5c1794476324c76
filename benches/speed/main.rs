//! Times the release build against its peers, on servers of its own. `scripts/bench` runs it.
//!
//! The arguments pick sections; with none, it runs `peers`. The tables are Markdown.

mod browser;
mod data;
mod delay;
mod follow;
mod measure;
mod mixed;
mod peers;
#[path = "../../tests/cli/support/port.rs"]
mod port;
#[path = "../../tests/cli/support/pty.rs"]
mod pty;
mod servers;
mod surface;

use std::process::ExitCode;

type Section = (&'static str, &'static [fn()]);

const SECTIONS: &[Section] = &[
    ("peers", &[peers::commands, peers::keyspace, peers::load_test, peers::decoding]),
    ("commands", &[peers::commands]),
    ("keyspace", &[peers::keyspace]),
    ("load", &[peers::load_test]),
    ("decoding", &[peers::decoding]),
    ("follow", &[follow::catching_up]),
    ("dumps", &[mixed::dumps]),
    ("far", &[mixed::far_away]),
    ("doctor", &[peers::doctor]),
    ("families", &[surface::families]),
    ("small", &[surface::small_tools]),
    ("tools", &[surface::tools]),
    ("scale", &[surface::scale]),
    ("browse", &[browser::scanning]),
    ("delay", &[surface::delay]),
];

fn main() -> ExitCode {
    // `cargo test --all-targets` starts this too, without the flag.
    if !std::env::args().any(|word| word == "--bench") {
        return ExitCode::SUCCESS;
    }
    // Cargo's library path would slow every program's start, and taking it out of each command
    // would put a copy of the environment on the clock.
    // SAFETY: there is no other thread yet.
    unsafe { std::env::remove_var("LD_LIBRARY_PATH") };
    let mut wanted: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if wanted.is_empty() {
        wanted.push("peers".into());
    }
    for program in ["cachectl -V", "redis-cli --version", "redis-server --version", "memcached -V"]
    {
        print!("{}", measure::Job::new(program).output());
    }
    for name in wanted {
        let Some((_, parts)) = SECTIONS.iter().find(|section| section.0 == name) else {
            eprintln!(
                "the sections are {:?}",
                SECTIONS.iter().map(|section| section.0).collect::<Vec<_>>()
            );
            return ExitCode::FAILURE;
        };
        parts.iter().for_each(|part| part());
    }
    ExitCode::SUCCESS
}
