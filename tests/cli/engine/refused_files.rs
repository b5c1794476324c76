//! Files that look like scripts and are not.

use crate::support::both;

#[test]
fn a_comment_cannot_hide_lines_that_end_in_cr() {
    for server in both() {
        server.script("# restock\rset k v\r").fails(2, "carriage return");
        server.script("ping\n\r# restock\rset k v\r\n").fails(2, "carriage return");
        assert_eq!(server.script("# restock\r\nping\r\n").ok(), "PONG\n");
    }
}

#[test]
fn a_memcached_dump_is_refused_before_any_line_runs() {
    for server in both() {
        server.run("set victim alive").ok();
        for start in [
            "add k 0 0 13",
            "set k 5 1900000000 13 noreply",
            "Dumping memcache contents\nadd k 0 0 13",
        ] {
            let outcome = server.script(format!("{start}\r\ndelete victim\r\n"));
            outcome.fails(2, "`import`");
            assert_eq!(outcome.text(), "");
        }
        assert_eq!(server.run("get victim").ok(), "alive");
        assert_eq!(server.script("set \"a 1 2\" 3\nset k 1 --ttl 5\n").ok(), "OK\nOK\n");
    }
}
