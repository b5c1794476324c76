//! URLs as they stand in applications' settings.

use std::fs;

use super::certificates::Certificates;
use super::tls;
use crate::support::{Outcome, Server, cachectl, free_port};

fn run(url: &str, line: &str) -> Outcome {
    cachectl().arg(url).line(line).run()
}

#[test]
fn the_login_and_the_database_may_be_parameters() {
    let server = Server::redis_with(&["--unixsocket", "redis.sock"]);
    server.raw("acl setuser app on >p@ss?x=1 ~* +@all\r\nconfig set requirepass sesame\r\n");
    let (address, socket) = (server.address(), server.path("redis.sock"));
    let tuning = "protocol=3&socket_timeout=0.000001&health_check_interval=30&connectTimeout=1";
    let urls = [
        format!("unix://{}?db=2&password=sesame", socket.display()),
        format!("unix://:sesame@{}?db=2", socket.display()),
        format!("redis://{address}/2?password=ses%61me&{tuning}"),
        format!("redis://{address}?username=app&password=p@ss?x=1&db=2"),
        format!("redis://app@{address}/2?password=p%40ss%3Fx%3D1"),
        format!("redis://app:p@ss?x=1@{address}?db=2&password=&ssl=false"),
    ];
    urls.iter().for_each(|url| drop(run(url, "incr n").ok()));
    assert!(server.raw("auth sesame\r\nselect 2\r\nget n\r\n").ends_with("$1\r\n6\r\n"));
}

#[test]
fn tls_settings_may_be_parameters() {
    let (files, port) = (Certificates::new(), free_port());
    files.issue("both", "DNS:localhost", 1);
    let _server = tls::redis(&files, "both", port, true);
    let identity = format!("ssl_certfile={0}.crt&ssl_keyfile={0}.key", files.file("both"));
    let url = format!("rediss://localhost:{port}?{identity}");
    run(&format!("{url}&ssl_cert_reqs=required"), "ping").fails(4, "not trusted");
    let trust = format!("&ssl_ca_certs={}", files.file("ca.crt"));
    for ending in ["&ssl_cert_reqs=none", "&ssl_cert_reqs=CERT_NONE", "#insecure", &trust] {
        run(&format!("{url}{ending}"), "ping").ok();
    }
    run(&format!("redis://localhost:{port}?{identity}{trust}&ssl=true"), "ping").ok();
    // A profile keeps them, and finds the files beside itself.
    let config = files.file("config.toml");
    fs::write(&config, format!("[profiles.prod]\nurl = '{url}&ssl_ca_certs=ca.crt'")).unwrap();
    cachectl().env("CACHECTL_CONFIG", config).line("@prod ping").run().ok();
}

#[test]
fn what_could_change_the_meaning_is_refused() {
    let server = Server::redis();
    for (ending, cause) in [
        ("?key_prefix=app:", "`key_prefix` is not a parameter"),
        ("?protocol=4", "2 or 3"),
        ("?ssl_cert_reqs=none", "TLS settings"),
        ("?ssl=true&ssl_cert_reqs=never", "none, optional or required"),
        ("?ssl=true&ssl_cert_reqs=required#insecure", "twice"),
        ("?sentinel_password=x", "redis+sentinel://"),
        ("/1?db=2", "twice"),
        ("#secure", "only `insecure`"),
    ] {
        run(&(server.url() + ending), "set k v").fails(2, cause);
    }
    run(&format!("rediss://{}?ssl=false", server.address()), "set k v").fails(2, "`ssl` must be");
    run(&format!("redis://:a@{}?password=b", server.address()), "set k v").fails(2, "twice");
    assert_eq!(server.raw("dbsize\r\n"), ":0\r\n");
}

#[test]
fn a_password_parameter_is_masked() {
    let folder = tempfile::tempdir().unwrap();
    let urls = [
        "redis://app@a.test?password=hunter2",
        "redis://a.test?password=x@hunter2",
        "redis+sentinel://:hunter2@a.test/main?sentinel_password=hunter2",
    ];
    let profiles = (0..).zip(urls).map(|(n, url)| format!("[profiles.p{n}]\nurl = '{url}'\n"));
    let config = folder.path().join("config.toml");
    fs::write(&config, String::from_iter(profiles)).unwrap();
    let listing = cachectl().env("CACHECTL_CONFIG", config).arg("profiles").run().ok();
    assert!(listing.contains("p2") && !listing.contains("hunter2"), "{listing}");
}
