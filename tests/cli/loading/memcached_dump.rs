use std::fs;

use super::{get, import, keys, ttl};
use crate::support::{Server, both};

/// What `memcached-tool dump` of memcached 1.6.18 wrote.
const DUMP: &[u8] = include_bytes!("memcached-tool.dump");

#[test]
fn a_dump_keeps_values_flags_and_expiry_times() {
    let server = Server::memcached();
    server.run("set victim alive").ok();
    fs::write(server.path("saved"), DUMP).unwrap();
    assert_eq!(server.run("import saved --json").json()["restored"], 5);
    assert_eq!(keys(&server), ["binary", "empty", "flagged", "later", "trap", "victim"]);
    assert_eq!(get(&server, "trap"), "x\r\ndelete victim");
    assert_eq!(server.run("get binary").stdout, b"\0\xff\n");
    assert!(server.raw("get flagged\r\n").starts_with("VALUE flagged 7 2\r\n"));
    assert_eq!(ttl(&server, "trap"), -1);
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
    assert!((now + ttl(&server, "later") - 2_100_000_000).abs() < 60);
}

#[test]
fn a_dump_goes_into_redis_as_an_archive_does() {
    let server = Server::redis();
    import(&server, "", DUMP).fails(4, "--drop-flags");
    assert_eq!(import(&server, "--drop-flags --json", DUMP).json()["existing"], 4);
    assert_eq!(get(&server, "flagged"), "hi");
}

#[test]
fn expiry_times_are_read_as_memcached_reads_them() {
    for server in both() {
        let file =
            "Dumping memcache contents\nadd past 0 2592001 1\r\na\r\nset soon 0 600 1\r\nb\r\n";
        assert_eq!(import(&server, "--json", file).json()["expired"], 1);
        assert!((500..=600).contains(&ttl(&server, "soon")));
    }
}

#[test]
fn a_damaged_dump_writes_nothing() {
    let server = Server::memcached();
    for (rest, cause) in [
        ("add b 0 0 9\r\nshort", "line 4: the file ends"),
        ("add b 0 0 1\r\nlong\r\n", "line 4: no value of 1 bytes"),
        ("add b 0 0 4\na\nb\n", "line 4: no value of 4 bytes"),
        ("flush_all\r\n", "line 4: this is not"),
        ("add a 0 0 1\r\nb\r\n", "line 4: the key `a` is also on line 1"),
    ] {
        import(&server, "", format!("add a 0 0 3\r\na\nb\r\n{rest}")).fails(3, cause);
    }
    assert!(keys(&server).is_empty());
}
