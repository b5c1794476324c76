//! A file as the target.

use std::fs;
use std::io::Write;

use cachectl::backend::Client;
use cachectl::backend::records::Batcher;
use cachectl::model::record::Content;
use cachectl::target::Target;

use super::{AT_ONCE, add_own_types, each, on, save, server_with_every_type, sorted};
use crate::support::{Cluster, Server, cachectl};

const READS: &str = "get text\nget empty\nget int64\nget compressed\nget missing\nget 123\nget list
    mget text list missing int8\nexists text missing hash\nttl text\nttl missing\ndbsize
    type text\ntype hash\ntype stream\ntype zset\ntype missing\nstrlen compressed\ngetrange text 1 -2
    hgetall hash\nhget hash b\nhget hash c\nhget hash:long f77\nhmget hash a x a\nhkeys hash\nhvals hash
    hlen hash:long\nhexists hash a\nhstrlen hash:wide f\nhget text a\nhgetall missing
    lrange list 0 -1\nlrange list:long -3 5000\nlrange list 3 1\nlrange list:large 0 -1\nlrange list a b
    lindex list -2\nlindex list 99\nlindex list -99\nllen list:long\nllen missing
    smembers set:64\nscard set:long\nsismember set a\nsmismember set:16 -2 3
    zrange zset 0 -1 withscores\nzrange zset:long 5 9 rev\nzrevrange zset 0 2\nzcard zset:long
    zrange zset (1 +inf byscore limit 1 2\nzrange zset 2.5 -inf byscore rev withscores
    zrangebyscore zset:long 3 (6.5\nzrange zset:names [b (d bylex\nzrevrangebylex zset:names + (b
    zscore zset c\nzmscore zset low none
    xrange stream - +\nxrange stream 148 (152-1\nxrange stream (5-1 + count 2\nxrevrange stream + - count 3
    xlen stream\nxlen stream:empty\nselect 1\nget text\ndbsize\n";

#[test]
fn a_dump_and_an_archive_answer_as_their_server_does() {
    let server = server_with_every_type(&[]);
    let expected = server.cachectl().arg("--json").stdin(READS).run();
    let keys = server.run("keys").ok();
    let dump = save(&server, "plain.rdb");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&fs::read(&dump).unwrap()).unwrap();
    fs::write(server.path("packed.rdb.gz"), gzip.finish().unwrap()).unwrap();
    server.run("export plain.jsonl").ok();
    on(&dump).line("export packed.jsonl.zst").run().ok();
    for name in ["plain.rdb", "packed.rdb.gz", "plain.jsonl", "packed.jsonl.zst"] {
        let file = server.path(name);
        let answers = on(&file).arg("--json").stdin(READS).run();
        assert_eq!((answers.text(), answers.code), (expected.text(), expected.code), "{name}");
        assert_eq!(sorted(&on(&file).line("keys").run().ok()), sorted(&keys), "{name}");
        assert_eq!(on(&file).line("hget hash:long f599").run().ok().trim(), "v599", "{name}");
    }
}

#[test]
fn a_dump_of_every_type_equals_its_server() {
    let server = server_with_every_type(&[]);
    let own_types = add_own_types(&server);
    let dump = save(&server, "all.rdb");
    assert_eq!(server.run("diff all.rdb").ok(), "");
    assert_eq!(on(&dump).line(&format!("diff {}", server.url())).run().ok(), "");
    for name in own_types {
        let listed = on(&dump).line(&format!("keys 'own:*' --type {name}")).run().ok();
        assert_eq!(listed, format!("own:{name}\n"));
    }

    server.script("hset hash:long f7 other\nxack stream readers 0-1\ndelete int8").ok();
    let differences = server.run("diff all.rdb").exits(1);
    let keys = sorted(&differences).into_iter().flat_map(|line| line.split('\t').next());
    assert_eq!(keys.collect::<Vec<_>>(), ["hash:long", "int8", "stream"]);
}

#[test]
fn inspect_shows_what_the_server_shows() {
    let server = server_with_every_type(&[]);
    let dump = save(&server, "all.rdb");
    for key in ["text", "int16", "compressed", "list:long", "set:64", "zset:long", "hash", "stream"]
    {
        let line = format!("inspect {key} --json");
        let (live, saved) = (server.run(&line).json(), on(&dump).line(&line).run());
        assert!(saved.stderr.contains("estimate"), "{saved:?}");
        for figure in ["type", "length", "encoding", "truncated", "preview"] {
            assert_eq!(saved.json()[figure], live[figure], "{figure} of {key}");
        }
    }
}

#[test]
fn a_file_shows_the_cache_as_it_was_when_it_was_written() {
    let server = Server::redis_with(&["--maxmemory-policy", "allkeys-lru"]);
    server.script("set brief v PX 900\nset lasting v").ok();
    let payload = server.run("dump lasting").stdout;
    let restore = format!("restore idle 0 \"{}\" IDLETIME 5000", payload.escape_ascii());
    server.script(restore).ok();
    let dump = save(&server, "then.rdb");
    crate::support::wait_until("the key expires", || server.run("exists brief").code == 1);
    let left: u64 = on(&dump).line("pttl brief").run().ok().trim().parse().unwrap();
    assert!((1..=1900).contains(&left), "{left}");
    assert_eq!(on(&dump).line("keys --idle 1h").run().ok(), "idle\n");

    // Two files are compared as of the later one, and not as of now.
    on(&dump).line("export without.jsonl --match '[^b]*'").run().ok();
    assert!(on(&dump).line("diff without.jsonl").run().exits(1).starts_with("brief\t"));
}

#[test]
fn every_spelling_names_the_file_and_its_content_decides_the_format() {
    let server = Server::redis();
    server.script("set a 0\nselect 3\nset a 3").ok();
    let folder = save(&server, "backup").parent().unwrap().to_owned();
    fs::copy(folder.join("backup"), folder.join("misnamed.jsonl")).unwrap();
    fs::write(folder.join("config.toml"), "[profiles.night]\nurl = 'file:backup'").unwrap();
    let run = |line: &str| {
        cachectl()
            .in_folder(&folder)
            .env("CACHECTL_CONFIG", folder.join("config.toml"))
            .line(line)
            .run()
    };
    for target in ["file:backup", "misnamed.jsonl", "-u ./misnamed.jsonl", "@night"] {
        assert_eq!(run(&format!("{target} get a")).ok().trim(), "0", "{target}");
        assert_eq!(run(&format!("{target} -n 3 get a")).ok().trim(), "3", "{target}");
    }
    run("absent.rdb keys").fails(3, "absent.rdb");
    run("file:backup export one.jsonl").fails(2, "database 3");
    run("file:backup export all.jsonl --all-databases").ok();
    assert_eq!(run("all.jsonl -n 3 get a").ok().trim(), "3");
}

#[test]
fn a_file_refuses_writes_and_what_needs_a_server() {
    let server = Server::redis();
    server.run("set a 1").ok();
    let dump = save(&server, "a.rdb");
    let before = fs::read(&dump).unwrap();
    let writes = ["set a 2", "delete a", "flush --yes", "delete --match '*' --yes", "import a.rdb"];
    for line in
        writes.into_iter().chain(["stats", "nodes", "top", "bitcount a", "multi", "export b.rdb"])
    {
        assert_eq!(on(&dump).line(line).run().code, 2, "{line}");
    }
    on(&dump).line("delete --match '*'").run().fails(2, "read-only");
    assert_eq!(server.run("transfer a.rdb").code, 2);
    assert_eq!(fs::read(&dump).unwrap(), before);
}

#[test]
fn a_prefix_confines_a_file_and_an_archive_keeps_its_keys_names() {
    let server = Server::redis();
    server.script("set a:1 x\nset b:1 y").ok();
    assert_eq!(on(&save(&server, "all.rdb")).line("--prefix a: keys").run().ok(), "1\n");
    server.run("--prefix b: export b.jsonl").ok();
    assert_eq!(
        on(&server.path("b.jsonl")).stdin("keys\nget b:1\nget a:1").run().ok(),
        "b:1\ny\n\n"
    );
}

#[test]
fn named_keys_are_read_from_a_dump() {
    let server = Server::redis();
    server.script("set a 1\nrpush b x\nset c 3").ok();
    let client = Client::open(Target::file(save(&server, "all.rdb")));
    let (sender, batches) = std::sync::mpsc::channel();
    let mut out = Batcher::new(10, move |batch| {
        sender.send(batch).unwrap();
        Ok(())
    });
    let names = ["b", "absent", "a"].map(Vec::from);
    assert_eq!(client.key_reader().unwrap().read(names.into(), &mut out).unwrap(), [b"absent"]);
    let records = batches.try_iter().flat_map(|batch| batch.records);
    let contents =
        [Content::List(vec![b"x".into()]), Content::String { value: b"1".into(), flags: 0 }];
    assert_eq!(records.map(|record| record.content).collect::<Vec<_>>(), contents);
}

#[test]
fn a_session_reads_the_file_through_once_and_keeps_it_open() {
    let server = Server::redis();
    server.script(each(20_000, "set k# v#\n")).ok();
    let dump = save(&server, "big.rdb");
    // A pass for each key would take minutes.
    let answers = on(&dump).stdin(each(5000, "get k#\n")).run().ok();
    assert_eq!(answers, each(5000, "v#\n"));

    let mut terminal = on(&dump).on_terminal(120, 24);
    terminal.wait_for("file ");
    terminal.send("get k19998\r");
    terminal.wait_for("v19998");
    server.run("set k19999 newer").ok();
    save(&server, "big.rdb");
    terminal.send("get k19999\r");
    terminal.wait_for("v19999");
}

#[test]
fn a_folder_joins_the_dumps_of_a_cluster() {
    let cluster = Cluster::start_with(AT_ONCE);
    let seed = cluster.seed();
    seed.script(each(300, "set k# v#\n")).ok();
    fs::create_dir(seed.path("night")).unwrap();
    for (at, node) in cluster.nodes.iter().enumerate() {
        seed.run(&format!("export night/{at}.rdb.zst --node {}", node.address())).ok();
    }
    let folder = || cachectl().arg(format!("file:{}", seed.path("night").display()));
    assert_eq!(folder().stdin("dbsize\nget k1\nget k2\nget k3").run().ok(), "300\nv1\nv2\nv3\n");
    assert_eq!(seed.run("diff file:night").ok(), "");

    fs::copy(seed.path("night/0.rdb.zst"), seed.path("night/replica.rdb.zst")).unwrap();
    folder().line("analyze").run().fails(4, "both have the key");
}
