//! Slips that would otherwise pass for a finished job.

use super::{import, keys};
use crate::support::Server;

#[test]
fn a_pattern_that_matches_no_key_is_a_no() {
    let (server, copy) = (Server::redis(), Server::redis());
    server.run("set a 1").ok();
    server.run("export all.jsonl").ok();
    for line in ["import all.jsonl", "export -", &format!("transfer {}", copy.url())] {
        server.run(&format!("{line} --match b*")).fails(1, "no key matches");
        server.run(&format!("{line} --match a*")).ok();
    }
}

#[test]
fn an_archive_is_not_written_under_the_name_of_another_format() {
    let server = Server::redis();
    for name in ["out.csv", "out.CSV.gz", "out.tar.zst"] {
        server.run(&format!("export {name}")).fails(2, "cannot be written as");
        assert!(!server.path(name).exists());
    }
}

#[test]
fn an_id_that_a_spreadsheet_has_rounded_is_no_key() {
    let server = Server::redis();
    import(&server, "--key u:{id}", "id,n\n7,1\n1.23457E+11,2\n")
        .fails(3, "line 3: `id` is 1.23457E+11");
    assert!(keys(&server).is_empty());
    import(&server, "--key u:{id}", "id,n\n12E+34,1.23457E+11\n").ok();
}

#[test]
fn all_databases_is_suggested_only_where_the_destination_has_them() {
    let server = Server::redis();
    server.raw("select 2\r\nset a 1\r\n");
    let transfer = |to: Server| server.run(&format!("transfer {}", to.url()));
    transfer(Server::redis()).fails(2, "--all-databases");
    transfer(Server::memcached()).fails(2, "the destination takes one database");
}
