//! Causes the faults of the operations lessons on the tutorial's server.

use fastrand::Rng;

use super::checker::{Checker, request};
use super::task::Fault;
use crate::backend::Client;

use crate::model::Result;

pub const STUCK_SUBSCRIBER: &str = "mailer";
pub const HEALTHY_SUBSCRIBER: &str = "price-watcher";
pub const STALE_KEY: &str = "checkout:5e1c09d7";
/// Stands in an answer for the client ID of the stuck subscriber.
const STUCK_ID: &str = "{id}";

const FIRST_LEAKED_KEYS: usize = 1000;
const LEAKED_KEYS_PER_LINE: usize = 50;
/// 300,000 items, which take SORT well over the slow log's 10 ms.
const FILL_LIST: &str = r#"eval "for batch = 0, 299 do local items = {} for n = 1, 1000 do items[n] = 'query-' .. (batch * 1000 + n) end redis.call('lpush', KEYS[1], unpack(items)) end" 1 searches"#;
/// 12 MB, which is over what `doctor` reports.
const PUBLISH: &str =
    r#"eval "for n = 1, 1500 do redis.call('publish', 'orders', string.rep('x', 8000)) end" 0"#;

/// Simulates the application and its clients.
#[derive(Default)]
pub struct Application {
    leaked_keys: usize,
    /// They stay connected, and never read.
    subscribers: Vec<Client>,
}

impl Application {
    /// Causes the fault, whatever the learner has done to it so far.
    pub fn cause(&mut self, fault: Fault, checker: &mut Checker) -> Result<()> {
        if fault != Fault::StuckSubscriber {
            self.subscribers.clear();
        }
        match fault {
            Fault::KeysWithoutTtl => {
                self.leaked_keys = self.leaked_keys.max(FIRST_LEAKED_KEYS);
                let lines = (0..self.leaked_keys).map(leaked_key).chain(catalog());
                checker.ask_all(lines)?;
            }
            Fault::SlowCommand => drop(checker.ask_all(["delete searches", FILL_LIST])?),
            Fault::StuckSubscriber => self.block_subscriber(checker)?,
            Fault::StaleValue => drop(checker.ask_all(customer_data())?),
        }
        // Neither these commands nor an earlier lesson's belong in the slow log.
        checker.ask("slowlog reset")?;
        if fault == Fault::SlowCommand {
            let sort = "sort searches limit 0 10 alpha";
            connect(checker, "storefront", &[sort; 3])?;
        }
        Ok(())
    }

    /// Called after each line that has not ended a task.
    pub fn keep_running(&mut self, fault: Fault, checker: &mut Checker) -> Result<()> {
        if fault == Fault::KeysWithoutTtl {
            let first = self.leaked_keys;
            self.leaked_keys += LEAKED_KEYS_PER_LINE;
            checker.ask_all((first..self.leaked_keys).map(leaked_key))?;
        }
        Ok(())
    }

    /// Connections that are still there are kept, so that an ID that the learner has seen holds.
    fn block_subscriber(&mut self, checker: &mut Checker) -> Result<()> {
        // By default Redis disconnects a subscriber that is 8 MB behind for a minute.
        checker.ask("config set client-output-buffer-limit 'pubsub 0 0 0'")?;
        if checker.client_id(HEALTHY_SUBSCRIBER)?.is_none() {
            self.subscribers.push(connect(checker, HEALTHY_SUBSCRIBER, &["subscribe prices"])?);
        }
        if checker.client_id(STUCK_SUBSCRIBER)?.is_none() {
            self.subscribers.push(connect(checker, STUCK_SUBSCRIBER, &["subscribe orders"])?);
            checker.ask(PUBLISH)?;
        }
        Ok(())
    }
}

/// The answer with what is only known once the fault is there.
pub fn complete_answer(answer: &str, checker: &mut Checker) -> Result<String> {
    if !answer.contains(STUCK_ID) {
        return Ok(answer.into());
    }
    let id = checker.client_id(STUCK_SUBSCRIBER)?;
    Ok(id.map_or("task".into(), |id| answer.replace(STUCK_ID, &id.to_string())))
}

/// A client of this name that has run the lines.
fn connect(checker: &Checker, name: &str, lines: &[&str]) -> Result<Client> {
    let mut client = checker.0.reopen();
    for line in [&*format!("client setname {name}")].iter().chain(lines) {
        client.call(request(&client, line)?)?;
    }
    Ok(client)
}

fn leaked_key(visitor: usize) -> String {
    format!("set suggestions:{visitor} [{}0]", "1042,".repeat(150))
}

/// Keys that are as they should be: a few with no TTL, and larger ones that expire.
fn catalog() -> impl Iterator<Item = String> {
    (1..=40).flat_map(|id| {
        [
            format!(r#"set product:{id} {{"id":{id},"price":{}}}"#, id + 4),
            format!("set thumbnail:{id} {} --ttl 6h", "x".repeat(4000)),
        ]
    })
}

/// The keys' names do not say whose checkout each one is.
fn customer_data() -> impl Iterator<Item = String> {
    let mut random = Rng::with_seed(1);
    (1..=60).flat_map(move |id| {
        let (key, domain) = match id {
            42 => (STALE_KEY.into(), "old.example"),
            _ => (format!("checkout:{:08x}", random.u32(..)), "example.org"),
        };
        let checkout = format!(r#"{{"email":"user-{id}@{domain}","items":2}}"#);
        let pages = ["account", "basket", "orders"]
            .map(|page| format!("set html:{id}:{page} <h1>{page}</h1> --ttl 6h"));
        pages.into_iter().chain([format!("set {key} {checkout} --encode php --ttl 6h")])
    })
}
