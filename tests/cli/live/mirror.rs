//! `transfer --delete`, and `diff` between servers that are in use.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::lua;
use crate::support::{Mischief, Proxy, Server, both, wait_until};

#[test]
fn delete_needs_consent_and_writes_only_what_differs() {
    for (source, copy) in both().into_iter().zip(both().into_iter().rev()) {
        source.script("set k:same 1\nset k:changed 2\nset k:new 3\nset other 4\n").ok();
        copy.script("set k:same 1\nset k:changed 0\nset k:stale 0\nset own 0\n").ok();
        let run = |options| {
            source.run(&format!("transfer {} --delete --match k:* {options}", copy.url()))
        };
        let counts = json!({"copied": 2, "deleted": 1, "left_out": 0, "other_databases": []});
        run("").fails(2, "delete every key matching");
        run("--yes --read-only").fails(2, "read-only");
        assert_eq!(run("--dry-run --json").json(), counts);
        assert_eq!(copy.run("get k:stale k:changed").ok(), "k:stale\t0\nk:changed\t0\n");
        assert_eq!(run("--yes --json").json(), counts);
        assert_eq!(copy.run("get k:changed k:new own").ok(), "k:changed\t2\nk:new\t3\nown\t0\n");
        assert_eq!(copy.run("keys --count").ok(), "4\n");
        assert_eq!(run("--yes --json").json()["copied"], 0);
    }
}

#[test]
fn nothing_is_deleted_after_an_incomplete_listing() {
    let (source, copy) = (Server::redis(), Server::redis());
    lua(&source, "for i = 1, 5000 do redis.call('set', 'key:' .. i, i) end");
    copy.raw("set a-stale-key 1\r\n");
    let line = format!("transfer {} --delete --yes", copy.url());
    let proxy = Proxy::start(&source, Mischief::CutRepliesAfter(40_000));
    proxy.cachectl().line(&line).run().exits(4);

    let never_synced = Server::redis_with(&[
        "--replicaof",
        "127.0.0.1",
        &source.port.to_string(),
        "--masterauth",
        "wrong",
    ]);
    never_synced.run(&line).exits(4);
    assert_eq!(copy.raw("exists a-stale-key\r\n"), ":1\r\n");
}

#[test]
fn a_key_that_the_source_denies_is_not_deleted() {
    let (source, copy) = (Server::redis(), Server::redis());
    source.raw("mset open 1 secret 2\r\nacl setuser limited on nopass ~open +@all\r\n");
    copy.raw("set secret 2\r\n");
    let line = format!("transfer {} --delete --yes", copy.url());
    super::as_user("limited", &source.address()).line(&line).run().fails(4, "left out secret");
    assert_eq!(copy.raw("exists open secret\r\n"), ":2\r\n");
}

#[test]
fn diff_does_not_report_a_write_that_is_on_its_way() {
    let (here, there) = (Server::redis(), Server::redis());
    here.raw("mset late 1 lost 1\r\n");
    there.raw("set other 1\r\n");
    let running = here.cachectl().line(&format!("diff {}", there.url())).spawn();
    wait_until("diff has listed the other side", || {
        there.raw("info commandstats\r\n").contains("cmdstat_scan")
    });
    there.raw("set late 1\r\ndel other\r\n");
    let outcome = running.finish();
    assert_eq!(outcome.exits(1).lines().count(), 1, "{outcome:?}");
    assert!(outcome.text().starts_with("lost\tonly-here"));
}

#[test]
fn diff_tells_a_key_that_keeps_changing_from_one_that_is_not_followed() {
    let (here, there, is_done) = (Server::redis(), Server::redis(), AtomicBool::new(false));
    here.raw("mset busy 1000000 stuck 1\r\n");
    there.raw("mset busy 0 stuck 0\r\n");
    let diff = |key| here.run(&format!("diff {} --match {key}", there.url()));
    let [busy, stuck] = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(SeqCst) {
                here.raw("incr busy\r\nincr stuck\r\n");
                there.raw("incr busy\r\n");
                thread::sleep(Duration::from_millis(20));
            }
        });
        let outcomes =
            ["busy", "stuck"].map(|key| scope.spawn(move || diff(key))).map(|job| job.join());
        is_done.store(true, SeqCst);
        outcomes.map(Result::unwrap)
    });
    busy.fails(4, "1 key kept changing");
    assert!(busy.text().is_empty() && stuck.exits(1).starts_with("stuck\tvalue"));
}

#[test]
fn diff_by_prefix_accounts_for_every_difference() {
    let (here, there) = (Server::redis(), Server::redis());
    here.raw("mset user:1 a user:2 a user:3 a user:4 a cart:1 a 17 a\r\nexpire user:1 999\r\n");
    there.raw("mset user:1 b user:4 a user:5 a cart:1 a\r\n");
    assert_eq!(
        here.run(&format!("diff {} --by prefix --csv", there.url())).exits(1).replace('\r', ""),
        "prefix,keys,different,only_here,only_there\nuser:*,4,1,2,1\n*,1,0,1,0\n"
    );
}

#[test]
fn field_ttls_are_stored_with_whichever_command_the_destination_has() {
    let source = Server::redis();
    let has_field_ttls = source.has_command("hpexpire");
    let archive = r#"{"format":"cachectl-archive","version":1,"created_at":1}
        {"key":"h","type":"hash","fields":[["f","v",4000000000000]]}
        {"end":true}"#;
    for missing in ["hpttl", "hpexpire"] {
        let options = ["--rename-command", missing, ""];
        let copy = Server::redis_with(if has_field_ttls { &options } else { &[] });
        let outcome = copy.cachectl().line("import -").stdin(archive).run();
        outcome.exits(if has_field_ttls { 0 } else { 4 });
        let expiry = copy.raw("hexpiretime h fields 1 f\r\n");
        assert_eq!(expiry.contains(":400000000"), has_field_ttls, "{expiry}");
    }
}
