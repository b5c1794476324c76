//! TLS on both backends, and an error for each check that can fail.

use std::fs;

use super::certificates::Certificates;
use super::sentinel::sentinel;
use super::{column, lines};
use crate::support::{Cachectl, Cluster, Server, both, cachectl, free_port};

const LOOPBACK: &str = "DNS:localhost,IP:127.0.0.1";

/// Redis's options for serving the certificate `name` on `port`.
fn redis_options(files: &Certificates, name: &str, port: u16, mutual: bool) -> Vec<String> {
    let options = [
        ("--tls-port", port.to_string()),
        ("--tls-cert-file", files.file(&format!("{name}.crt"))),
        ("--tls-key-file", files.file(&format!("{name}.key"))),
        ("--tls-ca-cert-file", files.file("ca.crt")),
        ("--tls-auth-clients", if mutual { "yes" } else { "no" }.into()),
    ];
    options.into_iter().flat_map(|(option, value)| [option.into(), value]).collect()
}

fn words(options: &[String]) -> Vec<&str> {
    options.iter().map(String::as_str).collect()
}

pub fn redis(files: &Certificates, name: &str, port: u16, mutual: bool) -> Server {
    Server::redis_with(&words(&redis_options(files, name, port, mutual)))
}

/// A Redis and a memcached that serve the certificate `name`, each with its TLS URL.
fn servers(files: &Certificates, name: &str, mutual: bool) -> [(Server, String); 2] {
    let port = free_port();
    let redis = redis(files, name, port, mutual);
    let settings = format!(
        "ssl_chain_cert={0}.crt,ssl_key={0}.key,ssl_ca_cert={1},ssl_verify_mode={2}",
        files.file(name),
        files.file("ca.crt"),
        if mutual { 2 } else { 0 }
    );
    let memcached = Server::memcached_with(&["-Z", "-o", &settings]);
    let url = format!("memcached+tls://{}", memcached.address());
    [(redis, format!("rediss://127.0.0.1:{port}")), (memcached, url)]
}

fn trusting(files: &Certificates, url: &str) -> Cachectl {
    cachectl().in_folder(files.file("").as_ref()).arg(url).line("--cacert ca.crt")
}

#[test]
fn values_and_scripts_of_any_size_pass() {
    let files = Certificates::new();
    files.issue("server", LOOPBACK, 1);
    let mut value = vec![0; 900_000];
    fastrand::Rng::with_seed(1).fill(&mut value);
    for (_server, url) in servers(&files, "server", false) {
        trusting(&files, &url).line("set k --file -").stdin(value.clone()).run().ok();
        assert!(trusting(&files, &url).line("get k").run().stdout == value);
        let script = lines(5000, |n| format!("set k{n} {n:0500}\nget k{n}"));
        let answers = trusting(&files, &url).stdin(script).run().ok();
        assert!(answers == lines(5000, |n| format!("OK\n{n:0500}")));
        cachectl().arg(&url).env("SSL_CERT_FILE", files.file("ca.crt")).line("ping").run().ok();
    }
}

#[test]
fn each_failed_check_is_named() {
    let files = Certificates::new();
    files.issue("server", "DNS:cache.test", 1);
    files.issue("expired", LOOPBACK, -1);
    files.issue("nameless", "", 1);
    files.self_sign("selfish", LOOPBACK);
    for (_server, url) in servers(&files, "server", false) {
        let other_authority = format!("--cacert {} ping", files.file("selfish.crt"));
        cachectl().arg(&url).line(&other_authority).run().fails(4, "unknown issuer");
        cachectl().arg(&url).line("ping").run().fails(4, "--cacert");
        trusting(&files, &url).line("ping").run().fails(4, "host name does not match");
        trusting(&files, &url).line("--sni cache.test ping").run().ok();
        cachectl().arg(&url).line("--insecure ping").run().ok();
        cachectl().arg(&url).line("--cacert absent.pem ping").run().fails(4, "absent.pem");
    }
    for (_server, url) in servers(&files, "expired", false) {
        trusting(&files, &url).line("ping").run().fails(4, "certificate has expired");
    }
    for (_server, url) in servers(&files, "nameless", false) {
        trusting(&files, &url).line("ping").run().fails(4, "lists no host names");
    }
    for (_server, url) in servers(&files, "selfish", false) {
        trusting(&files, &url).line("ping").run().fails(4, "self-signed");
        let pinned = || cachectl().arg(&url).arg("--cacert").arg(files.file("selfish.crt"));
        pinned().line("ping").run().ok();
        pinned().line("--sni other.test ping").run().fails(4, "host name does not match");
    }
}

