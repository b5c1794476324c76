//! A stream is copied with all of its state, as of one moment.

use super::races::export_during;
use super::{USERS, as_user, assert_restores, lua, server_with};
use crate::support::Server;

const READ_ALL: &str = "redis.call('xgroup', 'create', 'k', 'g', 0)
    redis.call('xreadgroup', 'group', 'g', 'c', 'streams', 'k', '>')";

fn stream_of(length: usize) -> Server {
    let server = server_with(&[]);
    lua(&server, &format!("for i = 1, {length} do redis.call('xadd', 'k', i .. '-0', 'f', i) end"));
    server
}

/// What XINFO and XPENDING say, but for times and the shape of the stream's tree.
fn state(server: &Server) -> String {
    let info = server.raw("xinfo stream k\r\n");
    let from_last_id = &info[info.find("last-generated-id").unwrap()..];
    from_last_id.to_owned() + &server.raw("xinfo groups k\r\nxpending k g\r\n")
}

#[track_caller]
fn assert_kept(source: &Server) -> Server {
    let copy = assert_restores(source.run("export -").ok().as_bytes(), source);
    assert_eq!(state(&copy), state(source));
    copy
}

#[test]
fn pending_entries_that_were_trimmed_leave_no_trace_of_a_deletion() {
    let source = stream_of(30);
    lua(&source, &format!("{READ_ALL} redis.call('xtrim', 'k', 'maxlen', 10)"));
    let copy = assert_kept(&source);
    let has_counters = copy.raw("xsetid k 30-0 maxdeletedid 20-0\r\n") == "+OK\r\n";
    source.run(&format!("diff {}", copy.url())).exits(has_counters.into());
}

#[test]
fn pending_entries_above_a_lowered_last_id_are_kept() {
    let source = stream_of(30);
    lua(
        &source,
        &format!(
            "{READ_ALL} redis.call('xtrim', 'k', 'maxlen', 0) redis.call('xsetid', 'k', '5-0')"
        ),
    );
    let copy = assert_kept(&source);
    copy.raw("xack k g 30-0\r\n");
    source.run(&format!("diff {}", copy.url())).exits(1);
}

#[test]
fn pending_entries_that_take_several_pages_are_kept() {
    let source = stream_of(1500);
    // So many groups leave each a small share of the first query.
    let groups = "for i = 1, 200 do redis.call('xgroup', 'create', 'k', i, '$') end";
    lua(&source, &format!("{READ_ALL} {groups} redis.call('xdel', 'k', '700-0')"));
    assert_kept(&source);
    as_user("reader", &source.address()).line(&format!("diff {}", source.url())).run().ok();

    let source = stream_of(1500);
    lua(&source, &format!("{READ_ALL} {groups} redis.call('xtrim', 'k', 'maxlen', 10)"));
    assert_kept(&source);
}

#[test]
fn idempotency_state_is_kept_and_compared() {
    let (source, plain) = (stream_of(3), stream_of(3));
    lua(&source, READ_ALL);
    lua(&plain, READ_ALL);
    let is_set = source.raw("xcfgset k idmp-maxsize 7\r\n") == "+OK\r\n";
    assert_eq!(is_set, source.has_command("xcfgset"));
    source.run(&format!("diff {}", plain.url())).exits(is_set.into());
    let add = "xadd k idmp producer message * f v\r\n";
    let id = source.raw(add);
    assert_eq!(assert_kept(&source).raw(add), id);
}

#[test]
fn a_stream_in_constant_use_is_copied_as_it_was_at_one_moment() {
    let work = "redis.replicate_commands()
        local id = redis.call('xadd', 'k', '*', 'f', 'new')
        redis.call('xreadgroup', 'group', 'g', 'c', 'streams', 'k', '>')
        redis.call('xack', 'k', 'g', redis.call('xpending', 'k', 'g')[2])";
    for user in USERS {
        let (source, copy) = (stream_of(5000), Server::redis());
        lua(&source, READ_ALL);
        let archive = export_during(&source, user, ("XRANGE", |_| true), work).ok();
        assert!(!archive.contains("withdrawn"));
        copy.cachectl().line("import -").stdin(archive).run().ok();
        assert_eq!(copy.raw("xlen k\r\n"), ":5001\r\n");
        assert!(copy.raw("xpending k g\r\n").starts_with("*4\r\n:5000\r\n$3\r\n2-0\r\n"));
    }
}

#[test]
fn a_stream_that_loses_an_unread_entry_is_read_again() {
    let source = stream_of(5000);
    let change = "redis.call('xdel', 'k', '1-0', '4000-0')";
    let archive = export_during(&source, "default", ("XRANGE", |number| number == 3), change).ok();
    assert_restores(archive.as_bytes(), &source);
}
