//! `--ssh`: every connection goes through one login, which ends with the program.

use std::fs;
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use rustix::process::{Signal, kill_process};
use serde_json::json;

use super::bastion::{Bastion, new_key};
use super::certificates::Certificates;
use super::{column, enter, held, lines, sentinel, tls};
use crate::support::{Cluster, Server, Terminal, both, free_port, wait_until};

/// It counts the connection that asks, too.
fn connections_received(server: &Server) -> usize {
    let info = server.raw("info stats\r\n");
    let count = info.lines().find_map(|line| line.strip_prefix("total_connections_received:"));
    count.unwrap().parse().unwrap()
}

#[test]
fn values_and_scripts_pass_to_both_stores_and_nothing_is_left() {
    let bastion = Bastion::start();
    let mut value = vec![0; 900_000];
    fastrand::Rng::with_seed(1).fill(&mut value);
    for server in both() {
        let url = server.url().replace("127.0.0.1", "localhost");
        bastion.to(&url).line("set k --file -").stdin(value.clone()).run().ok();
        assert!(bastion.to(&url).line("get k").run().stdout == value);
        let script = lines(2000, |n| format!("set k{n} {n:0500}\nget k{n}"));
        assert_eq!(bastion.to(&url).stdin(script).run().ok().lines().count(), 4000);
        // The name reached the bastion unresolved.
        assert!(bastion.forwards("localhost", server.port) >= 3);
        assert_eq!(bastion.leftovers(), [""; 0]);
    }
    assert_eq!(bastion.logins(), 6);
}

#[test]
fn a_cluster_is_listed_and_copied_to_a_second_profile_through_one_login() {
    let (bastion, cluster) =
        (Bastion::start(), Cluster::start_with(&["--repl-diskless-sync-delay", "0"]));
    let copy = Server::redis();
    cluster.seed().script(lines(60, |n| format!("set k{n} {n}"))).ok();
    let profile = |name, url| format!("[profiles.{name}]\nurl = '{url}'\nssh = 'bastion'\n");
    let profiles = profile("prod", cluster.seed().url()) + &profile("copy", copy.url());
    fs::write(bastion.sshd.path("config.toml"), profiles).unwrap();
    let servers = Vec::from_iter(cluster.nodes.iter().chain([&copy]));
    let before = Vec::from_iter(servers.iter().map(|server| connections_received(server)));
    let script =
        "get k1\nkeys\nanalyze\nnodes\nstats\nexport --snapshot all.jsonl\ntransfer @copy\n";
    bastion.cachectl().arg("@prod").stdin(script).run().ok();
    for (server, before) in servers.into_iter().zip(before) {
        let received = connections_received(server) - before - 1;
        assert!(received > 0 && received == bastion.forwards("127.0.0.1", server.port));
    }
    assert_eq!((bastion.logins(), copy.raw("dbsize\r\n")), (1, ":60\r\n".into()));
}

#[test]
fn sentinels_and_their_servers_are_reached_through_a_jump_host() {
    let (bastion, [primary, replica, sentinel]) = (Bastion::start(), sentinel::service());
    let url = format!("redis+sentinel://{}/main", sentinel.address());
    let run = |line| bastion.cachectl().line("--ssh behind").arg(&url).line(line).run().ok();
    run("set k v");
    assert_eq!(column(run("nodes --json").as_bytes(), "health"), json!(["ok", "ok", "ok"]));
    assert_eq!(bastion.logins(), 4);
    for server in [primary, replica, sentinel] {
        assert!(bastion.forwards("127.0.0.1", server.port) > 0);
    }
    wait_until("nothing is left", || bastion.leftovers().is_empty());
}

#[test]
fn a_socket_on_the_ssh_host_is_reached() {
    let (bastion, server) = (Bastion::start(), Server::redis_with(&["--unixsocket", "redis.sock"]));
    let url = format!("unix://{}", server.path("redis.sock").display());
    assert_eq!(bastion.to(&url).stdin("set k v\nkeys\n").run().ok(), "OK\nk\n");
    let closed = Bastion::start_with("AllowStreamLocalForwarding no");
    closed.to(&url).line("get k").run().exits(4);
}

