//! Gathers what the rules need from every memcached server, and applies memcached's own.

use std::time::{Duration, Instant};

use super::replies::read_stats;
use super::statistics::{self, numbered};
use super::{Server, detection};
use crate::backend::checkup::{
    Checkup, Finding, NodeState, NodeStatus, Sampled, Scope, Severity, Window, large_replies,
};
use crate::backend::{Backend, Eviction, Health, Member, RawStats, on_each};
use crate::model::{Request, Result, ServerError};
use crate::net::interrupt;
use crate::syntax::{format_count, format_duration, format_size};
use crate::target::{Servers, Target};

/// A class is starved if it evicts while another has this many times its pages.
const PAGE_IMBALANCE: u64 = 8;

const NO_HASH_FITS: &str = "No other hash is known to fit. Check that the URL lists the servers as the application does; after a resize, old copies are misplaced too.";

/// Counters of requests that failed, and what each means.
const FAILURES: &[(&str, &str)] = &[
    ("store_too_large", "values were refused as larger than item_size_max (-I)"),
    ("auth_errors", "logins failed"),
    ("read_buf_oom", "connections were closed for lack of buffer memory (read_buf_mem_limit)"),
    ("response_obj_oom", "connections were closed for lack of memory for replies"),
    ("malloc_fails", "memory allocations failed"),
];

pub fn run(members: Vec<Member>, target: &Target, scope: Scope) -> Result<Checkup> {
    let window = scope.window(members.len());
    let nodes = on_each(members, |member| Ok(examine(member, target, scope, window.as_ref())));
    let mut nodes = nodes.into_iter().collect::<Result<Vec<_>>>()?;
    interrupt::check()?;
    // It starts the crawler, which only `doctor` may do.
    let wrong_hash = window.and_then(|_| check_hash(target, &mut nodes));
    Ok(Checkup::new(nodes, Vec::from_iter(wrong_hash), target))
}

fn examine(member: Member, target: &Target, scope: Scope, window: Option<&Window>) -> NodeStatus {
    let mut server = Server::new(target.at(member.address.clone()));
    let (answers, round_trips) = (sample(&mut server, window), server.link.round_trips);
    let (stats, settings) = match answers {
        Ok(answers) => answers,
        Err(error) if error.is(ServerError::TooManyClients) => {
            let error =
                error.reworded(|why| format!("{} refused the connection: {why}", member.address));
            return NodeStatus::new(member, error.into(), round_trips);
        }
        Err(error) => return NodeStatus::new(member, error.into(), round_trips),
    };
    let eviction = match settings.as_ref().map(|settings| settings.text("evictions")) {
        Ok(Some("off")) => Eviction::Never("memcached runs with -M"),
        _ => Eviction::Possible,
    };
    let health = stats.map(|stats| Health { eviction, ..statistics::health(stats) });
    let large = large_replies(&health, health.recent(|health| health.bytes_out));
    let mut node = NodeStatus::new(member, NodeState::Measured(health.into()), round_trips);
    node.settings = node.needs("config_drift, no_eviction", settings).map(statistics::settings);
    node.add(writes_refused(&stats, eviction).into_iter().chain(errors(&stats)));
    node.add(starved_slabs(&stats));
    node.add(large);
    if scope == Scope::Metrics {
        node.metrics = statistics::metrics(&stats.now);
    }
    node
}

/// The statistics and the settings.
fn sample(
    server: &mut Server,
    window: Option<&Window>,
) -> Result<(Sampled<RawStats>, Result<RawStats>)> {
    let first = read(server).map(|(stats, settings)| (Sampled::new(stats), settings));
    let end = window.map(Window::start);
    if server.link.is_proxy() {
        // Only to time a round trip.
        server.link.reset();
        let _ = server.call(Request::Ping);
    }
    let (Some(end), Ok(_)) = (end, &first) else { return first };
    interrupt::sleep(end.saturating_duration_since(Instant::now()))?;
    let (stats, settings) = read(server)?;
    Ok((first?.0.followed_by(stats), settings))
}

