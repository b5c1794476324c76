//! Every family and tool through each interface, format and backend, to show where the gaps are.

use crate::data::{Files, KEYS, LINES, set_line};
use crate::measure::{Job, header, row};
use crate::peers::mixed_lines;
use crate::servers::Server;

const FORMATS: [&str; 4] = ["plain", "json", "csv", "table"];

/// Each workload's lines, in which `#` is a running number, and how many lines its script has.
const SHARED: &[(&str, &[&str], usize)] = &[
    ("Tiny values", &["set k# 1", "get k#"], LINES),
    ("1 MB values", &["set large --file LARGE", "get large"], 200),
    ("Long binary keys", &["set \"BINARY#\" v", "get \"BINARY#\""], LINES),
    ("Several keys", &["set k# v", "get k# k0 k1 none", "exists k# k0", "delete k# none"], LINES),
    ("Counters", &["incr n# --initial 5", "incr n#", "decr n# 2"], LINES),
    ("Expiry", &["add e# v --ttl 45d", "ttl e#", "expire e# 1h", "persist e#"], LINES),
];
const REDIS_ONLY: &[(&str, &[&str], usize)] = &[
    ("Hashes", &["hset h# a 1 b 2 c 3", "hgetall h#"], LINES),
    ("Lists", &["rpush l# a b c", "lrange l# 0 -1"], LINES),
    ("Sets", &["sadd s# a b c", "smembers s#"], LINES),
    ("Sorted sets", &["zadd z# 1.5 a 2 b", "zrange z# 0 -1 withscores"], LINES),
    ("Streams", &["xadd x# * a 1", "xrange x# - +"], LINES),
    ("Transactions", &["multi", "incr t#", "get t#", "exec"], LINES),
    ("Passed through", &["call set p# v", "call get p#"], LINES),
];

/// Tools on a million keys. `ARCHIVE` is their export.
const TOOLS: &[&str] = &[
    "keys",
    "keys --long",
    "keys --long --sort size --limit 10",
    "analyze",
    "grep -F 00ff",
    "delete --match session:* --dry-run",
    "rename --match session:* sess:* --dry-run",
    "export -",
    "diff ARCHIVE",
];
/// Tools whose time does not depend on the number of keys.
const SMALL_TOOLS: &[&str] = &[
    "inspect user:1:cart",
    "locate user:1:cart",
    "edit document --set /n=1",
    "fetch user:1:cart --ttl 1h -- true",
    "stats",
    "nodes",
    "doctor --for 1ms",
    "clients",
    "metrics",
];
const ON_A_DUMP: &[&str] = &["keys", "keys --long", "analyze", "grep -F 00ff", "export -"];

pub fn families() {
    header(&[
        "Commands",
        "Lines",
        "Script, plain",
        "JSON",
        "CSV",
        "Table",
        "One-shot",
        "REPL, a line",
    ]);
    let files = Files::new();
    let large = files.write("large", [vec![b'x'; 1_000_000]]).display().to_string();
    for (server, workloads) in
        [(Server::redis(), [SHARED, REDIS_ONLY].concat()), (Server::memcached(), SHARED.to_vec())]
    {
        for (name, forms, count) in workloads {
            let forms: Vec<_> = forms
                .iter()
                .map(|form| {
                    form.replace("LARGE", &large).replace("BINARY", &"\\xff\\x00\\x20".repeat(50))
                })
                .collect();
            let lines = || {
                (0..).flat_map(|index: usize| {
                    forms.iter().map(move |form| form.replace('#', &index.to_string()))
                })
            };
            let script = files.script("script", lines().take(count));
            let scripts = FORMATS.map(|format| {
                server
                    .cachectl(&format!("--format {format}"))
                    .stdin(&script)
                    .after(&server.flush())
                    .median()
            });
            let one_shot = server
                .cachectl(
                    &forms[1].replace('#', "0").replace(['\\', '"'], "").replace("x00x20", ""),
                )
                .median();
            let repl = server
                .cachectl("")
                .converse(files.folder(), &lines().take(120).collect::<Vec<_>>());
            let samples =
                scripts.into_iter().chain([one_shot, repl]).map(|sample| sample.to_string());
            row(
                &format!("{name}, {}", server.scheme),
                [count.to_string()].into_iter().chain(samples),
            );
        }
    }
}

pub fn filled(server: Server, keys: usize, files: &Files) -> Server {
    server.cachectl("").stdin(&files.script("fill", (0..keys).map(set_line))).run();
    server
}

fn exported(server: &Server, files: &Files) -> String {
    let archive = files.folder().join("archive").display().to_string();
    server.cachectl(&format!("export {archive} --force")).run();
    archive
}

fn each_format(label: &str, job: impl Fn(&str) -> Job) {
    let samples = FORMATS.map(|format| job(&format!("--format {format}")).median());
    let most = samples.into_iter().max_by_key(|sample| sample.peak_bytes).unwrap();
    row(label, samples.map(|sample| sample.to_string()).into_iter().chain([most.memory()]));
}

