//! memcached keys that are too long for base64.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::support::Server;

#[test]
fn a_long_key_with_control_characters_is_like_any_other() {
    let (server, copy) = (Server::memcached(), Server::memcached());
    let name = "\x01".repeat(248);
    server.raw(format!("set a:{name} 7 0 1\r\nv\r\n"));
    assert_eq!(server.run("expire --match a:* 1h --no-ttl --yes").ok(), "1\n");
    assert_eq!(server.run("rename --match a:* b:* --yes").ok(), "1\n");
    server.run(&format!("transfer {} --delete --yes", copy.url())).ok();
    assert!(copy.raw(format!("mg b:{name} f t\r\n")).starts_with("HD f7 t3"));
    assert_eq!(server.run("delete --match * --min-size 1 --yes").ok(), "1\n");
}

/// Only the binary protocol can store a long key with a space.
fn store_unreachable_key(server: &Server) {
    let key = format!("a: {}", "k".repeat(200));
    let mut set = [0; 32];
    (set[0], set[1], set[3], set[4], set[11]) = (0x80, 1, key.len() as u8, 8, 8 + key.len() as u8);
    let mut connection = TcpStream::connect(server.address()).unwrap();
    connection.write_all(&[&set, key.as_bytes()].concat()).unwrap();
    connection.read_exact(&mut [0; 24]).unwrap();
}

#[test]
fn a_key_that_no_command_can_name_is_left_out_and_the_others_are_done() {
    let server = Server::memcached();
    store_unreachable_key(&server);
    std::fs::write(server.path("list"), server.run("keys").ok() + "a:1\na:2\n").unwrap();
    for (line, printed, left) in [
        ("delete --match a:* --yes", "2\n", "1\n"),
        ("delete --match a:* --no-ttl --yes", "2\n", "1\n"),
        ("delete --keys-from list --yes", "2\n", "1\n"),
        ("--prefix a: flush --yes", "", "1\n"),
        ("grep v -c", "a:1\t1\n", "3\n"),
        ("rename --match a:* b:* --yes", "2\n", "1\n"),
    ] {
        server.script("set a:1 v\nset a:2 w").ok();
        let outcome = server.run(line);
        outcome.fails(4, "at most 186");
        assert_eq!(outcome.text(), printed, "{line}");
        assert_eq!(server.run("keys a:* --count").ok(), left, "{line}");
    }
}