#[test]
fn tls_is_checked_against_the_real_host() {
    let (bastion, files, port) = (Bastion::start(), Certificates::new(), free_port());
    files.issue("server", "DNS:localhost", 1);
    let _server = tls::redis(&files, "server", port, false);
    let ping =
        |url: String| bastion.to(&url).arg("--cacert").arg(files.file("ca.crt")).arg("ping").run();
    ping(format!("rediss://localhost:{port}")).ok();
    ping(format!("rediss://127.0.0.1:{port}")).fails(4, "the host name does not match");
    // The probe that finds this out goes through ssh too.
    let forwards = bastion.forwards("localhost", port);
    bastion.to(&format!("redis://localhost:{port}")).arg("ping").run().fails(4, "speaks TLS");
    assert!(bastion.forwards("localhost", port) > forwards + 1);
}

#[test]
fn a_failure_names_its_hop_and_never_leads_to_a_direct_connection() {
    let (server, closed) = (Server::redis(), free_port());
    let before = connections_received(&server);
    let mut bastion = Bastion::start_with(&format!("PermitOpen 127.0.0.1:{closed}"));
    let set = |bastion: &Bastion| bastion.to(&server.url()).line("set k v").run();
    let place = format!("{} (from the ssh host bastion)", server.address());
    set(&bastion).fails(4, &format!("{place}: administratively prohibited"));
    let refused = bastion.to(&format!("redis://127.0.0.1:{closed}")).arg("ping").run();
    refused.fails(4, "(from the ssh host bastion): connect failed: Connection refused");
    // A host is only ever data for ssh, whoever names it.
    bastion.to("redis://-v:1").arg("ping").run().fails(4, "administratively prohibited");
    assert_eq!(bastion.forwards("-v", 1), 1);
    let no_ssh = bastion.to(&server.url()).env("PATH", bastion.sshd.path("tmp")).arg("ping").run();
    no_ssh.fails(4, "cannot run ssh");

    new_key(&bastion.sshd.path("stranger"), "");
    fs::copy(bastion.sshd.path("stranger.pub"), bastion.sshd.path("user.pub")).unwrap();
    bastion.configure_ssh("BatchMode yes");
    set(&bastion).fails(4, "cannot log in to bastion with ssh");
    bastion.configure_ssh("UserKnownHostsFile /dev/null");
    set(&bastion).fails(4, "with ssh: Host key verification failed");
    bastion.sshd.kill();
    set(&bastion).fails(4, "with ssh: ssh: connect to host");
    let attempts = bastion.clients().len();
    let url = format!("redis+sentinel://{},127.0.0.1:{closed}/main", server.address());
    bastion.to(&url).arg("ping").run().fails(4, "error: cannot log in to bastion");
    assert_eq!(bastion.clients().len(), attempts + 1);
    assert_eq!(connections_received(&server), before + 1);
    assert_eq!(bastion.leftovers(), [""; 0]);
}

#[test]
fn a_destination_cannot_be_an_option_or_shell_syntax() {
    let (bastion, server) = (Bastion::start(), Server::redis());
    for destination in ["-v", "ops@-v", "ssh://-v", "bastion -v", "a;b", "$(a)", "`a`", "a\nb", ""]
    {
        let program = bastion.cachectl().arg(format!("--ssh={destination}")).arg(server.url());
        program.arg("ping").run().fails(2, "an ssh destination is");
    }
    let profile = format!("[profiles.prod]\nurl = '{}'\nssh = '-v'", server.url());
    fs::write(bastion.sshd.path("config.toml"), profile).unwrap();
    bastion.cachectl().line("@prod ping").run().fails(2, "line 3: an ssh destination is");
    assert!(bastion.clients().is_empty());
    let destination = format!("ssh://bastion:{}", bastion.sshd.port);
    bastion.cachectl().arg("--ssh").arg(destination).arg(server.url()).arg("ping").run().ok();
}

#[test]
fn no_port_is_opened_and_no_signal_leaves_anything_behind() {
    let (bastion, server, port) = (Bastion::start(), Server::redis(), free_port());
    let forward = format!("LocalForward 127.0.0.1:{port} {}", server.address());
    for (signal, settings) in [
        (Signal::TERM, "ControlMaster auto\nControlPersist yes"),
        (Signal::KILL, ""),
        (Signal::KILL, "IgnoreUnknown ForkAfterAuthentication\nForkAfterAuthentication yes"),
    ] {
        bastion.configure_ssh(&format!("{settings}\n{forward}"));
        let mut script = bastion.to(&server.url()).spawn();
        script.send("ping\n");
        script.wait_for("PONG");
        assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
        let folder = fs::read_dir(bastion.sshd.path("tmp")).unwrap().next().unwrap().unwrap();
        assert!(folder.path().join("control").exists());
        assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
        script.signal(signal);
        wait_until("nothing is left", || bastion.leftovers().is_empty());
    }
}

