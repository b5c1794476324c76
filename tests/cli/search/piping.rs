//! Tools in pipelines, and the options that they share.

use crate::support::{Server, both};

#[test]
fn a_closed_pipe_does_not_change_the_answer() {
    let [here, there] = [Server::redis(), Server::redis_with(&["--maxmemory", "1gb"])];
    here.script((0..5000).map(|n| format!("set some:long:key:{n} v\n")).collect::<String>()).ok();
    here.cachectl().in_shell(&format!("cachectl diff {} | head -1", there.url())).exits(1);
    let closed =
        |line: &str| here.cachectl().in_shell(&format!("exec > >(true); wait $!; cachectl {line}"));
    closed(&format!("config diff {}", there.url())).exits(1);
    closed("doctor --for 10ms --require 'items<1'").exits(1);
    closed("grep absent --json").exits(1);
    closed("delete --match absent --yes").exits(1);
    closed("expire --match absent 1h --yes").exits(1);
    closed("locate absent").exits(1);
    closed("grep v").exits(0);
}

#[test]
fn options_for_decoding_leave_a_list_of_keys_plain() {
    let server = Server::redis();
    server.run("set k needle").ok();
    for option in ["--deep", "--decode", "--charset latin1"] {
        assert_eq!(server.run(&format!("grep -l needle {option}")).ok(), "k\n");
        assert_eq!(server.run(&format!("get k {option}")).json(), "needle");
    }
}

#[test]
fn keys_and_analyze_take_match() {
    for server in both() {
        server.script("set a:1 v\nset b:1 v\nset c:1 v\nset d:1 v").ok();
        assert_eq!(server.run("keys --match b:*").ok(), "b:1\n");
        let patterns = "a:* --match b:* --match c:*";
        assert_eq!(server.run(&format!("keys {patterns} --sort name")).ok(), "a:1\nb:1\nc:1\n");
        let report = server.run(&format!("analyze {patterns} --json")).json();
        assert!(report["keys"] == 3 && report["selection"] == patterns, "{report}");
    }
}

#[test]
fn a_pointer_that_starts_with_a_field_gets_a_hint() {
    let server = Server::redis();
    server.run("hset h field {}").ok();
    server.run("edit h --set field/email=1").fails(2, "edit KEY FIELD --set /email=");
}
