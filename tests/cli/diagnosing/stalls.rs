//! The waits that cachectl itself sits through.

use std::io::Read;

use rustix::process::Signal;

use super::*;
use crate::support::{Cluster, Mischief, Proxy, both};

/// Long enough to be a warning, however late the program starts.
const STALL: Duration = Duration::from_secs(4);

fn pause(server: &Server, login: &str) {
    let _ = connection(server, &format!("{login}client pause {} all\r\n", STALL.as_millis()))
        .read(&mut [0]);
}

#[test]
fn a_stall_at_the_greeting_is_a_finding_and_the_latency() {
    let servers = both();
    servers.iter().for_each(|server| server.signal(Signal::STOP));
    let running = servers.each_ref().map(|server| {
        ["doctor --for 1ms --require latency_ms<100", "nodes"]
            .map(|line| server.cachectl().line(PATIENT).line(line).arg("--json").spawn())
    });
    thread::sleep(STALL);
    servers.iter().for_each(|server| server.signal(Signal::CONT));
    for programs in running {
        let [report, nodes] = programs.map(|program| parsed(&program.finish()));
        finding(&report, "stalled", "warning", "waited");
        finding(&report, "requirement", "critical", "latency_ms");
        assert!(nodes[0]["findings"] == "stalled", "{nodes}");
        assert!(nodes[0]["latency_ms"].as_f64() > Some(1000.0), "{nodes}");
    }
}

#[test]
fn a_pause_is_found_at_the_login_and_at_the_second_sample() {
    let server = Server::redis_with(&["--requirepass", "secret"]);
    pause(&server, "auth secret\r\n");
    let report = examine(server.cachectl().env("CACHECTL_PASSWORD", "secret"), "1ms");
    finding(&report, "stalled", "warning", "paused");

    let server = Server::redis();
    let running = server.cachectl().line(PATIENT).line("doctor --for 2s --json").spawn();
    wait_for_answer(&server, "info commandstats", "cmdstat_config");
    pause(&server, "");
    finding(&parsed(&running.finish()), "stalled", "warning", "paused");
}

#[test]
fn a_stalled_seed_is_found_under_the_address_that_it_announces() {
    let cluster = Cluster::start();
    let alias = Proxy::start(cluster.seed(), Mischief::None);
    pause(cluster.seed(), "");
    let report = examine(alias.cachectl(), "1ms");
    assert_eq!(finding(&report, "stalled", "warning", "")["node"], cluster.seed().address());
}

#[test]
fn a_far_link_is_no_stall() {
    for server in both() {
        let far = Proxy::start(&server, Mischief::Delay(Duration::from_millis(600)));
        assert_no_warning(&examine(far.cachectl(), "1ms"));
        assert_eq!(
            far.cachectl().line(PATIENT).line("nodes --json").run().json()[0]["health"],
            "ok"
        );
    }
}
