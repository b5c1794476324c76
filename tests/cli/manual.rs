//! Help, its examples, and the files that are generated from the registry.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use cachectl::commands::{self, Action};
use cachectl::frontend::manual;
use cachectl::model::{Effect, Kind};
use cachectl::tools;
use rustix::process::Signal;

use crate::support::{Outcome, Server, cachectl};

#[test]
fn generated_files_are_current() {
    let completions = |shell| manual::completions(shell).unwrap();
    for (name, text) in [
        ("completions/cachectl.bash", completions("bash")),
        ("completions/_cachectl", completions("zsh")),
        ("completions/cachectl.fish", completions("fish")),
        ("docs/cachectl.1", manual::man_page()),
        ("docs/commands.md", manual::reference()),
    ] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
        if env::var_os("UPDATE_GENERATED").is_some() {
            fs::write(&path, &text).unwrap();
        }
        assert!(
            fs::read_to_string(path).is_ok_and(|saved| saved == text),
            "{name} is stale: run `UPDATE_GENERATED=1 cargo test --test cli manual`"
        );
    }
}

/// Runs an example from the shell, or as a script where arguments could not carry it.
fn in_sandbox(kind: Kind, example: &str) -> Outcome {
    let mut sandbox = cachectl().arg("sandbox").arg(kind.name());
    // The examples that need a second server call it @staging.
    let staging = example.contains("@staging").then(Server::redis);
    if let Some(server) = &staging {
        let config = server.path("config.toml");
        fs::write(&config, format!("[profiles.staging]\nurl = '{}'", server.url())).unwrap();
        sandbox = sandbox.env("CACHECTL_CONFIG", config);
    }
    if example.contains('\n') || example.contains("\\x00") {
        sandbox.stdin(example)
    } else {
        sandbox.line(example)
    }
    .run()
}

fn has(server: &Server, row: &commands::Command) -> bool {
    let lists = |subcommand: &str| {
        server
            .raw(format!("{} help\r\n", row.first_word()))
            .contains(&format!("+{}", subcommand.to_uppercase()))
    };
    !matches!(row.action, Action::Native)
        || server.has_command(row.first_word()) && row.subcommand().is_none_or(lists)
}

#[test]
fn the_examples_of_redis_commands_run() {
    let server = Server::redis();
    for row in commands::available(Kind::Redis).filter(|row| row.info.effect != Effect::Feed) {
        for example in row.examples {
            let outcome = in_sandbox(Kind::Redis, example);
            let as_expected = match has(&server, row) {
                true => outcome.code <= 1,
                false => {
                    outcome.code == 3
                        && ["does not have", "nknown subcommand"]
                            .iter()
                            .any(|why| outcome.stderr.contains(why))
                }
            };
            assert!(as_expected, "{example}: {outcome:?}");
        }
    }
}

#[test]
fn the_examples_of_memcached_commands_run() {
    for example in commands::available(Kind::Memcached).flat_map(|row| row.examples) {
        let outcome = in_sandbox(Kind::Memcached, example);
        assert!(outcome.code <= 1, "{example}: {outcome:?}");
    }
}

#[test]
fn the_examples_of_feeds_run_until_interrupted() {
    let server = Server::redis();
    for row in commands::all().filter(|row| row.info.effect == Effect::Feed && has(&server, row)) {
        for example in row.examples {
            let feed = cachectl().arg("sandbox").line(example).spawn();
            feed.wait_for(if row.name == "monitor" { "OK" } else { "Listening" });
            feed.signal(Signal::INT);
            feed.finish().exits(130);
        }
    }
}

#[test]
fn the_examples_of_tools_run() {
    for example in tools::all().flat_map(|tool| tool.examples) {
        let outcome = in_sandbox(Kind::Redis, example);
        // Some are about what only memcached has.
        assert!(
            outcome.code <= 1 || in_sandbox(Kind::Memcached, example).code <= 1,
            "{example}: {outcome:?}"
        );
    }
}

#[test]
fn every_command_of_a_data_type_has_an_example() {
    let families = commands::families()
        .filter(|family| family.key_type.is_some() || family.title == "Keyspace");
    for row in families.flat_map(|family| family.commands.iter()) {
        assert!(row.examples.iter().any(|example| example.contains(row.name)), "{}", row.name);
    }
}

