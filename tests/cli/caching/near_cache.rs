use super::{COUNTED, items, runs, ttl};
use crate::support::{Outcome, Server};

/// Each kind as the far cache, with the other kind near.
fn pairs() -> [(Server, Server); 2] {
    [(Server::redis(), Server::memcached()), (Server::memcached(), Server::redis())]
}

fn fetch(far: &Server, near: &Server, arguments: &str) -> Outcome {
    far.run(&format!("fetch {arguments} --ttl 1h --near {} {COUNTED}", near.url()))
}

/// The name of the near cache's copy of `key`.
fn copy_of(near: &Server, key: &str) -> String {
    near.run(&format!("keys {key}:cachectl-near:*")).ok().trim().into()
}

#[test]
fn a_miss_fills_both_levels_and_the_near_one_answers_first() {
    for (far, near) in pairs() {
        assert_eq!(fetch(&far, &near, "k").ok(), "fresh");
        assert!(ttl(&far, "k") > 3000 && (1..=60).contains(&ttl(&near, &copy_of(&near, "k"))));
        near.run(&format!("set {} local", copy_of(&near, "k"))).ok();
        assert_eq!(fetch(&far, &near, "k").ok(), "local");
        assert_eq!(runs(&far), 1);
    }
}

#[test]
fn a_near_copy_never_outlasts_the_far_one() {
    for (far, near) in pairs() {
        for (key, far_ttl, options, expected) in [
            ("short", "100", "--near-ttl 10m", 50..=100),
            ("long", "1h", "--near-ttl 10m", 550..=600),
            ("lasting", "0", "--near-ttl 10m", 550..=600),
            ("refreshed", "400", "--near-ttl 10m --refresh-before 300", 50..=100),
        ] {
            far.run(&format!("set {key} old --ttl {far_ttl}")).ok();
            assert_eq!(fetch(&far, &near, &format!("{key} {options}")).ok(), "old");
            assert!(expected.contains(&ttl(&near, &copy_of(&near, key))), "{key}");
        }
    }
}

#[test]
fn less_than_memcached_can_count_is_not_copied() {
    let (far, near) = (Server::redis(), Server::memcached());
    let script =
        format!("set k old --ttl 900ms\nfetch k --ttl 900ms --near {} -- printf old\n", near.url());
    assert_eq!(far.script(script).ok(), "OK\nold\n");
    assert_eq!(items(&near), 0);
}

#[test]
fn either_level_may_be_down() {
    let (mut far, mut near) = (Server::redis(), Server::memcached());
    near.kill();
    for _ in 0..2 {
        fetch(&far, &near, "k").fails(0, "the near cache is left out");
    }
    assert_eq!(runs(&far), 1);
    near.restart();
    far.kill();
    fetch(&far, &near, "k").fails(0, "warning");
    assert_eq!(fetch(&far, &near, "k").ok(), "fresh");
    assert_eq!(runs(&far), 2);
}

#[test]
fn read_only_fills_nothing() {
    let (far, near) = (Server::redis(), Server::memcached());
    far.run("set k old").ok();
    assert_eq!(fetch(&far, &near, "k --read-only").ok(), "old");
    far.run(&format!("delete k --near {} --read-only", near.url())).fails(2, "read-only");
    assert_eq!((items(&far), items(&near)), (1, 0));
}

#[test]
fn delete_clears_both_levels_far_first() {
    for (mut far, near) in pairs() {
        let delete = format!("delete a b c --near {} --prefix app:", near.url());
        fetch(&far, &near, "a --prefix app:").ok();
        fetch(&far, &near, "app:b").ok();
        far.run("delete app:b").ok();
        let outcome = far.run(&format!("{delete} --trace"));
        assert_eq!(outcome.ok(), "2\n");
        let place = |verb| outcome.stderr.find(verb).unwrap();
        assert_eq!(place("DEL") < place("delete "), far.is_redis());
        assert_eq!(far.run(&delete).exits(1), "0\n");
        fetch(&far, &near, "app:b").ok();
        far.run("delete app:b").ok();
        far.kill();
        far.run(&delete).fails(4, "the far cache may still hold a copy");
        assert_eq!(items(&near), 0);
    }
}
