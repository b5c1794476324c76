//! What a command or a tool prints, as it would on a terminal of this size.

use std::time::Duration;

use ratatui::style::Stylize;
use ratatui::text::Line;

use crate::frontend::browse::data::job::{Ended, Job};
use crate::frontend::browse::widgets::page::Page;
use crate::render::{Capture, styled};

pub struct OutputPane {
    pub job: Job,
    pub page: Page,
    pub is_running: bool,
}

impl OutputPane {
    pub fn new(job: Job) -> Self {
        Self { job, page: Page::new(vec!["Running…".dim().into()]), is_running: true }
    }

    /// Whether the text has changed, and the job's outcome if it has just ended.
    pub fn update(&mut self) -> (bool, Option<Ended>) {
        let ended = self.job.ended(Duration::ZERO);
        self.is_running &= ended.is_none();
        let has_changed =
            std::mem::take(&mut self.job.capture.lock().has_changed) || ended.is_some();
        if has_changed {
            self.page.replace(lines(&self.job.capture));
        }
        (has_changed, ended)
    }
}

pub fn lines(capture: &Capture) -> Vec<Line<'static>> {
    let captured = capture.lock();
    let mut lines = styled::lines(&String::from_utf8_lossy(&captured.output));
    lines.extend(captured.was_cut.then(|| "… the output stops here, at 1 MiB".yellow().into()));
    lines.extend(styled::lines(&captured.messages));
    lines.extend(captured.progress.iter().flat_map(|progress| styled::lines(progress)));
    lines
}
