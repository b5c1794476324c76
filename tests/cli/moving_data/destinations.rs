//! Keys land under the right names with the right TTLs, or the exit code says otherwise.

use std::time::Duration;

use cachectl::backend::Client;
use cachectl::backend::records::Policy;
use cachectl::model::record::{Content, Record, Timestamp};
use cachectl::target::Flags;
use rustix::process::Signal;

use super::{archive, counted, fill, import, number};
use crate::support::{Server, both, cachectl};

#[test]
fn a_destination_that_evicts_stops_the_job_early() {
    let source = Server::redis();
    fill(&source, 12_000, "setrange key:# 999 x");
    let redis = Server::redis_with(&["--maxmemory", "6mb", "--maxmemory-policy", "allkeys-lru"]);
    for copy in [redis, Server::memcached_with(&["-m", "6"])] {
        fill(&copy, 2000, &format!("set own:# {}", "x".repeat(1000)));
        let transfer = |options| source.run(&format!("transfer {} {options}", copy.url()));
        let stopped = transfer("");
        stopped.fails(4, "the destination is full, and has evicted");
        stopped.fails(4, "--allow-eviction");
        assert!(number(&copy, "keys own:* --count") > 1800, "{stopped:?}");
        transfer("--allow-eviction").fails(0, "is full, and evicted");
    }
}

#[test]
fn a_profiles_prefix_holds_at_an_end_that_has_none() {
    let (source, copy) = (Server::redis(), Server::redis());
    source.run("set a:u new").ok();
    copy.run("set u unrelated").ok();
    let profile = |name, server: &Server| {
        format!("[profiles.{name}]\nurl = '{}'\nprefix = '{name}:'\n", server.url())
    };
    std::fs::write(source.path("config"), profile("a", &source) + &profile("b", &copy)).unwrap();
    let command = |line: &str| cachectl().env("CACHECTL_CONFIG", source.path("config")).line(line);
    let url = copy.url();

    command(&format!("@a transfer {url} --replace")).run().ok();
    assert_eq!(copy.script("get a:u\nget u").ok(), "new\nunrelated\n");
    command(&format!("@a diff {url}")).run().ok();
    command("@a transfer @b").run().ok();
    assert_eq!(copy.run("get b:u").ok(), "new");

    source.run("set a:x:v 1").ok();
    command(&format!("@a --prefix x: transfer {url}")).run().ok();
    assert_eq!(copy.script("get a:x:v\ndbsize").ok(), "1\n4\n");

    let saved = command("@a export -").run().ok();
    copy.run("delete a:u").ok();
    import(&copy, "--replace", &*saved).ok();
    assert_eq!(copy.script("get a:u\nget u").ok(), "new\nunrelated\n");
    copy.cachectl().line("diff -").stdin(saved).run().ok();
}

#[test]
fn a_denied_command_stops_the_job_whatever_the_users_name() {
    let (source, copy) = (Server::redis(), Server::redis());
    fill(&source, 5, "set key:# v");
    copy.raw("acl setuser data-access on >pw ~* +@all -set\r\n");
    let outcome = source.run(&format!("transfer redis://data-access:pw@{}", copy.address()));
    outcome.fails(3, "no key was copied");
    assert!(!outcome.stderr.contains("left out"), "{outcome:?}");
}

#[test]
fn a_clock_that_was_ahead_does_not_lengthen_a_ttl() {
    let server = Server::redis();
    let created_at = Timestamp::now().0 + 3_600_000;
    let expires_at = created_at + 600_000;
    let saved = format!(
        r#"{{"format":"cachectl-archive","version":1,"created_at":{created_at}}}
        {{"key":"a","type":"string","expires_at":{expires_at},"value":"1"}} {{"end":true}}"#
    );
    for options in ["", "--replace --fresh-ttl"] {
        assert_eq!(counted(&import(&server, options, &*saved), "restored"), 1);
        assert!((540..=600).contains(&number(&server, "ttl a")));
    }
}

#[test]
fn only_the_reader_of_stdout_may_stop_early() {
    let server = Server::redis();
    fill(&server, 300, "setrange key:# 1000 x");
    let in_shell = |line| server.cachectl().in_shell(line);
    in_shell("cachectl export >(head -c 100)").fails(3, "Broken pipe");
    in_shell("mkfifo f; head -c 100 f & cachectl export f").fails(3, "cannot write f");
    assert_eq!(in_shell("cachectl export - | head -c 1").ok(), "{");
}

#[test]
fn one_writer_stores_and_deletes_in_order_under_a_prefix() {
    for server in both() {
        server.run("set b outside").ok();
        let mut target = Flags::default().other_target(&server.url()).unwrap();
        target.prefix = "p:".into();
        let mut writer = Client::open(target).writer(Policy::default()).unwrap();
        let string = |key: &str, value: &str| {
            Record::whole(key.into(), None, Content::String { value: value.into(), flags: 0 })
        };
        writer.write(vec![string("a", "1"), string("b", "1")]).unwrap();
        writer.confirm().unwrap();
        writer.delete(vec!["a".into(), "b".into()]).unwrap();
        writer.write(vec![string("a", "2")]).unwrap();
        writer.confirm().unwrap();
        assert_eq!((writer.tally().written, writer.tally().deleted), (3, 2));
        assert_eq!(server.script("get p:a\nexists p:b\nget b").ok(), "2\n0\noutside\n");
    }
}

