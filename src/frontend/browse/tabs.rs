//! The tabs beside the keys. Each shows a tool, and runs it only while it is open.

use std::time::{Duration, Instant};

use super::data::job::{Job, output_size, words};
use super::panes::output::{self, OutputPane};
use crate::engine::Session;
use crate::model::Result;

const REFRESH: Option<Duration> = Some(Duration::from_secs(2));

pub struct Tab {
    pub name: &'static str,
    line: &'static str,
    /// How long after its end it runs again. `None` for a tool that loads the server.
    repeat: Option<Duration>,
}

pub const TABS: &[Tab] = &[
    Tab { name: "top", line: "top", repeat: REFRESH },
    Tab { name: "doctor", line: "doctor", repeat: None },
    Tab { name: "slow", line: "slow", repeat: REFRESH },
    Tab { name: "clients", line: "clients", repeat: REFRESH },
    Tab { name: "nodes", line: "nodes", repeat: REFRESH },
    Tab { name: "hot", line: "hot --for 3s", repeat: None },
];

pub struct OpenTab {
    pub index: usize,
    pub pane: OutputPane,
    /// A later run, whose output replaces the pane's once there is any.
    next: Option<Job>,
    ended: Option<Instant>,
}

impl OpenTab {
    pub fn start(index: usize, session: &Session) -> Result<Self> {
        let pane = OutputPane::new(Job::start(session.fork()?, words(TABS[index].line, &[]))?);
        Ok(Self { index, pane, next: None, ended: None })
    }

    /// Whether there is anything new to draw.
    pub fn update(&mut self, session: &Session) -> Result<bool> {
        let (tab, size) = (&TABS[self.index], output_size());
        let was_resized =
            std::mem::replace(&mut self.pane.job.capture.lock().size, size).columns != size.columns;
        let (mut has_changed, ended) = self.pane.update();
        self.ended = ended.map(|_| Instant::now()).or(self.ended);
        if let Some(next) = self.next.take_if(|next| next.has_printed()) {
            self.pane.page.replace(output::lines(&next.capture));
            (self.pane.job, self.pane.is_running, self.ended, has_changed) =
                (next, true, None, true);
        }
        let is_due =
            |ended: Instant| was_resized || tab.repeat.is_some_and(|wait| ended.elapsed() > wait);
        if self.next.is_none() && self.ended.is_some_and(is_due) {
            self.next = Some(Job::start(session.fork()?, words(tab.line, &[]))?);
        }
        Ok(has_changed)
    }
}