fn dump_of(redis: &Server) -> String {
    redis.redis_cli("save").output();
    redis.folder.path().join("dump.rdb").display().to_string()
}

pub fn small_tools() {
    header(&["Tool", "Plain", "JSON", "CSV", "Table", "Script, a line", "REPL, a line"]);
    let files = Files::new();
    for (server, own) in [(Server::redis(), &["slow"][..]), (Server::memcached(), &[])] {
        let server = filled(server, 1000, &files);
        server.cachectl(r#"set document {"n":0}"#).run();
        for tool in SMALL_TOOLS.iter().chain(own) {
            let one_shots = FORMATS
                .map(|format| server.cachectl(&format!("--format {format} {tool}")).median());
            let lines = vec![tool.to_string(); 20];
            let mut script =
                server.cachectl("").stdin(&files.script("tools", lines.clone())).median();
            script.time /= lines.len() as u32;
            let repl = server.cachectl("").converse(files.folder(), &lines);
            let samples = one_shots.into_iter().chain([script, repl]);
            row(&format!("`{tool}`, {}", server.scheme), samples.map(|sample| sample.to_string()));
        }
    }
}

pub fn tools() {
    header(&["On 1,000,000 keys", "Plain", "JSON", "CSV", "Table", "Memory"]);
    let files = Files::new();
    let time = |place: &str, target: &str, archive: &str, tools: &[&str]| {
        for tool in tools {
            let line = tool.replace("ARCHIVE", archive);
            each_format(&format!("`{tool}`, {place}"), |format| {
                Job::new(&format!("cachectl {target} {format} {line}"))
            });
        }
    };
    for start in [Server::redis, Server::memcached] {
        let server = filled(start(), KEYS, &files);
        time(server.scheme, &server.url(), &exported(&server, &files), TOOLS);
        if server.scheme == "redis" {
            time("a dump", &dump_of(&server), "", ON_A_DUMP);
        }
    }
    let server = Server::redis();
    server
        .cachectl("")
        .stdin(
            &files.script("fill", (0..KEYS).map(|index| format!("hset h field:{index} {index}"))),
        )
        .run();
    let tools = ["hgetall h", "inspect h", "export -", "import ARCHIVE --replace", "diff ARCHIVE"];
    time("one hash", &server.url(), &exported(&server, &files), &tools);
}

pub fn scale() {
    header(&["Work", "1,000,000 keys", "10,000,000 keys", "Memory at 10,000,000"]);
    let files = Files::new();
    for start in [Server::redis, Server::memcached] {
        let servers = [KEYS, 10 * KEYS].map(|keys| filled(start(), keys, &files));
        let other = start();
        let time = |tool: &str, place: &str, targets: &[String; 2]| {
            let [small, large] = targets.each_ref().map(|target| {
                let line = tool.replace("TARGET", target).replace("OTHER", &other.url());
                Job::new(&format!("cachectl {line}")).after(&other.flush()).run()
            });
            let name = tool.replace("TARGET ", "");
            row(
                &format!("`{name}`, {place}"),
                [small.to_string(), large.to_string(), large.memory()],
            );
        };
        let urls = servers.each_ref().map(Server::url);
        for tool in ["keys", "analyze", "grep -F 00ff", "export -", "transfer OTHER"] {
            time(&format!("TARGET {tool}"), other.scheme, &urls);
        }
        if other.scheme == "redis" {
            let dumps = servers.each_ref().map(dump_of);
            ON_A_DUMP.iter().for_each(|tool| time(&format!("TARGET {tool}"), "a dump", &dumps));
            time("OTHER import TARGET", "a dump", &dumps);
        }
    }
}

pub fn delay() {
    header(&["Work", "Direct", "With 1 ms more a round trip"]);
    let files = Files::new();
    let script = files.script("script", mixed_lines()).display().to_string();
    let counters = files
        .script("counters", (0..LINES).map(|index| format!("incr n{} --initial 1", index % 5000)))
        .display()
        .to_string();
    for start in [Server::redis, Server::memcached] {
        let server = filled(start(), KEYS, &files);
        let archive = exported(&server, &files);
        let ports =
            [server.port, crate::delay::in_front_of(&server, std::time::Duration::from_millis(1))];
        let lines = [
            "get k",
            "set k v",
            "incr n --initial 1",
            "inspect k",
            "stats",
            "run SCRIPT",
            "run COUNTERS",
            "keys",
            "analyze",
            "export -",
            "import ARCHIVE --replace",
        ];
        for line in lines {
            let words = line
                .replace("SCRIPT", &script)
                .replace("COUNTERS", &counters)
                .replace("ARCHIVE", &archive);
            let job =
                |port| Job::new(&format!("cachectl {}://127.0.0.1:{port} {words}", server.scheme));
            row(
                &format!("`{line}`, {}", server.scheme),
                ports.map(|port| job(port).median().to_string()),
            );
        }
    }
}
