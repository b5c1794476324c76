//! The reader's shell: a folder with the project's scripts and the programs that examples call.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use cachectl::model::Kind;
use tempfile::TempDir;

use super::ROOT;
use super::hosts::{Hosts, PASSWORD};
use crate::support::Terminal;

const PROGRAM: &str = env!("CARGO_BIN_EXE_cachectl");
const CONFIG: &str = "config.toml";
const END: &str = "¶";
const COLUMNS: u16 = 100;

/// The reader's own programs, and those that would build, install or reach a server by themselves.
const STAND_INS: [(&str, &str); 8] = [
    ("make-report", "echo 3 orders"),
    ("load-user", "echo user-$1"),
    ("cleanup", "true"),
    ("bin/rustc", "echo host: any"),
    ("scripts/install-tools", "true"),
    ("bin/redis-cli", "exit 2"),
    ("bin/redis-benchmark", "exit 2"),
    ("bin/memcached-tool", "exit 2"),
];

/// A build puts the program under test where cargo would put its own. Nothing else has an effect.
const CARGO: &str = r#"[ "$1" = build ] || [ "$1" = rustc ] || exit 0
profile=debug target=
while [ $# -gt 0 ]; do
  case $1 in
    --release) profile=release ;;
    --target) target=$2 ;;
  esac
  shift
done
mkdir -p "target/$target/$profile" && cp "$HOME/bin/built" "target/$target/$profile/cachectl""#;

/// The option that makes each long-running tool end soon.
const HURRY: [(&str, &str, &str); 5] = [
    ("bench", "--duration", "50ms"),
    ("hot", "--for", "50ms"),
    ("monitor", "--for", "50ms"),
    ("top", "--interval", "100ms"),
    ("top", "--count", "2"),
];

pub struct Shell {
    folder: TempDir,
    hosts: Hosts,
}

impl Shell {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let project = "scripts docs completions Cargo.toml README.md CHANGELOG.md LICENSE";
        let mut copy = Command::new("cp");
        copy.current_dir(ROOT).arg("-R").args(project.split(' ')).arg(folder.path());
        assert!(copy.status().unwrap().success());
        let shell = Self { hosts: Hosts::new(folder.path().join("ca.pem")), folder };
        STAND_INS.iter().for_each(|(name, script)| shell.add_program(name, script));
        shell.add_program("bin/pass", &format!("echo {PASSWORD}"));
        shell.add_program("bin/cargo", CARGO);
        shell.add_program("bin/built", &format!("exec '{PROGRAM}' \"$@\""));
        shell
    }

    fn add_program(&self, name: &str, script: &str) {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn save(&mut self, name: &str, text: &str) -> Result<(), String> {
        fs::write(self.folder.path().join(name), self.hosts.map(text)?).unwrap();
        Ok(())
    }

    /// What the terminal shows in answer.
    pub fn type_line(&mut self, target: Kind, line: &str) -> Result<String, String> {
        Ok(self.run(target, "", line)?.0)
    }

    pub fn run_script(&mut self, target: Kind, script: &str) -> Result<(), String> {
        let strictly = "exec </dev/null >/dev/null; set -uo pipefail
            trap 'code=$?; [ $code = 1 ] || exit $code' ERR";
        match self.run(target, strictly, script)? {
            (errors, 0 | 1) if !errors.contains("error:") => Ok(()),
            (errors, code) => Err(format!("exit code {code} from\n{}\n{errors}", script.trim())),
        }
    }

    fn run(&mut self, target: Kind, setup: &str, script: &str) -> Result<(String, i32), String> {
        let script: Vec<_> = self.hosts.map(script)?.lines().map(hurried).collect();
        let script = script.join("\n");
        self.add_missing_profiles(&script)?;
        let folder = self.folder.path();
        let programs = [folder.join("bin"), Path::new(PROGRAM).parent().unwrap().into()];
        let path = env::var_os("PATH").unwrap();
        let mut bash = Command::new("bash");
        bash.arg("-c")
            .arg(format!("trap 'printf {END} >&2' EXIT\n{setup}\n{script}"))
            .current_dir(folder)
            .env_clear()
            .env(
                "PATH",
                env::join_paths(programs.into_iter().chain(env::split_paths(&path))).unwrap(),
            )
            .envs([("TERM", "xterm-256color"), ("USER", "user-1")])
            .env("HOME", folder)
            .env("CACHECTL_CONFIG", folder.join(CONFIG))
            .env("CACHECTL_URL", self.hosts.url(&format!("{}://localhost", target.name()))?);
        let mut terminal = Terminal::start(bash, tempfile::tempdir().unwrap(), COLUMNS, 200);
        let code = terminal.finish();
        let screen = terminal.wait_for(END).replace(END, "");
        let lines: Vec<_> = screen.trim_end().lines().map(str::trim_end).collect();
        Ok((lines.join("\n"), code))
    }

    /// A profile that the page does not define is a Redis of that name.
    fn add_missing_profiles(&mut self, script: &str) -> Result<(), String> {
        let path = self.folder.path().join(CONFIG);
        for name in script.split_whitespace().filter_map(|word| word.strip_prefix('@')) {
            let config = fs::read_to_string(&path).unwrap_or_default();
            let heading = format!("[profiles.{name}]");
            if !config.contains(&heading) {
                let url = self.hosts.url(&format!("redis://{name}"))?;
                fs::write(&path, format!("{config}{heading}\nurl = \"{url}\"\n")).unwrap();
            }
        }
        Ok(())
    }
}

fn hurried(line: &str) -> String {
    let mut words: Vec<_> = line.split(' ').collect();
    for (tool, option, value) in HURRY {
        let find = |wanted| words.iter().position(|word| *word == wanted);
        match (find(tool), find(option)) {
            (Some(_), Some(at)) => words[at + 1] = value,
            (Some(at), None) if find("--requests").is_none() => {
                words.splice(at + 1..at + 1, [option, value]);
            }
            _ => {}
        }
    }
    words.join(" ")
}
