//! `auth` works whatever login the target has.

use crate::support::{Server, cachectl};

#[test]
fn auth_corrects_a_missing_or_wrong_password_and_keeps_the_database() {
    let server = Server::redis_with(&["--requirepass", "right"]);
    server.raw("auth right\r\nselect 1\r\nset k one\r\n");
    for login in ["", ":wrong@"] {
        let url = format!("redis://{login}{}/1", server.address());
        let run = |script: &str| cachectl().arg(&url).stdin(script).run();
        assert_eq!(run("auth right\nget k\nconnect\nget k\n").ok(), "OK\none\none\n");
        assert!(run("hello 2 auth default right\nget k\n").ok().ends_with("\none\n"));
        run("auth also-wrong\nget k\n").fails(4, "cannot log in");

        let mut repl = cachectl().arg(&url).on_terminal(100, 24);
        repl.wait_for("> ");
        repl.send("auth right\r");
        repl.wait_for("OK");
        repl.send("get k\r");
        repl.wait_for("one");
    }
}
