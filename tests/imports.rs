//! The rules of docs/architecture.md that the compiler does not check.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// A module may import only those before it.
const ORDER: &[&str] = &[
    "model", "signals", "syntax", "decode", "archive", "rdb", "commands", "target", "net",
    "backend", "render", "tools", "engine", "sandbox", "frontend",
];

/// Each file's code without comments and unit tests, by its module's path.
static MODULES: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let mut modules = BTreeMap::new();
    read_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "", &mut modules);
    modules.retain(|module, _| module != "lib" && module != "main");
    assert!(modules.contains_key("backend::client"));
    modules
});

fn read_folder(folder: &Path, parent: &str, modules: &mut BTreeMap<String, String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let module = if name == "mod" { parent.into() } else { join(parent, name) };
        if path.is_dir() {
            read_folder(&path, &module, modules);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests").next().unwrap().lines();
            let code = code.filter(|line| !line.trim_start().starts_with("//"));
            modules.insert(module, code.collect::<Vec<_>>().join("\n"));
        }
    }
}

fn join(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.into() } else { format!("{parent}::{name}") }
}

fn parent(path: &str) -> &str {
    path.rsplit_once("::").map_or("", |(parent, _)| parent)
}

fn is_within(module: &str, ancestor: &str) -> bool {
    module.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

/// The paths in a use tree: `a::{b, c::{self, D}}` has `a::b`, `a::c` and `a::c::D`.
fn expand(tree: &str) -> Vec<String> {
    let (mut paths, mut prefixes) = (Vec::new(), vec![String::new()]);
    for piece in tree.split_inclusive(['{', '}', ',']) {
        let name = piece.trim_end_matches(['{', '}', ',']).split_whitespace().next();
        let path = name.map(|name| format!("{}{name}", prefixes.last().unwrap()));
        if piece.ends_with('{') {
            prefixes.extend(path);
            continue;
        }
        paths.extend(path.map(|path| path.trim_end_matches("::self").to_owned()));
        if piece.ends_with('}') {
            prefixes.pop();
        }
    }
    paths
}

/// Every path that a module names in this crate, from the crate's root.
static PATHS: LazyLock<BTreeMap<&str, Vec<String>>> = LazyLock::new(|| {
    let named =
        Regex::new(r"(?m)^\s*(?:pub\S* )?use ([^;]+);|\b((?:crate|super)(?:::[A-Za-z0-9_]+)+)")
            .unwrap();
    let paths = MODULES.iter().map(|(module, code)| {
        let trees = named.captures_iter(code).map(|found| found.get(1).or(found.get(2)).unwrap());
        let paths = trees.flat_map(|tree| expand(tree.as_str()));
        (module.as_str(), paths.filter_map(|path| absolute(module, &path)).collect())
    });
    paths.collect()
});

/// `None` for a path into another crate.
fn absolute(module: &str, path: &str) -> Option<String> {
    match path.split_once("::")? {
        ("crate", rest) => Some(rest.into()),
        ("super", rest) if rest.starts_with("super::") => absolute(parent(module), rest),
        ("super", rest) => Some(join(parent(module), rest)),
        ("self", rest) => Some(join(module, rest)),
        (child, _) => MODULES.contains_key(&join(module, child)).then(|| join(module, path)),
    }
}

/// The module that defines what a path names, following re-exports.
fn definer(path: &str) -> &str {
    let (mut module, mut item) = (path, "");
    while !module.is_empty() && !MODULES.contains_key(module) {
        (module, item) = module.rsplit_once("::").unwrap_or(("", module));
    }
    let mut imported = PATHS.get(module).into_iter().flatten();
    let source = imported.find(|source| *source != path && source.ends_with(&format!("::{item}")));
    source.map_or(module, |source| definer(source))
}

/// Pairs of a module and a module that it uses.
fn imports() -> BTreeSet<(&'static str, &'static str)> {
    let of = |(module, paths): (&&'static str, &'static Vec<String>)| {
        let module = *module;
        paths.iter().map(move |path| (module, definer(path)))
    };
    PATHS.iter().flat_map(of).filter(|(_, used)| !used.is_empty()).collect()
}

fn modules_matching(pattern: &str) -> impl Iterator<Item = &'static str> {
    let pattern = Regex::new(pattern).unwrap();
    MODULES.iter().filter(move |(_, code)| pattern.is_match(code)).map(|(module, _)| &**module)
}

