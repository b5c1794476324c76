//! What an operator should know about a server's health, in plain language.

use crate::backend::{Eviction, Health, SlabClass};
use crate::syntax::{format_count, format_size};

const NEARLY_FULL: f64 = 0.9;
const NEARLY_ALL_CONNECTIONS: f64 = 0.8;
/// A small server's RSS is always several times its used memory, so ignore less than this.
const NOTABLE_WASTE: u64 = 32 << 20;
/// A class is starved if it evicts while another has this many times its pages.
const PAGE_IMBALANCE: u64 = 8;

pub struct Finding {
    /// A name for scripts to test.
    pub kind: &'static str,
    pub message: String,
}

pub fn findings(health: &Health) -> Vec<Finding> {
    let found = [
        ("evicting", evicting(health)),
        ("memory_limit", near_memory_limit(health)),
        ("connection_limit", near_connection_limit(health)),
        ("no_eviction", no_eviction(health)),
        ("fragmentation", fragmentation(health)),
    ];
    let classes = &health.slab_classes;
    let starved = classes.iter().map(|class| ("starved_slab", starvation(class, classes)));
    let found = found.into_iter().chain(starved);
    found.filter_map(|(kind, message)| Some(Finding { kind, message: message? })).collect()
}

/// The percentage of `limit` that is used, if that share is at least `threshold`.
fn percent_past(used: u64, limit: u64, threshold: f64) -> Option<f64> {
    let share = used as f64 / limit as f64;
    (limit > 0 && share >= threshold).then_some(share * 100.0)
}

fn evicting(health: &Health) -> Option<String> {
    (health.evictions > 0).then(|| {
        format!(
            "The server is evicting to make room: {} evictions since it started. `top` shows whether that goes on, and `analyze` what fills it.",
            format_count(health.evictions)
        )
    })
}

fn near_memory_limit(health: &Health) -> Option<String> {
    let limit = health.memory_limit?;
    let percent = percent_past(health.memory, limit, NEARLY_FULL)?;
    Some(format!("Memory is near its limit: {percent:.0}% of {} is in use.", format_size(limit)))
}

fn near_connection_limit(health: &Health) -> Option<String> {
    let Health { connections, refused_connections: refused, .. } = *health;
    let near = health.connection_limit.and_then(|limit| {
        percent_past(connections, limit, NEARLY_ALL_CONNECTIONS)?;
        Some(format!("Connections are near their limit: {connections} of {limit} are in use."))
    });
    near.or((refused > 0).then(|| {
        format!(
            "The connection limit has been reached: clients were turned away {} times.",
            format_count(refused)
        )
    }))
}

fn no_eviction(health: &Health) -> Option<String> {
    health.memory_limit?;
    let cause = match health.eviction {
        Eviction::Possible => return None,
        Eviction::Never(setting) => format!("There is no eviction policy ({setting})"),
        Eviction::NoCandidates => {
            "The eviction policy only takes keys with an expiry, and no key has one".into()
        }
    };
    Some(format!("{cause}, so writes fail once memory is full."))
}

fn fragmentation(health: &Health) -> Option<String> {
    (health.wasted_memory > NOTABLE_WASTE.max(health.memory / 2)).then(|| {
        format!(
            "Memory fragmentation is high: the process holds {} more than the {} it uses. {}",
            format_size(health.wasted_memory),
            format_size(health.memory),
            health.defragment_advice
        )
    })
}

fn starvation(class: &SlabClass, classes: &[SlabClass]) -> Option<String> {
    let has_spare_pages = |other: &&SlabClass| {
        other.pages / PAGE_IMBALANCE >= class.pages && other.oldest >= class.oldest
    };
    let largest = classes.iter().filter(has_spare_pages).max_by_key(|other| other.pages)?;
    (class.evictions > 0).then(|| {
        format!(
            "Slab class {} (items up to {}) is starved: it has evicted {} items from {} of the pages, while class {} keeps older items in {}. See `stats slabs`.",
            class.id,
            format_size(class.chunk_size),
            format_count(class.evictions),
            class.pages,
            largest.id,
            largest.pages
        )
    })
}