#[test]
fn small_collections_are_the_same_by_restore_script_or_staging_key() {
    let (medium, long) = ("m".repeat(64), "l".repeat(16_384));
    let numbers = (0..600).map(|number| format!("\"{number}\"")).collect::<Vec<_>>().join(",");
    let records = [
        format!(r#""type":"list","items":["","a","a","{medium}","{long}",{numbers}]"#),
        format!(r#""type":"set","members":[{numbers}]"#),
        r#""type":"set","members":["-1","7","007"],"expires_at":4102444800000"#.into(),
        format!(r#""type":"hash","fields":[["a","1"],["{medium}","{long}"]]"#),
        r#""type":"zset","scores":[["a","-inf"],["b",0.1],["c",1e300]]"#.into(),
    ];
    let records: Vec<_> =
        records.iter().zip(0..).map(|(rest, key)| format!(r#"{{"key":"{key}",{rest}}}"#)).collect();
    let saved = archive(&records.iter().map(String::as_str).collect::<Vec<_>>());
    for (denied, used) in [("-sort", "restore"), ("-restore", "eval"), ("-restore -eval", "rename")]
    {
        let server = Server::redis();
        server.raw(format!("set 0 old\r\nacl setuser default {denied}\r\n"));
        let first = import(&server, "", &*saved);
        assert_eq!((counted(&first, "restored"), counted(&first, "existing")), (4, 1));
        assert_eq!(counted(&import(&server, "--replace", &*saved), "restored"), 5);
        server.cachectl().line("diff -").stdin(&*saved).run().ok();
        assert_eq!(number(&server, "dbsize"), 5);
        let commands = server.raw("info commandstats\r\n");
        assert!(commands.contains(&format!("cmdstat_{used}:calls=")), "{commands}");
        assert_eq!(commands.contains("cmdstat_hset"), used != "restore");
    }
}

#[test]
fn a_repeated_member_is_stored_once() {
    let server = Server::redis();
    let records = [
        r#"{"key":"h","type":"hash","fields":[["a","1"],["b","1"],["a","2"]]}"#,
        r#"{"key":"s","type":"set","members":["a","b","a"]}"#,
        r#"{"key":"z","type":"zset","scores":[["a",1],["b",1],["a",2]]}"#,
    ];
    import(&server, "", archive(&records)).ok();
    assert_eq!(server.script("hlen h\nhget h a\nscard s\nzcard z").ok(), "2\n2\n2\n2\n");
}

#[test]
fn a_full_memcached_that_may_not_evict_keeps_its_old_values() {
    let server = Server::memcached_with(&["-m", "2", "-M"]);
    server.raw(
        (0..30_000).map(|key| format!("set {key} 0 0 3 noreply\r\nold\r\n")).collect::<String>(),
    );
    let record =
        |key| format!(r#"{{"key":"{key}","type":"string","value":"{}"}}"#, "n".repeat(500));
    let before = number(&server, "keys --count");
    // Each slab class gets one page even on a full server, so these need more than that.
    let records: Vec<_> = (0..4000).map(record).collect();
    let saved = archive(&records.iter().map(String::as_str).collect::<Vec<_>>());
    import(&server, "--replace", saved).fails(3, "memory");
    assert_eq!(number(&server, "keys --count"), before);
}

#[test]
fn a_ttl_does_not_grow_while_the_destination_is_slow_to_take_the_write() {
    for server in both() {
        let target = Flags::default().other_target(&server.url()).unwrap();
        let mut writer = Client::open(target).writer(Policy::default()).unwrap();
        let in_seconds = |seconds| Some(Timestamp::now().after(Duration::from_secs(seconds)));
        let string = Content::String { value: "v".into(), flags: 0 };
        let mut contents = vec![string];
        if server.is_redis() {
            // One is restored, and the other needs a script for its repeated member.
            contents.extend([Content::List(vec!["a".into()]), Content::Set(vec!["a".into(); 2])]);
        }
        let records = |name: &str, expires_at| {
            let record =
                |(at, content)| Record::whole(format!("{name}{at}").into(), expires_at, content);
            contents.iter().cloned().enumerate().map(record).collect()
        };
        // The first keys of each type make the writer wait for the server.
        writer.write(records("first", None)).unwrap();
        writer.confirm().unwrap();
        server.signal(Signal::STOP);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(Duration::from_secs(4));
                server.signal(Signal::CONT);
            });
            let (long, short) = (records("long", in_seconds(100)), records("short", in_seconds(1)));
            writer
                .write([long, short].into_iter().flat_map(Vec::<Record>::into_iter).collect())
                .unwrap();
            writer.confirm().unwrap();
        });
        assert!(writer.take_left_out().is_empty());
        for at in 0..contents.len() {
            let ttl = || number(&server, &format!("ttl long{at}"));
            assert!((60..=98).contains(&ttl()), "{}", ttl());
            assert_eq!(number(&server, &format!("exists short{at}")), 0);
        }
    }
}
