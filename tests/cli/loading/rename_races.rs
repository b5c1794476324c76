//! Another client writes between the steps of a rename.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use super::{get, keys, ttl};
use crate::scans::relay::{send, with_hook};
use crate::support::{Outcome, Server, cachectl};

/// Renames `a:*` to `b:*` as if across slots. `writes` run just before the first deletion.
fn across_slots(server: &Server, options: &str, writes: &'static [&'static str]) -> Outcome {
    let (address, writes) = (server.address(), Mutex::new(writes.iter()));
    let program = with_hook(server, move |words| {
        if is_deletion(words) {
            writes.lock().unwrap().by_ref().for_each(|write| send(&address, write));
        }
        words[0]
            .starts_with("RENAME")
            .then(|| "-CROSSSLOT Keys don't hash to the same slot\r\n".into())
    });
    program.line("rename --match a:* b:* --yes").line(options).run()
}

fn is_deletion(words: &[&str]) -> bool {
    matches!(words, ["EVAL", script, ..] if script.contains("UNLINK")) || words[0] == "UNLINK"
}

fn with_and_without_scripts() -> [Server; 2] {
    let servers = [Server::redis(), Server::redis()];
    servers[1].raw("acl setuser default -@scripting\r\n");
    servers
}

#[test]
fn a_write_between_the_copy_and_the_deletion_is_kept() {
    for server in with_and_without_scripts() {
        let race = |writes| {
            server.script("flush --yes\nset a:1 old\n").ok();
            across_slots(&server, "", writes)
        };
        race(&["set a:1 new"]).ok();
        assert_eq!((keys(&server), get(&server, "b:1")), (vec!["b:1".into()], "new".into()));
        race(&["expire a:1 600"]).ok();
        assert!((500..=600).contains(&ttl(&server, "b:1")));
        race(&["del a:1"]).exits(1);
        assert!(keys(&server).is_empty());
        race(&["set a:1 one", "set b:1 other"]).fails(4, "both it and its copy");
        assert_eq!([get(&server, "a:1"), get(&server, "b:1")], ["one", "other"]);
    }
}

#[test]
fn the_filter_is_checked_at_the_moment_of_the_rename() {
    for server in with_and_without_scripts() {
        server.script("set a:1 v\nset a:2 v\n").ok();
        let is_change = |words: &[&str]| matches!(words[0], "EVAL" | "WATCH");
        let (address, writes) = (server.address(), Mutex::new(Some("expire a:1 600")));
        let program = with_hook(&server, move |words| {
            let write = writes.lock().unwrap().take_if(|_| is_change(words));
            write.into_iter().for_each(|write| send(&address, write));
            None
        });
        program.line("rename --match a:* b:* --no-ttl --yes").run().ok();
        assert_eq!(keys(&server), ["a:1", "b:2"]);
    }
}

/// Sends `write` to memcached just before the first deletion, or with none cuts the connection there.
fn before_deletion(server: &Server, options: &str, write: Option<&'static str>) -> Outcome {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("memcached://{}", listener.local_addr().unwrap());
    let (address, due) = (server.address(), Arc::new(Mutex::new(Some(write))));
    let relay = move |mut client: TcpStream| -> io::Result<()> {
        let mut server = TcpStream::connect(&address)?;
        let (mut replies, mut back) = (server.try_clone()?, client.try_clone()?);
        thread::spawn(move || io::copy(&mut replies, &mut back));
        let mut buffer = [0; 4096];
        while let count @ 1.. = client.read(&mut buffer)? {
            match due.lock().unwrap().take_if(|_| buffer.starts_with(b"md ")) {
                Some(Some(write)) => send(&address, write),
                Some(None) => return client.shutdown(std::net::Shutdown::Both),
                None => {}
            }
            server.write_all(&buffer[..count])?;
        }
        Ok(())
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let relay = relay.clone();
            thread::spawn(move || relay(client));
        }
    });
    cachectl().arg(url).line("rename --match a:* b:* --yes").line(options).run()
}

#[test]
fn memcached_loses_no_write_and_no_key() {
    let server = Server::memcached();
    let race = |write| {
        server.script("flush --yes\nset a:1 old\n").ok();
        before_deletion(&server, "", write)
    };
    race(Some("set a:1 0 0 3\r\nnew")).ok();
    assert_eq!((keys(&server), get(&server, "b:1")), (vec!["b:1".into()], "new".into()));
    race(Some("delete a:1")).exits(1);
    assert!(keys(&server).is_empty());
    race(None).exits(4);
    assert_eq!([get(&server, "a:1"), get(&server, "b:1")], ["old", "old"]);
}

#[test]
fn a_key_that_was_overwritten_for_a_rename_that_did_not_happen_is_reported() {
    let check = |server: &Server, rename: &dyn Fn(bool) -> Outcome| {
        let race = |keys: &str, deletes| {
            server.script(format!("flush --yes\nset a:1 old\n{keys}")).ok();
            rename(deletes)
        };
        race("set b:1 taken", true).fails(4, "had overwritten `b:1`, which is now gone");
        race("", true).exits(1);
        assert!(keys(server).is_empty());
        race("set b:1 taken", false).ok();
        assert_eq!((keys(server), get(server, "b:1")), (vec!["b:1".into()], "new".into()));
    };
    for server in with_and_without_scripts() {
        check(&server, &|deletes| {
            across_slots(
                &server,
                "--replace",
                if deletes { &["del a:1"] } else { &["set a:1 new"] },
            )
        });
    }
    let server = Server::memcached();
    check(&server, &|deletes| {
        let write = if deletes { "delete a:1" } else { "set a:1 0 0 3\r\nnew" };
        before_deletion(&server, "--replace", Some(write))
    });
}

#[test]
fn a_key_with_an_unknown_idle_time_makes_a_rename_incomplete() {
    let server = Server::memcached();
    server.raw("set a:1 0 0 1\r\nv\r\nget a:1\r\n");
    for options in ["--dry-run", "--yes"] {
        server.run(&format!("rename --match a:* b:* --idle 0 {options}")).fails(4, "unknown idle");
    }
}