#[track_caller]
fn assert_none<T: std::fmt::Debug>(offenders: impl Iterator<Item = T>) {
    let offenders: Vec<_> = offenders.collect();
    assert!(offenders.is_empty(), "{offenders:?}");
}

#[test]
fn imports_are_followed_through_re_exports() {
    assert!(imports().contains(&("tools::context", "backend::client")));
}

#[test]
fn top_level_modules_import_in_one_direction() {
    let rank = |module: &str| {
        let rank = ORDER.iter().position(|top| is_within(module, top));
        rank.unwrap_or_else(|| panic!("{module} is not in the order"))
    };
    assert_none(imports().into_iter().filter(|(module, used)| rank(used) > rank(module)));
}

#[test]
fn only_the_engine_opens_a_client() {
    assert_none(
        modules_matching(r"\bClient::open\b").filter(|module| !is_within(module, "engine")),
    );
}

#[test]
fn no_tool_names_an_output_format() {
    let names_format = |(module, paths): &(&&str, &Vec<String>)| {
        is_within(module, "tools") && paths.iter().any(|path| path.starts_with("model::Format"))
    };
    assert_none(PATHS.iter().filter(names_format).map(|(module, _)| module));
}

/// Elsewhere a format is only passed on, and `Encoder` says what it can do.
const MAY_NAME_AN_OUTPUT_FORMAT: &[&str] = &[
    "render::formats",
    // The options that stand for a format, and the defaults.
    "commands::options",
    "frontend::arguments::redis_cli",
    "engine::settings",
    // `every --changes` compares plain lines.
    "engine::plan",
];

#[test]
fn few_places_name_an_output_format_and_none_compares_one() {
    let outside = |pattern| modules_matching(pattern).filter(|module| !is_within(module, "decode"));
    let named = outside(r"\bFormat::(Table|Plain|Json|Csv)\b");
    assert_none(named.filter(|module| !MAY_NAME_AN_OUTPUT_FORMAT.contains(module)));
    let compared = outside(r"[=!]= (Some\()?Format::|\bFormat::\w+\)? (\||=>)");
    assert_none(compared.filter(|module| *module != "render::formats"));
}

const STORES: [&str; 3] = ["backend::redis", "backend::memcached", "backend::file"];

/// The places besides the stores' own folders that must choose between stores.
const MAY_NAME_A_KIND: &[&str] = &[
    "backend::stores",
    "target::conventions",
    "sandbox::setup",
    "commands",
    "frontend::manual",
    "frontend::arguments",
    "frontend::tutorial",
];

#[test]
fn no_store_imports_another() {
    let store = |module: &str| STORES.iter().position(|store| is_within(module, store));
    assert_none(imports().into_iter().filter(|(module, used)| {
        store(module).zip(store(used)).is_some_and(|(one, other)| one != other)
    }));
}

#[test]
fn no_two_files_import_each_other_except_a_parent_and_its_child() {
    let imports = imports();
    assert_none(imports.iter().filter(|(module, used)| {
        module < used && imports.contains(&(used, module)) && !is_within(used, module)
    }));
}

#[test]
fn few_places_name_a_kind_of_store() {
    let is_allowed =
        |module: &str| MAY_NAME_A_KIND.iter().chain(&STORES).any(|place| is_within(module, place));
    assert_none(
        modules_matching(r"\bKind::(Redis|Memcached)\b").filter(|module| !is_allowed(module)),
    );
}
