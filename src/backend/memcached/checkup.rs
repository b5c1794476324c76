//! Gathers what the rules need from every memcached server, and applies memcached's own.

use std::time::Duration;

use super::{Server, detection, statistics};
use crate::backend::checkup::{
    Checkup, Finding, NodeStatus, Sampled, Severity, round_trip, sample,
};
use crate::backend::{Backend, Eviction, Health, Member, Node, RawStats, on_each};
use crate::model::{Error, ErrorKind, Request, Result};
use crate::syntax::{format_count, format_duration, format_size};
use crate::target::{Servers, Target};

/// A class is starved if it evicts while another has this many times its pages.
const PAGE_IMBALANCE: u64 = 8;

/// Counters of requests that failed, and what each means.
const FAILURES: &[(&str, &str)] = &[
    ("store_too_large", "values were refused as larger than item_size_max (-I)"),
    ("auth_errors", "logins failed"),
    ("read_buf_oom", "connections were closed for lack of buffer memory (read_buf_mem_limit)"),
    ("response_obj_oom", "connections were closed for lack of memory for replies"),
    ("malloc_fails", "memory allocations failed"),
];

pub fn run(target: &Target, members: Vec<Member>, window: Duration) -> Result<Checkup> {
    let mut servers: Vec<_> =
        members.iter().map(|member| Server::new(target.at(member.address.clone()))).collect();
    let samples = sample(&mut servers, window, Server::stats_with_slabs)?;
    let answers = on_each(servers.iter_mut().zip(&samples), |(server, stats)| {
        match stats {
            Err(_) if server.link.is_proxy() => server.link.reset(),
            Err(error) if error.kind() != ErrorKind::Server => return Err(error.clone()),
            _ => {}
        }
        Ok((
            round_trip(|| server.call(Request::Ping))?,
            stats.is_ok().then(|| server.stats(Some("settings"))),
        ))
    });
    let mut checkup = Checkup::default();
    for ((member, stats), answers) in members.into_iter().zip(samples).zip(answers) {
        let latency = answers.as_ref().map(|(latency, _)| *latency).map_err(Error::clone);
        let settings = answers.ok().and_then(|(_, settings)| {
            checkup.needs("config_drift, no_eviction", &member.address, settings?)
        });
        let eviction = match settings.as_ref().and_then(|settings| settings.text("evictions")) {
            Some("off") => Eviction::Never("memcached runs with -M"),
            _ => Eviction::Possible,
        };
        if let Ok(stats) = &stats {
            let found = writes_refused(stats, eviction)
                .into_iter()
                .chain(errors(stats))
                .chain(starved_slabs(stats));
            checkup.add_at(&member.address, found);
        }
        let health =
            stats.map(|stats| stats.map(|stats| Health { eviction, ..statistics::health(stats) }));
        let node = NodeStatus::new(member, health.into(), latency);
        checkup.nodes.push(NodeStatus { settings: settings.map(statistics::settings), ..node });
    }
    // Other tools ask for a checkup with no window, and must not start the crawler.
    if !window.is_zero() {
        check_hash(target, &mut checkup);
    }
    Ok(checkup)
}

fn check_hash(target: &Target, checkup: &mut Checkup) {
    let (Servers::Pool { placement: Some(named), .. }, [first, _, ..]) =
        (&target.servers, &checkup.nodes[..])
    else {
        return;
    };
    let down = checkup.nodes.iter().find(|node| node.is_down());
    let address = down.unwrap_or(first).member.address.clone();
    let fits = match down.and_then(NodeStatus::error) {
        Some(error) => Err(error.clone()),
        None => detection::fit_hashes(target),
    };
    let fits = checkup.needs("wrong_hash", &address, fits).unwrap_or_default();
    checkup
        .add(fits.iter().find(|fit| fit.placement == *named).and_then(|fit| fit.wrong_hash(&fits)));
}

fn writes_refused(stats: &Sampled<RawStats>, eviction: Eviction) -> Option<Finding> {
    let refusals = |stats: &RawStats| {
        let by_class = stats
            .numbered()
            .values()
            .map(|class| class.count("outofmemory"))
            .fold(0, u64::saturating_add);
        by_class.max(stats.count("store_no_memory"))
    };
    let limit = stats.now.count("limit_maxbytes");
    let (severity, count, period) = match (stats.recent(refusals), refusals(&stats.now)) {
        (_, 0) => return None,
        // memcached never gives a page back, so a server that was full still is, unless its limit has risen.
        (0, total) => {
            let is_full = stats.now.count("total_malloced") >= limit - limit / 10;
            (
                Severity::warning_if(is_full && eviction != Eviction::Possible),
                total,
                "since the server started".into(),
            )
        }
        (recent, _) => (Severity::Critical, recent, stats.period()),
    };
    let message = format!(
        "{} writes were refused for lack of memory {period}. The limit is {}. Raise it, or start memcached without -M.",
        format_count(count),
        format_size(limit)
    );
    Some(
        Finding::new(severity, "writes_refused", message)
            .fixed_by(format!("cache_memlimit {}", (limit >> 19).max(8))),
    )
}

fn errors(stats: &Sampled<RawStats>) -> impl Iterator<Item = Finding> {
    FAILURES.iter().filter_map(|(counter, meaning)| {
        let count = stats.recent(|stats| stats.count(counter));
        let message = format!("{} {meaning} {}.", format_count(count), stats.period());
        (count > 0).then(|| Finding::new(Severity::Warning, "errors", message))
    })
}

fn starved_slabs(stats: &Sampled<RawStats>) -> Vec<Finding> {
    let classes = stats.now.numbered();
    let evicts_now =
        |id: u32| stats.recent(|stats| stats.count(&format!("items:{id}:evicted"))) > 0;
    let finding = |(id, class): (&u32, &RawStats)| {
        let (pages, age) = (class.count("total_pages"), class.count("age"));
        let evictions = class.get::<u64>("evicted").filter(|count| *count > 0)?;
        let has_spare_pages = |(_, other): &(&u32, &RawStats)| {
            other.count("total_pages") / PAGE_IMBALANCE >= pages.max(1) && other.count("age") >= age
        };
        let (donor_id, donor) = classes
            .iter()
            .filter(has_spare_pages)
            .max_by_key(|(_, other)| other.count("total_pages"))?;
        let message = format!(
            "Slab class {id} (items up to {}) is starved: it has evicted {} items from {pages} of the pages and keeps items for {}, while class {donor_id} has {} pages and keeps them for {}. The fix moves one page.",
            format_size(class.count("chunk_size")),
            format_count(evictions),
            format_duration(Duration::from_secs(age)),
            donor.count("total_pages"),
            format_duration(Duration::from_secs(donor.count("age"))),
        );
        // Where both classes evict, the cache is simply full.
        let is_harmful = evicts_now(*id) && !evicts_now(*donor_id) && donor.count("age") / 2 > age;
        let finding = Finding::new(Severity::warning_if(is_harmful), "starved_slab", message);
        Some(finding.fixed_by(format!("slabs reassign {donor_id} {id}")))
    };
    classes.iter().filter_map(finding).collect()
}
