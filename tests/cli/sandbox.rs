//! The sandbox: its data, and that it leaves nothing behind.

use std::fs;
use std::path::Path;
use std::process::Command;

use rustix::process::Signal;

use crate::support::{Cachectl, cachectl, wait_until};

fn sandbox(kind: &str, folder: &Path) -> Cachectl {
    cachectl().env("TMPDIR", folder).arg("sandbox").arg(kind)
}

/// Every process of a sandbox has its folder on the command line.
fn is_clean(folder: &Path) -> bool {
    let processes = Command::new("ps").args(["-A", "-ww", "-o", "args"]).output().unwrap().stdout;
    fs::read_dir(folder).unwrap().count() == 0
        && !String::from_utf8_lossy(&processes).contains(folder.to_str().unwrap())
}

#[test]
fn it_runs_a_command_or_a_script_on_sample_data() {
    let folder = tempfile::tempdir().unwrap();
    for kind in ["redis", "memcached"] {
        assert_eq!(sandbox(kind, folder.path()).line("--json get stock:kettle").run().json(), "37");
        assert_eq!(
            sandbox(kind, folder.path()).stdin("incr stock:kettle\nget none\n").run().ok(),
            "38\n\n"
        );
        sandbox(kind, folder.path()).line("get none").run().exits(1);
        assert!(is_clean(folder.path()));
    }
    let types = cachectl()
        .arg("sandbox")
        .stdin("type user:1\ntype queue:emails\ntype tags:kettle\ntype prices\ntype orders\n")
        .run();
    assert_eq!(types.ok(), "hash\nlist\nset\nzset\nstream\n");
}

#[test]
fn no_signal_leaves_anything_behind() {
    let folder = tempfile::tempdir().unwrap();
    for kind in ["redis", "memcached"] {
        for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
            let running = sandbox(kind, folder.path()).line("every 10ms ping").spawn();
            running.wait_for("PONG");
            assert!(!is_clean(folder.path()));
            running.signal(signal);
            running.finish().exits(128 + signal.as_raw());
            if signal == Signal::KILL {
                wait_until("the watchdog has cleaned up", || is_clean(folder.path()));
            }
            assert!(is_clean(folder.path()), "{kind} {signal:?}");
        }
    }
}

#[test]
fn it_says_what_to_install_and_takes_no_target() {
    let folder = tempfile::tempdir().unwrap();
    sandbox("memcached", folder.path())
        .env("PATH", folder.path())
        .line("ping")
        .run()
        .fails(4, "apt install memcached");
    assert!(is_clean(folder.path()));
    cachectl().line("redis+unix:///elsewhere sandbox ping").run().fails(2, "takes no target");
}

#[test]
fn a_save_in_the_background_leaves_nothing_either() {
    let folder = tempfile::tempdir().unwrap();
    for _ in 0..20 {
        sandbox("redis", folder.path()).line("bgrewriteaof").run().ok();
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
