//! What a lesson is made of.

pub struct Lesson {
    pub title: &'static str,
    /// It is caused anew at the start of each task.
    pub fault: Option<Fault>,
    pub tasks: &'static [Task],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    KeysWithoutTtl,
    SlowCommand,
    StuckSubscriber,
    StaleValue,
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
    /// The learner types `found` and this name of a key, a prefix or a client.
    Names(&'static str),
    /// The key holds exactly this value.
    Holds {
        key: &'static str,
        value: &'static str,
        description: &'static str,
    },
    /// The command answers with these words.
    Gives(&'static str, &'static str),
    /// The key has this many seconds left, less a little for the time since.
    Lasts(&'static str, i64),
    /// As `Lasts`, for every key that matches the pattern.
    AllLast(&'static str, i64),
    /// The key has a TTL of any length: for one from the setup, which runs down during the task.
    Expires(&'static str),
    /// The key exists, with no TTL.
    Stays(&'static str),
    Gone(&'static str),
    /// A client of this name is connected.
    Connected(&'static str),
    Disconnected(&'static str),
}
