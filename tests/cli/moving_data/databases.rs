//! `--all-databases`, and URLs that name no database.

use super::{archive, counted, import, number};
use crate::support::{Cluster, Server, cachectl};

const FORMAT_2: &str = include_str!("format-2.jsonl");

fn with_three_databases() -> Server {
    let server = Server::redis();
    server.script("set a 0\nselect 2\nset a 2\nrpush list x y\nselect 11\nhset h f v").ok();
    server
}

#[test]
fn format_2_is_read_whole() {
    let server = Server::redis();
    assert_eq!(counted(&import(&server, "--all-databases", FORMAT_2), "restored"), 4);
    let reads = "get greeting\nselect 2\nget greeting\nllen queue\nselect 15\nhget user:1 name";
    assert_eq!(server.script(reads).ok(), "hello\nOK\nhallo\n3\nOK\nuser-1\n");
    assert!(number(&server, "-n 2 ttl greeting") > 0);
}

#[test]
fn other_databases_are_not_left_out_unless_one_is_named() {
    let (source, copy) = (with_three_databases(), Server::redis());
    for line in
        ["export a.jsonl", &format!("transfer {}", copy.url()), &format!("diff {}", copy.url())]
    {
        for cause in ["databases 2, 11", "/0", "--all-databases"] {
            source.run(line).fails(2, cause);
        }
    }
    import(&copy, "", FORMAT_2).fails(2, "has keys in databases 2, 15");
    assert!(!source.path("a.jsonl").exists());
    assert!(!copy.raw("info keyspace\r\n").contains("keys="));

    let named = cachectl().line(&format!("{}/0 export -", source.url())).run();
    assert!(named.ok().contains(r#""version":1,"#));
    assert_eq!(counted(&source.run("-n 0 export a.jsonl"), "exported"), 1);
    assert!(source.script("select 2\nexport b.jsonl").ok().contains("exported\t2"));
}

#[test]
fn each_key_keeps_its_database() {
    let (source, imported, copied) = (with_three_databases(), Server::redis(), Server::redis());
    let saved = source.run("-n 2 export - --all-databases").ok();
    assert!(saved.contains(r#""version":2,"#) && saved.contains(r#""databases":[0,2,11]"#));
    assert_eq!(counted(&import(&imported, "--all-databases", &*saved), "restored"), 4);
    source.run(&format!("transfer {} --all-databases", copied.url())).ok();
    for copy in [&imported, &copied] {
        assert_eq!(copy.script("get a\nselect 2\nget a").ok(), "0\nOK\n2\n");
        assert_eq!(source.run(&format!("diff {} --all-databases", copy.url())).ok(), "");
    }
    copied.script("select 2\nmove list 3").ok();
    let differences = copied.cachectl().line("diff - --all-databases").stdin(saved).run();
    assert_eq!(differences.exits(1), "2\tlist\tonly-there\t\tlist\n3\tlist\tonly-here\tlist\t\n");
    let itself = source.run(&format!("transfer {}/5 --all-databases", source.url()));
    itself.fails(2, "same server");
}

#[test]
fn a_named_database_takes_its_own_keys_from_an_archive_of_all() {
    let server = Server::redis();
    let run = |line| server.cachectl().line(line).stdin(FORMAT_2).run();
    run("-n 3 import -").fails(2, "but not database 3");
    run("-n 2 import - --all-databases").fails(2, "names database 2");
    import(&server, "--all-databases", archive(&[])).fails(2, "no database numbers");
    run("-n 2 import -").fails(0, "does not cover the keys in databases 0, 15");
    assert_eq!(server.script("dbsize\nselect 2\ndbsize").ok(), "0\nOK\n2\n");
}

#[test]
fn a_destination_without_the_databases_is_refused_before_any_write() {
    let (source, cluster) = (with_three_databases(), Cluster::start());
    let (memcached, small) = (Server::memcached(), Server::redis_with(&["--databases", "4"]));
    for copy in [&memcached, &small, cluster.seed()] {
        import(copy, "--all-databases", FORMAT_2).fails(2, "one database at a time");
        let transfer = source.run(&format!("transfer {} --all-databases", copy.url()));
        transfer.fails(2, "one database at a time");
        assert_eq!(number(copy, "keys --count"), 0);
    }
}

#[test]
fn all_databases_needs_to_see_them() {
    let server = with_three_databases();
    server.raw("acl setuser default -info\r\n");
    server.run("export a.jsonl --all-databases").fails(4, "cannot list the databases");
}

#[test]
fn a_record_must_name_one_of_the_archives_databases() {
    let server = Server::redis();
    for (from, to, cause) in [
        (r#""database":15,"#, "", "line 6: the record has no `database`"),
        (r#""database":15,"#, r#""database":7,"#, "line 6: database 7 is not among"),
        (
            r#"2,"key":"queue","type":"list","part""#,
            r#"0,"key":"queue","type":"list","part""#,
            "line 5",
        ),
    ] {
        import(&server, "--all-databases --dry-run", FORMAT_2.replace(from, to)).fails(3, cause);
    }
    let record = r#"{"database":2,"key":"a","type":"string","value":"1"}"#;
    import(&server, "", archive(&[record])).fails(3, "format 1 cannot have `database`");
}
