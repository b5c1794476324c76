use crate::support::{Server, both};

#[test]
fn an_address_or_a_path_is_never_sent_as_a_command() {
    for server in both() {
        for (word, kind) in [
            ("cache-1:6379", "an address"),
            ("cache-1", "an address"),
            ("localhost", "an address"),
            ("10.0.0.1", "an address"),
            ("cache.example.com", "an address"),
            ("[::1]:6379", "an address"),
            ("./restock.txt", "a path"),
            ("/run/redis.sock", "a path"),
        ] {
            let one_shot = server.run(&format!("--trace {word} flush --yes"));
            for outcome in [one_shot, server.cachectl().arg("--trace").stdin(word).run()] {
                outcome.fails(2, &format!("`{word}` looks like {kind}"));
                assert!(!outcome.stderr.contains("> "), "{outcome:?}");
            }
        }
    }
}

#[test]
fn the_commands_of_modules_still_reach_the_server() {
    let server = Server::redis();
    for name in ["NOSUCH.GET", "ft._nosuch", "restore-nothing"] {
        assert!(server.run(&format!("--trace {name} k")).stderr.contains(&format!("> {name}")));
    }
}