#[test]
fn the_repl_keeps_its_login_at_ctrl_c_and_logs_in_again_when_it_is_lost() {
    let (bastion, server) = (Bastion::start(), Server::redis());
    let mut repl = bastion.to(&server.url()).on_terminal(200, 60);
    let block = |repl: &mut Terminal| {
        wait_until("no client is blocked", || server.raw("info\r\n").contains("blocked_clients:0"));
        repl.send("blpop jobs 0\r");
        wait_until("it blocks", || server.raw("info\r\n").contains("blocked_clients:1"));
    };
    enter(&mut repl, "set k 1", "OK");
    block(&mut repl);
    repl.send("\x03");
    enter(&mut repl, "incr k", "2");
    // A connection that the server closes is made again.
    server.raw("client kill type normal\r\n");
    wait_until("ssh has closed it too", || bastion.is_idle());
    enter(&mut repl, "incr k", "3");
    assert_eq!(bastion.logins(), 1);
    block(&mut repl);
    kill_process(bastion.clients()[0], Signal::KILL).unwrap();
    repl.wait_until(|screen| screen.contains("the ssh connection to bastion ended"));
    enter(&mut repl, "incr k", "4");
    assert_eq!((bastion.logins(), held(&server, "k")), (2, Some("4".into())));
}

#[test]
fn ssh_can_ask_for_a_passphrase_and_ctrl_c_ends_the_question() {
    let (bastion, server) = (Bastion::start(), Server::redis());
    new_key(&bastion.sshd.path("user"), "open sesame");
    for (destination, answer, outcome) in
        [("bastion", "open sesame\r", "PONG"), ("behind", "\x03", "interrupted")]
    {
        let program = bastion.cachectl().arg("--ssh").arg(destination).arg(server.url());
        let mut terminal = program.arg("ping").on_terminal(200, 40);
        terminal.wait_until(|screen| screen.contains("passphrase"));
        terminal.send(answer);
        terminal.wait_until(|screen| screen.contains(outcome));
        wait_until("nothing is left", || bastion.leftovers().is_empty());
    }
}

#[test]
fn the_flag_holds_for_a_second_url_and_a_profiles_setting_does_not() {
    let (bastion, pool) = (Bastion::start(), [Server::memcached(), Server::memcached()]);
    let server = Server::redis_with(&["--requirepass", "sesame"]);
    let url = server.url().replace("://", "://:sesame@");
    let pool_url = format!("{},{}?hash=ketama", pool[0].url(), pool[1].address());
    bastion.to(&url).stdin(format!("set k v\nconnect {pool_url}\nkeys\n")).run().ok();
    assert!(pool.iter().all(|member| bastion.forwards("127.0.0.1", member.port) > 0));
    assert_eq!(bastion.logins(), 1);

    // Without ssh the same address may be another server, so it is not sent the password.
    let profile = format!("[profiles.prod]\nurl = '{url}'\nssh = 'bastion'");
    fs::write(bastion.sshd.path("config.toml"), profile).unwrap();
    let script = format!("get k\nconnect {}\nget k\n", server.url());
    bastion.cachectl().arg("@prod").stdin(script).run().fails(4, "requires a login");
}

#[test]
fn a_feed_passes() {
    let (bastion, server) = (Bastion::start(), Server::redis());
    let monitor = bastion.to(&server.url()).arg("monitor").spawn();
    wait_until("it listens", || server.raw("client list\r\n").contains("cmd=monitor"));
    server.raw("set watched 1\r\n");
    monitor.wait_for("watched");
    monitor.signal(Signal::INT);
    monitor.finish();
    assert!(bastion.forwards("127.0.0.1", server.port) > 0);
    assert_eq!(bastion.leftovers(), [""; 0]);
}

#[test]
fn the_browser_lets_ssh_ask_first_and_needs_one_login() {
    let (bastion, server) = (Bastion::start(), Server::redis());
    server.raw("set greeting hello\r\n");
    new_key(&bastion.sshd.path("user"), "open sesame");
    let mut terminal = bastion.to(&server.url()).arg("browse").on_terminal(120, 30);
    terminal.wait_until(|screen| screen.trim().starts_with("Enter passphrase"));
    terminal.send("open sesame\r");
    terminal.wait_until(|screen| screen.contains("greeting") && screen.contains("via bastion"));
    assert_eq!(bastion.logins(), 1);
}