/// In one round trip: `stats` with the slabs and items where the server has them, and the settings.
fn read(server: &mut Server) -> Result<(RawStats, Result<RawStats>)> {
    let commands = ["stats", "stats slabs", "stats items", "stats settings"];
    commands.into_iter().try_for_each(|command| server.transmit_line(command).map(drop))?;
    let mut next = || server.link.read(false, read_stats);
    let parts = [next()??, next()?.unwrap_or_default(), next()?.unwrap_or_default()];
    Ok((parts.iter().flat_map(RawStats::iter).collect(), next()?))
}

fn check_hash(target: &Target, nodes: &mut [NodeStatus]) -> Option<Finding> {
    let (Servers::Pool { placement: Some(named), .. }, 2..) = (&target.servers, nodes.len()) else {
        return None;
    };
    let down = nodes.iter().position(NodeStatus::is_down);
    let fits = match down.and_then(|down| nodes[down].error()) {
        Some(error) => Err(error.clone()),
        None => detection::fit_hashes(target),
    };
    let fits = nodes[down.unwrap_or(0)].needs("wrong_hash", fits)?;
    let used = fits.iter().find(|fit| fit.placement == *named).filter(|fit| !fit.finds_most())?;
    let better: Vec<_> = fits.iter().filter(|other| other.fits()).map(|other| other.name).collect();
    let (severity, advice) = match better.is_empty() {
        true => (Severity::Warning, NO_HASH_FITS.into()),
        false => (Severity::Critical, format!("Use ?hash={}.", better.join(" or "))),
    };
    let [misplaced, sampled] = [used.sampled - used.in_place, used.sampled].map(format_count);
    let message = format!(
        "{misplaced} of {sampled} sampled keys are not where ?hash={} puts them, so reads miss them and writes go to another node. {advice}",
        used.name,
    );
    Some(Finding::new(severity, "wrong_hash", message))
}

fn writes_refused(stats: &Sampled<RawStats>, eviction: Eviction) -> Option<Finding> {
    let refusals = |stats: &RawStats| {
        let classes = numbered(stats).into_values();
        let by_class = classes.map(|class| class.count("outofmemory")).fold(0, u64::saturating_add);
        by_class.max(stats.count("store_no_memory"))
    };
    let limit = stats.now.count("limit_maxbytes");
    let (recent, total) = (stats.recent(refusals), refusals(&stats.now));
    // memcached never gives a page back, so a server that had none left still has none, unless its limit has risen.
    let has_no_pages = eviction != Eviction::Possible
        && stats.now.count("total_malloced") >= limit - limit / 10
        && stats.now.count("slab_global_page_pool") == 0;
    let is_exhausted =
        |class: &RawStats| class.count("outofmemory") > 0 && class.count("free_chunks") == 0;
    let is_full = has_no_pages && numbered(&stats.now).values().any(is_exhausted);
    let (severity, count, period) = match (recent, total) {
        (_, 0) => return None,
        (0, _) if is_full => (Severity::Critical, total, "since the server started".into()),
        (0, _) => (Severity::warning_if(has_no_pages), total, "since the server started".into()),
        _ => (Severity::Critical, recent, stats.period()),
    };
    let message = format!(
        "{}{} writes were refused for lack of memory {period}. The limit is {}. Raise it, or start memcached without -M.",
        if is_full { "Writes are refused, as the server is full: " } else { "" },
        format_count(count),
        format_size(limit)
    );
    // Twice the limit, in megabytes.
    let fix = format!("cache_memlimit {}", (limit >> 19).max(8));
    Some(Finding::new(severity, "writes_refused", message).fixed_by(&*fix))
}

fn errors(stats: &Sampled<RawStats>) -> impl Iterator<Item = Finding> {
    FAILURES.iter().filter_map(|(counter, meaning)| {
        let count = stats.recent(|stats| stats.count(counter));
        let message = format!("{} {meaning} {}.", format_count(count), stats.period());
        (count > 0).then(|| Finding::new(Severity::Warning, "errors", message))
    })
}

fn starved_slabs(stats: &Sampled<RawStats>) -> Vec<Finding> {
    let classes = numbered(&stats.now);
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
        Some(finding.fixed_by(&*format!("slabs reassign {donor_id} {id}")))
    };
    classes.iter().filter_map(finding).collect()
}
