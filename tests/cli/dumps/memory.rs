//! The estimates of memory, against `MEMORY USAGE`.

use std::collections::BTreeMap;

use super::{each, on, save};
use crate::support::{Outcome, Server};

fn bytes_by_prefix(listing: &Outcome) -> BTreeMap<String, f64> {
    let mut totals = BTreeMap::new();
    for line in listing.ok().lines() {
        let (prefix, bytes) = (line.split(':').next().unwrap(), line.rsplit('\t').next().unwrap());
        *totals.entry(prefix.to_owned()).or_default() += bytes.parse::<f64>().unwrap();
    }
    totals
}

#[test]
fn each_prefix_is_within_a_tenth_of_what_the_server_measures() {
    let (server, mut random) = (Server::redis(), fastrand::Rng::with_seed(3));
    let mut script = String::new();
    for id in 0..300 {
        let mut text =
            |lengths| (0..random.usize(lengths)).map(|_| random.alphabetic()).collect::<String>();
        script += &format!("set session:{} {} EX 3600\n", text(8..33), text(8..65));
        script += &format!("set page:{id} {}\nset counter:{id} {}\n", text(100..400), id * 70_001);
        script += &format!("hset user:{id} name {} mail {} age {id}\n", text(5..15), text(10..30));
        script +=
            &format!("rpush queue:{id} {}\n", each(id % 9 + 1, &format!("{}# ", text(4..20))));
        script +=
            &format!("zadd rank:{id} {}\n", each(id % 9 + 1, &format!("#.5 {}# ", text(4..20))));
        script += &format!("sadd ids:{id} {}\n", each(id % 20 + 1, "# "));
    }
    script += &format!("rpush log:1 {}\n", each(5000, "a-line-of-the-log-# "));
    server.script(script).ok();
    let dump = save(&server, "mixed.rdb");
    let estimated = bytes_by_prefix(&on(&dump).line("keys --long").run());
    let measured = bytes_by_prefix(&server.run("keys --long"));
    assert_eq!(estimated.len(), 8);
    for (prefix, bytes) in &estimated {
        let error = bytes / measured[prefix] - 1.0;
        assert!(error.abs() < 0.1, "{prefix}: {estimated:?} against {measured:?}");
    }

    assert!(on(&dump).line("keys --long").run().stderr.contains("estimates"));
    let report = on(&dump).line("analyze --json").run().json();
    assert_eq!(report["estimate"], true);
    assert_eq!(report["bytes"], estimated.values().sum::<f64>() as u64);
}
