use cachectl::syntax::mask_passwords;

use crate::support::both;

#[test]
fn a_url_in_the_wrong_place_never_shows_its_password() {
    for server in both() {
        let (address, url) = (server.address(), format!("redis://:hunter2@{}", server.address()));
        let outcomes = [
            server.run(&format!("stats {url}")),
            server.run(&format!("diff redis:/app:hunter2@{address}")),
            server.run(&format!("import app:hunter2@{address}")),
            server.run(&format!("run {url}")),
            server.run(&format!("expire k {url}")),
            server.run(&format!("{url} get k")),
            server.run(&format!("--trace get {url}")),
            server.run(&format!("--trace set k 'redis://app:hunter2 x@{address}'")),
            server.cachectl().arg("--json").stdin(format!("stats {url}\n")).run(),
            server.cachectl().arg("--trace").stdin(format!("{url} get k\n")).run(),
            server.cachectl().arg("--json").stdin(format!("{url} get k\n")).run(),
        ];
        for outcome in outcomes {
            assert!(!format!("{outcome:?}").contains("hunter2"), "{outcome:?}");
            assert!(outcome.stderr.contains("***"), "{outcome:?}");
        }
    }
}

#[test]
fn only_logins_are_masked() {
    for (text, masked) in [
        ("read `redis://u:p@ss/x@host:1/0`: no", "read `redis://***@host:1/0`: no"),
        ("redis://word@a and rediss://u:s 3@b", "redis://***@a and rediss://***@b"),
        ("read app:s3@host:6379: no", "read ***@host:6379: no"),
        ("redis://host?password=s3 failed", "redis://host?password=*** failed"),
    ] {
        assert_eq!(mask_passwords(text), masked);
    }
    for text in [
        "`user:ann@example.org`: left out",
        "page:https://example.org/@ann",
        "write it as redis://host:6379, memcached://host:11211 or @profile",
        "use memcached://user:password@host, or --user",
        "Redis @prod (10.0.0.1:6379) is read-only",
    ] {
        assert_eq!(mask_passwords(text), text);
    }
}

#[test]
fn masking_takes_any_text() {
    let mut random = fastrand::Rng::with_seed(7);
    let parts = [":", "/", "://", "@", " ", "\n", "é", "\u{3000}", "`", "1", "a", "password="];
    for _ in 0..5000 {
        let text: String = (0..12).map(|_| parts[random.usize(..parts.len())]).collect();
        let masked = mask_passwords(&format!("{text}\nredis://u:hunter2@h {text}"));
        assert!(!masked.contains("hunter2"), "{masked:?}");
    }
}
