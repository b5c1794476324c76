//! The commands that administer a memcached server.

use super::Action::Verb;
use super::{Arguments, Command, Family};
use crate::model::{Kind, Request, Result};
use crate::syntax::quote_if_needed;

pub static FAMILY: Family = Family::new("memcached administration", None, commands);

fn commands() -> Vec<Command> {
    vec![
        admin("slabs reassign", "from to", "Move one page of memory between slab classes")
            .destroys("evict the items of one slab page")
            .notes("`stats slabs` lists the classes. With -1 as the first, the server picks the class that gives the page."),
        admin("slabs automove", "mode", "Let the server move pages between slab classes")
            .notes("0 is off and 1 is on. 2 moves a page at every eviction, and is only for short use.")
            .examples(&["slabs automove 1"]),
        admin("cache_memlimit", "megabytes", "Change the memory limit until the next restart")
            .notes("Under a lower limit the server gives back free pages, and evicts instead of growing.")
            .examples(&["cache_memlimit 128"]),
        admin("lru tune", "hot-percent warm-percent hot-factor warm-factor", "Size the segments of the LRU")
            .examples(&["lru tune 20 40 0.2 2.0"]),
        admin("lru mode", "<FLAT|SEGMENTED>", "Choose between a plain and a segmented LRU")
            .examples(&["lru mode segmented"]),
        admin("lru temp_ttl", "seconds", "Never evict items with at most this TTL; -1 turns that off")
            .examples(&["lru temp_ttl 30"]),
        admin("lru_crawler enable", "", "Start the thread that reclaims expired items")
            .notes("The server answers with an error if it is running already."),
        admin("lru_crawler disable", "", "Stop the thread that reclaims expired items")
            .notes("Listing keys needs that thread too."),
        admin("lru_crawler sleep", "microseconds", "Set the crawler's pause between items")
            .examples(&["lru_crawler sleep 100"]),
        admin("lru_crawler tocrawl", "count", "Limit the items that one crawl checks in each class; 0 is all")
            .examples(&["lru_crawler tocrawl 0"]),
        admin("lru_crawler crawl", "<ALL|classes>", "Reclaim expired items now")
            .notes("Classes are numbers with commas between them."),
        admin("verbosity", "level", "Set how much the server writes to its log")
            .examples(&["verbosity 0"]),
    ]
}

const fn admin(name: &'static str, usage: &'static str, summary: &'static str) -> Command {
    Command::write(name, usage, summary)
        .action(Verb(line))
        .only_on(Kind::Memcached)
        .keyless()
        .touches_unnamed_keys()
}

/// Only numbers and the usage's own keywords pass, so no argument can end the line or add `noreply`.
fn line(Arguments { command, data, .. }: Arguments) -> Result<Request> {
    if data.len() != command.required {
        return Err(command.wrong_arity());
    }
    let mut line = command.name.to_owned();
    for word in data {
        let text = quote_if_needed(&word);
        let is_number =
            |part: &str| part.len() <= 10 && part.parse::<f64>().is_ok_and(f64::is_finite);
        let is_keyword = command
            .usage
            .split(['<', '|', '>'])
            .any(|keyword| !keyword.is_empty() && keyword == text.to_ascii_uppercase());
        let is_numbers = text.len() <= 256 && text.split(',').all(is_number);
        if !is_keyword && !is_numbers {
            let why = format!("`{text}` is not a valid argument for `{}`", command.name);
            return Err(command.wrong_arity().reworded(|_| why));
        }
        line = format!("{line} {}", text.to_ascii_lowercase());
    }
    Ok(Request::Admin(line))
}
