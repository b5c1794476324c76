//! The keys of a load test: checking that they fit, storing them and removing them.

use std::ops::Range;

use fastrand::Rng;

use super::load::Load;
use crate::backend::{Client, on_each};
use crate::model::{Bytes, ErrorKind, Reply, Request, Result, StoreMode};
use crate::net::interrupt;
use crate::render::message;
use crate::syntax::{format_count, format_size, quote_if_needed};
use crate::tools::{Progress, Stdin, confirm};

const BATCH: u64 = 500;
const BATCH_BYTES: u64 = 4 << 20;
/// Where a server does not report its free memory, up to this much is stored without asking.
const UNCONFIRMED_BYTES: u64 = 8_000_000;
/// How a server or a proxy refuses to report it.
const NOT_TOLD: [ErrorKind; 3] = [ErrorKind::Server, ErrorKind::Lost, ErrorKind::Usage];

/// Gets the user's consent if the keys would cause evictions.
pub fn check_capacity(backend: &mut Client, load: &Load, yes: bool, stdin: Stdin) -> Result<()> {
    let nodes = backend.primaries()?;
    let target = backend.target();
    let key = (target.prefix.len() + load.key(0).len()) as u64;
    let sizes = key + load.value_size.start()..=key + load.value_size.end();
    let store = backend.capabilities();
    let each = store.footprint(sizes.start().midpoint(*sizes.end()));
    let needed = load.keys.div_ceil(nodes.len().max(1) as u64) * each;
    let in_flight = u64::from(load.pipeline) * sizes.end();
    let buffers =
        store.connection_overhead.map_or(0, |own| own + in_flight) * u64::from(load.clients);
    let free_memory =
        on_each(nodes.iter().map(|node| backend.node(node)), |mut node| node.free_memory(&sizes));
    let size = format_size(needed);
    for (node, free) in nodes.iter().zip(free_memory) {
        let harm = match free {
            Ok(Some(free)) if free >= needed + buffers => continue,
            Ok(Some(free)) => format!(
                "has {} free with these clients, and make it evict keys or refuse writes",
                format_size(free.saturating_sub(buffers))
            ),
            Err(error) if !NOT_TOLD.contains(&error.kind()) => return Err(error),
            _ if needed <= UNCONFIRMED_BYTES => {
                message::warning(&format!(
                    "{node} does not tell its free memory, so this may evict up to {size}"
                ));
                continue;
            }
            _ => "does not tell its free memory and may evict keys".into(),
        };
        confirm(yes, stdin, || format!("store about {size} on {node}, which {harm}"))?;
    }
    Ok(())
}

/// Stores the keys. `reached` is kept at the number of keys that may be on the server.
pub fn store(backend: &mut Client, load: &Load, reached: &mut u64) -> Result<()> {
    let mut progress = Progress::new("storing keys", Some(load.keys));
    let mut rng = Rng::with_seed(load.seed);
    let mut stored = 0;
    for batch in batches(load.keys, (BATCH_BYTES / (load.value_size.end() + 1)).clamp(1, BATCH)) {
        interrupt::check()?;
        let end = batch.end;
        let requests = batch
            .map(|index| load.store(StoreMode::Add, load.key(index), load.pick_size(&mut rng)));
        // A store left in flight could be executed after the clean-up.
        let results = interrupt::shielded(|| backend.call_all(requests));
        if results.iter().any(may_be_stored) {
            *reached = end;
        }
        progress.advance(results.len() as u64);
        stored += results.iter().filter(|result| result.is_ok()).count() as u64;
        match results.into_iter().find_map(Result::err) {
            Some(error) if stored > 0 && error.kind() == ErrorKind::Server => {
                let (stored, keys) = (format_count(stored), format_count(load.keys));
                progress.suspend(|| {
                    message::warning(&format!("only {stored} of {keys} keys were stored: {error}"))
                });
                break;
            }
            Some(error) => {
                return Err(error.reworded(|why| {
                    format!("cannot store the keys on {}: {why}", backend.target().label())
                }));
            }
            None => {}
        }
    }
    Ok(())
}

fn may_be_stored(result: &Result<Reply>) -> bool {
    !result.as_ref().is_err_and(|error| {
        matches!(error.kind(), ErrorKind::Server | ErrorKind::Usage | ErrorKind::Unreachable)
    })
}

/// Removes the first `count` keys, even after Ctrl-C. A failure is only a warning, as they expire.
pub fn remove(backend: &mut Client, load: &Load, count: u64, key: impl Fn(u64) -> Bytes) {
    backend.disconnect();
    let mut progress = Progress::new("removing keys", Some(count));
    let removed = interrupt::shielded(|| {
        batches(count, BATCH).try_for_each(|batch| {
            progress.advance(batch.end - batch.start);
            backend.call(Request::Delete(batch.map(&key).collect())).map(drop)
        })
    });
    drop(progress);
    if let Err(error) = removed {
        let prefix = quote_if_needed(load.prefix());
        message::warning(&format!("the keys under `{prefix}` are left to expire: {error}"));
    }
}

fn batches(count: u64, size: u64) -> impl Iterator<Item = Range<u64>> {
    (0..count).step_by(size as usize).map(move |start| start..count.min(start + size))
}