#[test]
fn a_client_certificate_is_presented_or_asked_for() {
    let files = Certificates::new();
    files.issue("server", LOOPBACK, 1);
    files.issue("client", "DNS:client.test", 1);
    files.self_sign("stranger", "DNS:client.test");
    let bundle =
        ["client.key", "client.crt"].map(|name| fs::read_to_string(files.file(name)).unwrap());
    fs::write(files.file("client.pem"), bundle.concat().replace('\n', "\r\n")).unwrap();
    let check = |url: &str| {
        let run = |line| trusting(&files, url).line(line).run();
        run("--cert client.crt --key client.key set k v").ok();
        assert_eq!(run("--cert client.pem get k").ok(), "v");
        run("set k w").fails(4, "client certificate");
        run("--cert stranger.crt --key stranger.key get k").fails(4, "client certificate");
        run("--cert client.crt --key stranger.key get k").fails(4, "--key");
        run("--cert client.crt get k").fails(4, "--key");
        run("--key client.key get k").fails(4, "--cert");
    };
    let [(redis, redis_url), (_memcached, memcached_url)] = servers(&files, "server", true);
    check(&memcached_url);
    check(&redis_url);
    assert_eq!(redis.raw("config set tls-protocols TLSv1.2\r\n"), "+OK\r\n");
    check(&redis_url);
}

#[test]
fn plain_against_tls_and_the_reverse_say_so_without_a_timeout() {
    let files = Certificates::new();
    files.issue("server", LOOPBACK, 1);
    for (_server, url) in servers(&files, "server", false) {
        let plain = url.replace("rediss", "redis").replace("+tls", "");
        for line in ["get k", "set k v"] {
            cachectl().arg(&plain).line("--timeout 0").line(line).run().fails(4, "speaks TLS");
        }
        trusting(&files, &plain).line("ping").run().fails(2, "--tls");
        trusting(&files, &plain).line("--tls ping").run().ok();
    }
    for server in both() {
        server.run("--tls --insecure --timeout 0 get k").fails(4, "does not speak TLS");
    }
}

#[test]
fn the_name_of_the_first_node_vouches_for_the_addresses_that_it_announces() {
    let files = Certificates::new();
    files.issue("server", "DNS:localhost", 1);
    let ports = [(); 3].map(|()| free_port());
    let nodes = ports.map(|port| {
        let options = redis_options(&files, "server", port, false);
        Cluster::node(&[words(&options), vec!["--tls-cluster", "yes"]].concat())
    });
    let _cluster = Cluster::form(nodes.into(), |_, index| ports[index]);
    let url = format!("rediss://localhost:{}", ports[0]);
    let answers = trusting(&files, &url).stdin("set a 1\nset b 2\nset c 3\ndbsize\n").run();
    assert_eq!(answers.ok(), "OK\nOK\nOK\n3\n");
    let nodes = trusting(&files, &url).line("nodes --json").run().ok();
    assert_eq!(column(nodes.as_bytes(), "items"), serde_json::json!([1, 1, 1]));
}

#[test]
fn sentinels_and_their_primary_share_the_settings() {
    let files = Certificates::new();
    files.issue("server", "DNS:localhost", 1);
    let [primary_port, port] = [(); 2].map(|()| free_port());
    let _primary = redis(&files, "server", primary_port, false);
    let settings = redis_options(&files, "server", port, false).join(" ").replace(" --", "\n");
    let _sentinel = sentinel(primary_port, &format!("{}\ntls-replication yes", &settings[2..]));
    trusting(&files, &format!("rediss+sentinel://localhost:{port}/main"))
        .line("set k v")
        .run()
        .ok();
}
