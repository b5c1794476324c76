//! What `diff` finds, and what it lets pass.

use serde_json::json;

use super::{archive, assert_equal, fill};
use crate::support::{Server, both};

fn pair(common: &str, here: &str, there: &str) -> [Server; 2] {
    [here, there].map(|own| {
        let server = Server::redis();
        server.script(format!("{common}\n{own}")).ok();
        server
    })
}

#[test]
fn every_kind_of_difference_is_listed_in_key_order() {
    let [here, there] = pair(
        "set same 1\nxadd stream 1-1 a b\nxgroup create stream g 0",
        "set a 1\nset type 1\nset value 1\nrpush list a b\nzadd zset 0.1 a\nhset hash a bc\n\
         sadd set a b\nset ttl 1 --ttl 1h",
        "set \"a\\x00\" 1\nsadd type 1\nset value 22\nrpush list b a\nzadd zset 0.10000000000000002 a\n\
         hset hash ab c\nsadd set b a\nset ttl 1\nxreadgroup group g c streams stream >",
    );
    let outcome = here.run(&format!("diff {}", there.url()));
    outcome.fails(1, "2 keys equal, 7 different, 1 only here, 1 only there");
    let text = outcome.text();
    let (before, after) = text.split_once("ttl\tttl\t3").unwrap();
    assert_eq!(
        before,
        "a\tonly-here\tstring\t\n\"a\\x00\"\tonly-there\t\tstring\nhash\tvalue\t1\t1\n\
         list\tvalue\t2\t2\nstream\tvalue\t1\t1\n"
    );
    assert_eq!(
        &after[3..],
        "\t-1\ntype\ttype\tstring\tset\nvalue\tvalue\t1\t2\nzset\tvalue\t1\t1\n"
    );
    assert_eq!(here.run(&format!("diff {} --match s[ae]* --json", there.url())).json(), json!([]));
}

#[test]
fn ttls_have_a_tolerance() {
    let [here, there] = pair("", "set a 1 --ttl 1h", "set a 1 --ttl 70m");
    here.run(&format!("diff {}", there.url())).exits(1);
    here.run(&format!("diff {} --ttl-tolerance 15m", there.url())).ok();
}

#[test]
fn flags_count_across_backends() {
    let [redis, memcached] = both();
    redis.run("set a 1").ok();
    memcached.run("set a 1 --flags 8").ok();
    assert_eq!(redis.run(&format!("diff {}", memcached.url())).exits(1), "a\tflags\t0\t8\n");
}

#[test]
fn an_archive_is_compared_as_it_would_be_restored() {
    let server = Server::redis();
    server.run("hset h a 1").ok();
    let diff = |records: &[&str]| server.cachectl().line("diff -").stdin(archive(records)).run();
    let expired = r#"{"key":"gone","type":"string","value":"","expires_at":1}"#;
    diff(&[expired, r#"{"key":"h","type":"hash","fields":[["a","1"],["b","2",1]]}"#])
        .fails(0, "the file has 1 key whose TTL has run out");
    let expiring = diff(&[r#"{"key":"h","type":"hash","fields":[["a","1",4102444800000]]}"#]);
    assert!(expiring.exits(1).starts_with("h\tfield-ttl\t-1\t"));
    diff(&["{"]).fails(3, "line 2");
}

#[test]
fn one_field_among_many_parts_is_noticed() {
    let [here, there] = pair("", "", "");
    for server in [&here, &there] {
        fill(server, 5000, "hset big field-# #");
    }
    assert_equal(&here, &there);
    there.run("hset big field-77 other").ok();
    assert_eq!(here.run(&format!("diff {}", there.url())).exits(1), "big\tvalue\t5000\t5000\n");
}

#[test]
fn the_database_at_the_other_end_is_not_called_left_out() {
    let server = Server::redis();
    server.script("set a 1\nselect 1\nset a 1\nselect 2\nset a 1").ok();
    for tool in ["diff", "transfer"] {
        server.run(&format!("-n 0 {tool} {}/1", server.url())).fails(0, "the keys in database 2\n");
    }
}
