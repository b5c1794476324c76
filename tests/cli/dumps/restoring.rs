//! `import` and `transfer` of a dump.

use std::fs;

use super::{add_own_types, each, on, save, server_with_every_type, sorted};
use crate::support::{Cluster, Server};

#[test]
fn a_dump_restores_into_a_server_a_cluster_and_memcached() {
    let source = server_with_every_type(&[]);
    add_own_types(&source);
    let dump = save(&source, "all.rdb");
    let (server, cluster) = (Server::redis(), Cluster::start());
    server.cachectl().line("import -").stdin(fs::read(&dump).unwrap()).run().ok();
    on(&dump).arg("transfer").arg(cluster.seed().url()).run().ok();
    for copy in [&server, cluster.seed()] {
        // A module need not serialize a value in the same way twice.
        assert_eq!(source.run(&format!("diff {} --match '[^o]*'", copy.url())).ok(), "");
        assert_eq!(sorted(&copy.run("keys").ok()), sorted(&source.run("keys").ok()));
    }

    let memcached = Server::memcached();
    let outcome = memcached.cachectl().arg("import").arg(&dump).run();
    assert_eq!(outcome.code, 4);
    assert!(outcome.stderr.contains("left out hash: memcached cannot hold a hash"), "{outcome:?}");
    assert_eq!(memcached.run("get int32").ok().trim(), "-70000");
}

#[test]
fn big_keys_come_in_parts_and_arrive_whole() {
    let (source, copy) = (Server::redis(), Server::redis());
    let value = "v".repeat(300);
    let line = format!("rpush list #{value}\nhset hash f# {value}\nxadd stream #-1 f {value}\n");
    source.script(each(4000, &line)).ok();
    let groups = "xgroup create stream g 0\nxreadgroup group g c count 3500 streams stream >";
    source.script(format!("{groups}\nxtrim stream maxlen 3990\nxdel stream 2000-1")).ok();
    let dump = save(&source, "big.rdb");
    let archive = on(&dump).line("export -").run().text();
    for key in ["list", "hash", "stream"] {
        assert!(archive.matches(&format!("{{\"key\":\"{key}\"")).count() > 1, "{key}");
    }
    copy.cachectl().arg("import").arg(&dump).run().ok();
    assert_eq!(source.run(&format!("diff {}", copy.url())).ok(), "");
    assert_eq!(
        on(&dump).stdin("xlen stream\nllen list\nhlen hash").run().ok(),
        "3989\n4000\n4000\n"
    );
}

#[test]
fn databases_and_prefixes_are_kept_apart() {
    let (source, copy) = (Server::redis(), Server::redis());
    // The staging key of an import that was under way is never copied.
    source.script("set a:1 x\nset b:1 y\nset a:2:cachectl-draft:12345678ABCD x").ok();
    let one = save(&source, "one.rdb");
    source.script("select 2\nset c z").ok();
    let two = save(&source, "two.rdb");
    let import = |options: &str, dump| copy.cachectl().line(&format!("{options} import")).arg(dump);

    import("", &two).run().fails(2, "database 2");
    import("-n 5 --prefix a:", &one).run().ok();
    assert_eq!(copy.run("-n 5 keys").ok(), "a:1\n");
    import("-n 2", &two).run().ok();
    assert_eq!(copy.script("dbsize\nselect 2\nkeys").ok(), "0\nOK\nc\n");
    copy.run("flushall --yes").ok();
    import("", &two).arg("--all-databases").run().ok();
    assert_eq!(source.run(&format!("diff {} --all-databases", copy.url())).ok(), "");
}

#[test]
fn functions_are_named_as_not_restored() {
    let (source, copy) = (Server::redis(), Server::redis());
    let library =
        r##"function load "#!lua name=shop\nredis.register_function('f', function() end)""##;
    let has_functions = source.script(format!("set a 1\n{library}")).code == 0;
    assert_eq!(has_functions, source.has_command("fcall"));
    let outcome = copy.cachectl().line("import --json").arg(save(&source, "f.rdb")).run();
    let named = has_functions.then_some("the function library shop");
    assert_eq!(outcome.json()["not_copied"][0].as_str(), named);
    assert_eq!(outcome.stderr.contains("the function library shop"), has_functions);
    assert_eq!(outcome.json()["restored"], 1);
}