/// There is no server behind the tests' default target.
fn help(topic: &str) -> String {
    cachectl().arg("help").line(topic).run().ok()
}

#[test]
fn help_lists_what_the_backend_has() {
    let lists = |text: &str, name: &str| text.split([' ', ',', '\n']).any(|word| word == name);
    let (redis, memcached) =
        (help(""), cachectl().line("memcached+unix:///no/server help").run().ok());
    assert!(
        lists(&redis, "hgetall") && lists(&redis, "nodes") && !lists(&redis, "gets"),
        "{redis}"
    );
    assert!(
        lists(&memcached, "gets") && lists(&memcached, "nodes") && !lists(&memcached, "hgetall"),
        "{memcached}"
    );
}

#[test]
fn help_names_each_tool_once_under_a_question() {
    let text = help("");
    let parts: Vec<_> = text.split("\n\n").collect();
    let rows = parts[0].lines().skip(1).map(|row| row.split_once('?').expect(row).1);
    let tools: Vec<_> = rows.flat_map(|names| names.split(',')).map(str::trim).collect();
    for name in tools::all().map(|tool| tool.name).chain(["browse"]) {
        let listed = tools.iter().copied().chain(parts[1].split_whitespace());
        assert!(tools.contains(&name), "{name}: {text}");
        assert_eq!(listed.filter(|word| *word == name).count(), 1, "{name}: {text}");
    }
}

#[test]
fn help_says_when_a_family_is_for_the_other_backend() {
    let text = cachectl().line("memcached+unix:///no/server help hashes").run().ok();
    assert!(text.contains("These are only on Redis."), "{text}");
    assert!(!help("hashes").contains("only on Redis"));
}

#[test]
fn help_explains_commands_tools_and_families_without_a_server() {
    for (topic, expected) in [
        ("HSET", "hset key field value [field value ...]\n"),
        ("hset", "Examples\n  hset user:1"),
        ("set", "--ttl DURATION"),
        ("del", "delete key [key ...]"),
        ("decr", "memcached misses"),
        ("gets", "Only on memcached."),
        ("flushall", "needs --yes"),
        ("config", "config resetstat"),
        ("config get", "config get parameter"),
        ("decode", "--flags N"),
        ("hashes", "Read every field with its value"),
        ("sorted set", "zpopmin"),
        ("@set", "sinterstore"),
        ("@generic", "renamenx"),
        ("@string", "`help both-backends`"),
        ("what is wrong", "slow logs"),
        ("options", "--read-only"),
    ] {
        let text = help(topic);
        assert!(text.contains(expected), "help {topic}:\n{text}");
    }
    assert_eq!(cachectl().line("hset --help").run().ok(), help("hset"));
    for name in ["history", "every", "connect", "timing", "exit", "keys"] {
        assert_eq!(cachectl().line(name).arg("--help").run().ok(), help(name));
    }
    cachectl().line("help hgetal").run().fails(2, "did you mean `hgetall`?");
}

#[test]
fn help_asks_the_server_only_about_other_commands() {
    let server = Server::redis();
    server.run("help hset").ok();
    assert!(!server.raw("info commandstats\r\n").contains("cmdstat_command"));
    let outcome = server.run("help client tracking");
    if server.raw("command docs get\r\n").starts_with('-') {
        return outcome.fails(2, "unknown command");
    }
    let text = outcome.ok();
    assert!(
        text.starts_with("client tracking <ON|OFF> [REDIRECT client-id] [PREFIX prefix ...]"),
        "{text}"
    );
    assert!(text.contains("Since version 6.0.0."), "{text}");
    server.run("help nonesuch").fails(2, "unknown command");
}

#[test]
fn help_names_every_output_format() {
    for topic in ["help options", "help format"] {
        let text = cachectl().line(topic).run().ok().to_lowercase();
        let line = text.lines().find(|line| line.contains("format ")).unwrap();
        assert!(cachectl::model::Format::NAMES.iter().all(|name| line.contains(name)), "{line}");
    }
}

