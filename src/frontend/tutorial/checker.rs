//! Asks the server whether a task is done.

use itertools::Itertools;

use super::task::Goal;
use crate::backend::Client;
use crate::engine::{PlanStep, plan};
use crate::model::{Error, Reply, Request, Result};
use crate::syntax::{format_count, quote, quote_if_needed, split};
use crate::tools::Stdin;

/// What `ttl` answers.
const NO_EXPIRY: i64 = -1;
const ABSENT: i64 = -2;

/// What a goal asks of a key's TTL.
#[derive(Clone, Copy)]
enum WantedTtl {
    Absent,
    NoExpiry,
    AnyExpiry,
    Seconds(i64),
}

/// A connection of the tutorial's own, which nothing that the learner types can redirect.
pub struct Checker(pub Client);

pub fn request(client: &Client, line: &str) -> Result<Request> {
    match plan(split(line.as_bytes())?, client.target().kind, Stdin::HoldsCommands)?.step {
        PlanStep::Call(call) => Ok((*call.request).clone()),
        _ => Err(Error::usage(format!("`{line}` is not a command for the server"))),
    }
}

impl Checker {
    pub fn ask(&mut self, line: &str) -> Result<Reply> {
        Ok(self.ask_all([line])?.pop().unwrap_or(Reply::Nil))
    }

    pub fn ask_all(&mut self, lines: impl IntoIterator<Item: AsRef<str>>) -> Result<Vec<Reply>> {
        let requests = lines.into_iter().map(|line| request(&self.0, line.as_ref()));
        let replies = self.0.call_all(requests.collect::<Result<Vec<_>>>()?);
        let replies: Result<_> = replies.into_iter().collect();
        if replies.as_ref().is_err_and(Error::is_connection) {
            self.0.disconnect();
        }
        replies
    }

    /// The ID of the connection that has this name.
    pub fn client_id(&mut self, name: &str) -> Result<Option<u64>> {
        let Some(address) = self.0.primaries()?.pop() else { return Ok(None) };
        let mut clients = self.0.node(&address).clients()?.into_iter();
        Ok(clients.find(|client| client.name.as_deref() == Some(name)).map(|client| client.id))
    }

    /// Why the goal is not met, if it is not. `used` is the command that has just run.
    pub fn unmet(&mut self, goal: &Goal, used: &str) -> Result<Option<String>> {
        Ok(match *goal {
            Goal::Uses(names) => {
                (!names.contains(&used)).then(|| format!("this task is for `{}`", names[0]))
            }
            Goal::Names(_) => Some("this task ends with `found` and a name".into()),
            Goal::Gives(line, wanted) => {
                let found = as_text(&self.ask(line)?);
                (found != wanted)
                    .then(|| format!("`{line}` gives {found}, and should give {wanted}"))
            }
            Goal::Holds { key, value, description } => {
                let found = self.ask(&format!("get {key}"))?;
                (found.as_bytes() != Some(value.as_bytes()))
                    .then(|| format!("{key} should hold {description}"))
            }
            Goal::Lasts(key, seconds) => self.wrong_ttl(key, WantedTtl::Seconds(seconds))?,
            Goal::Expires(key) => self.wrong_ttl(key, WantedTtl::AnyExpiry)?,
            Goal::Stays(key) => self.wrong_ttl(key, WantedTtl::NoExpiry)?,
            Goal::Gone(key) => self.wrong_ttl(key, WantedTtl::Absent)?,
            Goal::AllLast(pattern, seconds) => {
                self.wrong_ttls(pattern, WantedTtl::Seconds(seconds))?
            }
            Goal::Connected(name) => {
                self.client_id(name)?.is_none().then(|| format!("{name} should stay connected"))
            }
            Goal::Disconnected(name) => {
                self.client_id(name)?.map(|_| format!("{name} is still connected"))
            }
        })
    }

    fn wrong_ttl(&mut self, key: &str, wanted: WantedTtl) -> Result<Option<String>> {
        let ttl = self.ask(&format!("ttl {key}"))?.as_int().unwrap_or(ABSENT);
        let found = match ttl {
            ABSENT => "is absent".into(),
            NO_EXPIRY => "is there with no expiry".into(),
            seconds => format!("has {seconds} s left"),
        };
        Ok((!wanted.fits(ttl)).then(|| format!("{key} {found}, and should {}", wanted.describe())))
    }

    fn wrong_ttls(&mut self, pattern: &str, wanted: WantedTtl) -> Result<Option<String>> {
        let keys = self.ask(&format!("call keys {pattern}"))?.into_items();
        let lines =
            keys.iter().filter_map(Reply::as_bytes).map(|key| format!("ttl {}", quote(key)));
        let ttls = self.ask_all(lines)?;
        let wrong = ttls.iter().filter(|ttl| !wanted.fits(ttl.as_int().unwrap_or(ABSENT))).count();
        let wanted = wanted.describe();
        Ok(match wrong {
            _ if keys.is_empty() => {
                Some(format!("the keys {pattern} are gone, and should {wanted}"))
            }
            0 => None,
            _ => Some(format!(
                "{} of the keys {pattern} do not {wanted}",
                format_count(wrong as u64)
            )),
        })
    }
}

impl WantedTtl {
    /// Some time has passed since the TTL was set, and memcached's clock may round it up by a second.
    fn fits(self, ttl: i64) -> bool {
        match self {
            Self::Absent => ttl == ABSENT,
            Self::NoExpiry => ttl == NO_EXPIRY,
            Self::AnyExpiry => ttl >= 0,
            Self::Seconds(seconds) => (seconds - seconds / 10..=seconds + 1).contains(&ttl),
        }
    }

    fn describe(self) -> String {
        match self {
            Self::Absent => "be absent".into(),
            Self::NoExpiry => "never expire".into(),
            Self::AnyExpiry => "keep its expiry".into(),
            Self::Seconds(seconds) => format!("expire in {seconds} s"),
        }
    }
}

fn as_text(reply: &Reply) -> String {
    match (reply, reply.items()) {
        (Reply::Nil, _) | (_, Some([])) => "nothing".into(),
        (Reply::Int(number), _) => number.to_string(),
        (_, Some(items)) => items.iter().map(as_text).join(" "),
        // memcached pads a counter that has become shorter.
        (_, None) => quote_if_needed(reply.as_bytes().unwrap_or_default().trim_ascii_end()).into(),
    }
}
