//! A dry run sends only reads, and counts what a real run would.

use std::sync::{Arc, Mutex};

use super::keys;
use crate::scans::relay::{send, with_hook};
use crate::support::Server;

const HASH_WITH_FIELD_TTL: &str = r#"{"format":"cachectl-archive","version":1,"created_at":1700000000000}
{"key":"h","type":"hash","fields":[["name","value",4102444800000]]}
{"end":true,"keys":1}
"#;

#[test]
fn a_dry_run_finds_out_about_field_ttls_with_a_read() {
    let server = Server::redis();
    let sent = Arc::new(Mutex::new(Vec::new()));
    let log = sent.clone();
    let program = with_hook(&server, move |words| {
        log.lock().unwrap().push(words[0].to_owned());
        None
    });
    let outcome = program.line("--read-only import - --dry-run").stdin(HASH_WITH_FIELD_TTL).run();
    outcome.exits(if server.has_command("httl") { 0 } else { 4 });
    let sent = sent.lock().unwrap();
    let is_read = |name: &String| ["HTTL", "EXISTS", "HELLO", "INFO"].contains(&name.as_str());
    assert!(sent.contains(&"HTTL".into()) && sent.iter().all(is_read), "{sent:?}");
}

#[test]
fn a_dry_run_does_not_count_the_deletion_of_a_key_that_has_gone() {
    let (source, copy) = (Server::redis(), Server::redis());
    copy.raw("mset gone 1 stale 1\r\n");
    let address = copy.address();
    // The source is asked for a key by name only after both ends have been compared.
    let program = with_hook(&source, move |words| {
        if words.contains(&"gone") {
            send(&address, "del gone");
        }
        None
    });
    let outcome = program.line(&format!("transfer {} --delete --dry-run --json", copy.url())).run();
    assert_eq!((outcome.json()["deleted"].as_u64(), keys(&copy)), (Some(1), vec!["stale".into()]));
}
