//! `doctor` and the tools that its fixes name. Each finding is caused on real servers.

mod clusters;
mod costs;
mod every_node;
mod memcached;
mod redis;
mod replicas;
mod stalls;
mod tools;

use std::io::Write;
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::Value;

use crate::support::{Cachectl, Outcome, Server, cachectl, wait_until};

/// Long enough for a loaded machine to answer, where the default is meant for probes.
const PATIENT: &str = "--timeout 60s";

fn parsed(outcome: &Outcome) -> Value {
    serde_json::from_slice(&outcome.stdout).unwrap_or_else(|error| panic!("{error}: {outcome:?}"))
}

/// The report, once the exit code is seen to agree with it.
#[track_caller]
fn examine(program: Cachectl, window: &str) -> Value {
    let outcome =
        program.line(&format!("{PATIENT} --read-only doctor --json --for {window}")).run();
    let report = parsed(&outcome);
    outcome.exits(matches!(report["status"].as_str(), Some("warning" | "critical")).into());
    report
}

#[track_caller]
fn doctor(server: &Server) -> Value {
    examine(server.cachectl(), "50ms")
}

/// The report of a `doctor` in whose window `act` runs.
fn doctor_during<T>(server: &Server, window: &str, act: impl FnOnce() -> T) -> Value {
    server.raw("config resetstat\r\n");
    let running = server.cachectl().line(PATIENT).line("doctor --json --for").arg(window).spawn();
    wait_for_answer(server, "info commandstats", "cmdstat_hello");
    let _held = act();
    parsed(&running.finish())
}

fn find<'a>(rows: &'a Value, column: &str, value: &str) -> Option<&'a Value> {
    rows.as_array().unwrap().iter().find(|row| row[column] == value)
}

#[track_caller]
fn finding<'a>(report: &'a Value, kind: &str, severity: &str, evidence: &str) -> &'a Value {
    let is_it = |found: &&Value| {
        found["kind"] == kind
            && found["severity"] == severity
            && found["message"].as_str().unwrap().contains(evidence)
    };
    let found = report["findings"].as_array().unwrap().iter().find(is_it);
    found.unwrap_or_else(|| panic!("no {severity} {kind} with {evidence:?} in {report:#}"))
}

#[track_caller]
fn assert_no_warning(report: &Value) {
    assert_eq!(report["status"], "ok", "{report:#}");
}

#[track_caller]
fn apply_fix(server: &Server, finding: &Value) {
    server.run(finding["fix"].as_str().unwrap()).ok();
}

/// Runs `doctor` while `request` is sent again and again, until it reports this.
#[track_caller]
fn under_load(
    server: &Server,
    request: impl Fn(usize) -> String + Sync,
    kind: &str,
    severity: &str,
) -> Value {
    let (done, mut report) = (AtomicBool::new(false), Value::Null);
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    thread::scope(|scope| {
        let _stop = Stop(&done);
        scope.spawn(|| {
            for round in (0..).take_while(|_| !done.load(Ordering::Relaxed)) {
                server.raw(request(round));
                thread::sleep(Duration::from_millis(5));
            }
        });
        wait_until(&format!("doctor reports {kind}"), || {
            report = examine(server.cachectl(), "300ms");
            find(&report["findings"], "kind", kind)
                .is_some_and(|found| found["severity"] == severity)
        });
    });
    report
}

/// A connection that has sent this, and reads nothing.
fn connection(server: &Server, request: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.address()).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

#[track_caller]
fn wait_for_answer(server: &Server, request: &str, text: &str) {
    wait_until(&format!("{request} shows {text}"), || {
        server.raw(format!("{request}\r\n")).contains(text)
    });
}

/// A script that keeps the server busy, with its keys.
fn slow_script(millis: u32, keys: &str) -> String {
    // Newer servers freeze TIME within a script, and only they have `os.clock`.
    let now = "local function now() local os, t = rawget(_G, 'os'), redis.call('time') return os and os.clock() * 1000 or t[1] * 1000 + t[2] / 1000 end";
    let count = keys.split_whitespace().count();
    format!(
        "eval \"{now} local stop = now() + {millis} while now() < stop do end\" {count} {keys}\r\n"
    )
}

fn pool(nodes: &[Server]) -> Cachectl {
    let addresses: Vec<_> = nodes.iter().map(Server::address).collect();
    cachectl().arg(format!("memcached://{}", addresses.join(",")))
}

/// `count` memcached items of this size, numbered from `first`.
fn items(size: usize, first: usize, count: usize) -> String {
    let value = "x".repeat(size);
    (first..first + count)
        .map(|number| format!("set {size}:{number} 0 0 {size}\r\n{value}\r\n"))
        .collect()
}