#[test]
fn help_fits_the_terminal() {
    for (line, last) in
        [("help", "about it."), ("help geosearch", "Examples"), ("--help", "interrupted.")]
    {
        let terminal = cachectl().line(line).on_terminal(60, 200);
        terminal.wait_for(last.split(' ').next_back().unwrap());
        let screen = terminal.screen();
        let wrapped: Vec<_> =
            screen.rows(0, 60).zip(0..).filter(|(_, row)| screen.row_wrapped(*row)).collect();
        // Only an example, which is there to be copied, may run over.
        assert!(
            wrapped.iter().all(|(text, _)| text.starts_with("  geosearch stores")),
            "{wrapped:?}"
        );
    }
    let overview = cachectl().arg("--help").run().ok();
    assert!(overview.lines().count() <= 90 && overview.contains("--read-only"), "{overview}");
}

/// Types each line and Tab into a real shell, and expects the shell to show the text.
fn completes(shell: &str, setup: &str) {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    fs::write(home.join("script"), cachectl().line(&format!("completions {shell}")).run().ok())
        .unwrap();
    fs::write(
        home.join("profiles.toml"),
        "[profiles.staging]\nurl = \"redis+unix:///no/server\"\n",
    )
    .unwrap();
    for name in ["dump.rdb", "two words.txt"] {
        fs::write(home.join(name), "").unwrap();
    }
    let programs = Path::new(env!("CARGO_BIN_EXE_cachectl")).parent().unwrap();
    let mut command = Command::new(shell);
    command.args(match shell {
        "bash" => &["--norc"],
        "zsh" => &["--no-rcs"],
        _ => &["--no-config"],
    });
    command
        .env_clear()
        .current_dir(home)
        .env("HOME", home)
        .env("TERM", "xterm")
        .env("LANG", "C.UTF-8");
    command.env("PATH", format!("{}:{}", programs.display(), env::var("PATH").unwrap()));
    command.env("CACHECTL_CONFIG", home.join("profiles.toml"));
    let mut terminal = crate::support::Terminal::start(command, folder, 120, 40);
    terminal.send(&format!("{setup}source ./script; printf 're%s\\n' ady\r"));
    terminal.wait_for("ready");
    for (typed, rest) in [
        ("hgeta", "ll"),
        ("redis://host:6379/1 --prefix get -n 2 zrandm", "ember"),
        ("@sta", "ging"),
        ("-u @staging config resets", "tat"),
        ("--format js", "on"),
        ("--format=js", "on"),
        ("--url=@sta", "ging"),
        ("get k --decode=ms", "gpack"),
        ("--color=never get k --deco", "de"),
        ("set k --file=prof", "iles.toml"),
        ("set k v --keep", "-ttl"),
        ("get k --read", "-only"),
        ("hset h f --file prof", "iles.toml"),
        ("sandbox memcached decode --fl", "ags"),
        ("completions pow", "ershell"),
        ("import ~/du", "mp.rdb"),
        ("import $HOME/du", "mp.rdb"),
        (r"set k --file two\ w", "ords.txt"),
        ("diff du", "mp.rdb"),
        ("diff @sta", "ging"),
        ("./du", "mp.rdb"),
        ("~/du", "mp.rdb"),
        ("-u du", "mp.rdb"),
        ("./dump.rdb keys --type ha", "sh"),
        ("CONFIG resets", "tat"),
        ("fetch k -- cat du", "mp.rdb"),
    ] {
        terminal.send(&format!("cachectl {typed}\t"));
        terminal.wait_for(&format!("cachectl {typed}{rest} "));
        terminal.send("\x15");
    }
    // The options after `--` are another program's.
    terminal.send("cachectl fetch k -- ls --js\t=end");
    terminal.wait_for("cachectl fetch k -- ls --js=end");
}

#[test]
fn bash_completes() {
    completes("bash", "");
}

#[test]
fn zsh_completes() {
    completes("zsh", "autoload -U compinit; compinit -u -D; ");
}

#[test]
fn fish_completes() {
    completes("fish", "");
}

#[test]
fn completions_are_printed_for_the_known_shells_only() {
    for shell in ["powershell", "Nushell"] {
        assert!(
            cachectl()
                .line(&format!("completions {shell}"))
                .run()
                .ok()
                .contains("\nstart|hgetall|")
        );
    }
    cachectl().line("completions tcsh").run().fails(2, "the shells are bash, zsh");
}
