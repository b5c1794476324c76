//! The README and the manual: every example runs, and every link leads somewhere.
//!
//! A page's examples run in order, in one folder, on servers that hold the sandbox's data.
//!
//! | In a page | The test |
//! |---|---|
//! | A `console` block | Runs each `$` line on a terminal, which must show the lines below it. `...` is any text |
//! | An `sh` block, or a table cell that is one `cachectl` line | Runs it as a script, in which each command must exit with 0 or 1 |
//! | A block such as `toml config.toml` | Saves it under that name |
//! | A `rust` block | Finds it in the source |
//! | A `text` block | Nothing: it is no example |
//!
//! The target is Redis, or memcached under a heading that names only memcached. Each URL and
//! profile becomes a loopback server, tools that run for long are hurried, and `cargo build`
//! supplies the program under test.

mod hosts;
mod page;
mod shell;

use std::path::{Path, PathBuf};
use std::{fs, thread};

use page::{Example, Page, Step};
use shell::Shell;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// The tests of the registry run its examples.
const GENERATED: &str = "docs/commands.md";

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { files(&path, extension) } else { vec![path] })
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect()
}

fn pages() -> Vec<PathBuf> {
    let root = Path::new(ROOT);
    let front = ["README.md", "CHANGELOG.md"].map(|name| root.join(name));
    front.into_iter().chain(files(&root.join("docs"), "md")).collect()
}

#[test]
fn every_example_runs() {
    let failures: Vec<_> = thread::scope(|scope| {
        let pages = pages().into_iter().filter(|path| !path.ends_with(GENERATED));
        let runs: Vec<_> = pages.map(|path| scope.spawn(move || failures_of(&path))).collect();
        runs.into_iter().flat_map(|run| run.join().unwrap()).collect()
    });
    assert!(failures.is_empty(), "\n{}", failures.join("\n\n"));
}

fn failures_of(path: &Path) -> Vec<String> {
    let mut shell = Shell::new();
    let failure = |example: Example| {
        let why = check(&mut shell, &example).err()?;
        Some(format!("{}:{}: {why}", path.display(), example.line))
    };
    Page::read(path).examples.into_iter().filter_map(failure).collect()
}

fn check(shell: &mut Shell, example: &Example) -> Result<(), String> {
    match &example.step {
        Step::Typed { command, shown } => {
            let screen = shell.type_line(example.target, command)?;
            let agrees = matches(shown.trim_end(), &screen);
            agrees.then_some(()).ok_or(format!("`{command}` shows\n{screen}"))
        }
        Step::Script(script) => shell.run_script(example.target, script),
        Step::File { name, text } => shell.save(name, text),
        Step::Source(excerpt) => {
            let unspaced = |text: &str| text.split_whitespace().collect::<String>();
            let has_it = |path: &PathBuf| {
                unspaced(&fs::read_to_string(path).unwrap()).contains(&unspaced(excerpt))
            };
            let found = files(&Path::new(ROOT).join("src"), "rs").iter().any(has_it);
            found.then_some(()).ok_or("this is not in the source".into())
        }
        Step::Unknown(label) => Err(format!("there is no way to check a block labelled `{label}`")),
    }
}

fn matches(shown: &str, screen: &str) -> bool {
    let Some((start, rest)) = shown.split_once("...") else { return shown == screen };
    screen.strip_prefix(start).is_some_and(|screen| {
        (0..=screen.len()).filter_map(|at| screen.get(at..)).any(|end| matches(rest, end))
    })
}

#[test]
fn a_wrong_example_fails() {
    let mut shell = Shell::new();
    for (markdown, why) in [
        ("```console\n$ cachectl get stock:mug\n2...1\n```", "shows\n240"),
        ("```console\n$ cachectl ping\n```", "shows\nPONG"),
        ("```sh\ncachectl gett k\ncachectl ping\n```", "exit code 2"),
        ("```sh\ncachectl incr greeting | cat\n```", "exit code 3"),
        ("```sh\nif cachectl incr greeting; then :; fi\n```", "error:"),
        ("| Here |\n|---|\n| `cachectl keys --nonesuch` |", "exit code 2"),
        ("```rust\nfn nonesuch() {}\n```", "not in the source"),
        ("```bash\ncachectl ping\n```", "labelled `bash`"),
        ("```sh\ncachectl -s /no/server ping\n```", "cannot map `-s`"),
        ("```sh\nCACHECTL_URL=@none cachectl ping\n```", "cannot map `CACHECTL_URL"),
        ("```sh\ncachectl redis+unix:///no/server ping\n```", "cannot map `redis+unix"),
    ] {
        let failure = check(&mut shell, &Page::parse(markdown).examples[0]).unwrap_err();
        assert!(failure.contains(why), "{markdown}\n{failure}");
    }
}

#[test]
fn every_link_resolves() {
    let mut broken = Vec::new();
    for path in pages() {
        for link in Page::read(&path).links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = || Page::read(&file).anchors.iter().any(|found| found == anchor);
            if !(file.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let root = Path::new(ROOT);
    let links = Page::read(&root.join("README.md")).links;
    for page in files(&root.join("docs"), "md") {
        assert!(links.iter().any(|link| root.join(link) == page), "{}", page.display());
    }
}
