//! What a lesson is made of, and how the server is asked whether a task is done.

use crate::backend::Client;
use crate::engine::{PlanStep, Session};
use crate::model::{Error, Reply, Result};
use crate::syntax::{quote_if_needed, split};

pub struct Lesson {
    pub title: &'static str,
    pub tasks: &'static [Task],
}

pub struct Task {
    /// Commands that put the server where the task starts, whatever the learner did before.
    pub setup: &'static [&'static str],
    pub background: &'static str,
    pub instruction: &'static str,
    pub hint: &'static str,
    pub answer: &'static str,
    /// All must be met.
    pub goals: &'static [Goal],
}

pub enum Goal {
    /// The last line ran one of these commands: for a task that changes nothing.
    Uses(&'static [&'static str]),
    /// The command answers with these words.
    Gives(&'static str, &'static str),
    /// The key has this many seconds left, less a little for the time since.
    Lasts(&'static str, i64),
    Stays(&'static str),
    Gone(&'static str),
}

/// A connection of the tutorial's own, which nothing that the learner types can redirect.
pub struct Checker(pub Client);

impl Checker {
    pub fn ask(&mut self, session: &Session, line: &str) -> Result<Reply> {
        let PlanStep::Call(call) = session.plan(split(line.as_bytes())?)?.step else {
            return Err(Error::usage(format!("`{line}` is not a command for the server")));
        };
        let result = self.0.call((*call.request).clone());
        if result.as_ref().is_err_and(Error::is_connection) {
            self.0.disconnect();
        }
        result
    }

    /// Why the goal is not met, if it is not. `used` is the command that has just run.
    pub fn unmet(&mut self, session: &Session, goal: &Goal, used: &str) -> Result<Option<String>> {
        let (key, wanted) = match *goal {
            Goal::Uses(names) => {
                return Ok(
                    (!names.contains(&used)).then(|| format!("this task is for `{}`", names[0]))
                );
            }
            Goal::Gives(line, wanted) => {
                let found = as_text(&self.ask(session, line)?);
                return Ok((found != wanted)
                    .then(|| format!("`{line}` gives {found}, and should give {wanted}")));
            }
            Goal::Lasts(key, seconds) => (key, seconds - seconds / 10..=seconds),
            Goal::Stays(key) => (key, -1..=-1),
            Goal::Gone(key) => (key, -2..=-2),
        };
        let ttl = self.ask(session, &format!("ttl {key}"))?.as_int().unwrap_or(-2);
        let describe = |ttl| match ttl {
            -2 => "be absent".into(),
            -1 => "never expire".into(),
            seconds => format!("expire in {seconds} s"),
        };
        let found = match ttl {
            -2 => "is absent".into(),
            -1 => "is there with no expiry".into(),
            seconds => format!("has {seconds} s left"),
        };
        // memcached's clock ticks once a second, and may round either way.
        let fits = wanted.contains(&ttl) || *wanted.end() > 0 && ttl == wanted.end() + 1;
        Ok((!fits).then(|| format!("{key} {found}, and should {}", describe(*wanted.end()))))
    }
}

fn as_text(reply: &Reply) -> String {
    match (reply, reply.items()) {
        (Reply::Nil, _) | (_, Some([])) => "nothing".into(),
        (Reply::Int(number), _) => number.to_string(),
        (_, Some(items)) => items.iter().map(as_text).collect::<Vec<_>>().join(" "),
        // memcached pads a counter that has become shorter.
        (_, None) => quote_if_needed(reply.as_bytes().unwrap_or_default().trim_ascii_end()).into(),
    }
}
