//! Draws the whole screen: the header, the tabs, the open view and the lines at the bottom.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Widget};

use super::data::ScanState;
use super::hints;
use super::panes::keyspace::Keyspace;
use super::state::{BrowserState, Overlay, TaskKind};
use super::tabs::TABS;
use super::widgets::page::Page;
use super::widgets::{dialog, name};
use crate::engine::Status;
use crate::frontend::repl::Prompt;
use crate::model::Error;
use crate::render::terminal::fit;
use crate::render::{message, styled};
use crate::syntax::{format_count, format_keys};

const TABS_ROW: u16 = 1;
const MAX_NOTICE_ROWS: u16 = 6;

/// The tab at this position, where 0 is the keys.
pub fn tab_at(at: Position) -> Option<usize> {
    let mut end = 0;
    tab_labels().position(|label| {
        end += label.len() as u16;
        at.y == TABS_ROW && at.x < end
    })
}

fn tab_labels() -> impl Iterator<Item = String> {
    let names = ["keys"].into_iter().chain(TABS.iter().map(|tab| tab.name));
    names.zip(1..).map(|(name, number)| format!(" {number} {name} "))
}

pub fn draw(state: &mut BrowserState, screen: &mut Buffer) {
    let one = Constraint::Length(1);
    let [header, tabs, body, bottom] =
        Layout::vertical([one, one, Constraint::Fill(1), one]).areas(screen.area);
    draw_header(state, header, screen);
    let open = state.tab_number();
    let labels = tab_labels()
        .enumerate()
        .map(|(index, label)| if index == open { label.bold().reversed() } else { label.dim() });
    Line::from_iter(labels).render(tabs, screen);
    let notice = rows_of(&notice(state), body);
    let height = (notice.len() as u16).min(body.height);
    match (&mut state.overlay, &mut state.tab) {
        (Some(Overlay::Task(task)), _) if let TaskKind::Command { line, .. } = &task.kind => {
            let title = format!(": {}", message::safe(line));
            draw_page(&mut task.pane.page, &title, body, screen);
        }
        (_, Some(tab)) => draw_page(&mut tab.pane.page, "", body, screen),
        // The panes shrink for the notice, so that it hides none of their rows.
        (_, None) => state.keyspace.draw(Rect { height: body.height - height, ..body }, screen),
    }
    let above = Rect { y: body.bottom() - height, height, ..body };
    Clear.render(above, screen);
    Page::new(notice).draw(above.inner(Margin::new(1, 0)), screen);
    match &state.overlay {
        Some(Overlay::Help) => dialog::draw(body, screen, "Keys", Color::Cyan, hints::all()),
        Some(Overlay::ConfirmDelete(_, question)) => {
            dialog::question(body, screen, &message::safe(question))
        }
        Some(Overlay::Task(task)) if let Some(question) = task.pane.job.capture.question() => {
            dialog::question(body, screen, &message::safe(&question))
        }
        Some(Overlay::Prompt(prompt)) => prompt.entry.draw(&prompt.label(), above, screen),
        _ => {}
    }
    hints::line(state, bottom.width.into()).render(bottom, screen);
}

fn draw_header(state: &BrowserState, area: Rect, screen: &mut Buffer) {
    let keyspace = &state.keyspace;
    let status = if keyspace.lost.is_some() { Status::Lost } else { state.session.status() };
    let prompt = Prompt::new(state.session.target(), status, area.width.saturating_sub(20).into());
    let mut place = styled::lines(&format!(" {}", prompt.painted.trim_end_matches("> "))).remove(0);
    if !keyspace.filter.matches_everything() {
        place.extend(["  filter ".dim(), fit(&name(keyspace.filter.as_bytes()), 24).yellow()]);
    }
    let progress = Line::from(progress(keyspace)).right_aligned();
    if place.width() + progress.width() < area.width.into() {
        progress.render(area, screen);
    }
    place.render(area, screen);
}

fn progress(keyspace: &Keyspace) -> Span<'static> {
    let found = keyspace.tree.total().keys;
    let is_unfiltered = keyspace.filter.matches_everything();
    let expected = keyspace.server.key_count.filter(|all| is_unfiltered && *all > found);
    match (keyspace.tree.state(), expected) {
        (ScanState::Complete, _) => format!("{} ", format_keys(found)).dim(),
        (ScanState::Running, Some(all)) => {
            format!("scanning {}% of {} ", found * 100 / all, format_count(all)).yellow()
        }
        (ScanState::Running, None) => "scanning… ".yellow(),
        (ScanState::Failed(_), _) => "scan incomplete ".red(),
    }
}

/// The message above the bottom line.
fn notice(state: &BrowserState) -> Vec<Line<'static>> {
    let keyspace = &state.keyspace;
    let problem = |error: &Error, remedy: &str| {
        vec![Line::from_iter([
            message::safe(error.message()).replace(['\n', '\t'], " ").red(),
            format!("; {remedy}").into(),
        ])]
    };
    match (&state.overlay, &keyspace.lost, [keyspace.tree.state(), keyspace.keys.state()]) {
        (Some(Overlay::Prompt(_)), ..) => vec![Line::default()],
        (Some(Overlay::Task(task)), ..) => {
            match (&task.kind, &task.pane.job.capture.lock().progress) {
                (TaskKind::Command { .. }, _) | (_, None) => Vec::new(),
                (_, Some(progress)) => styled::lines(progress),
            }
        }
        _ if !state.notice.is_empty() => state.notice.clone(),
        (_, Some(error), _) => problem(error, "trying again"),
        _ if state.tab.is_some() => Vec::new(),
        (.., [ScanState::Failed(error), _] | [_, ScanState::Failed(error)]) => {
            problem(error, "r scans again")
        }
        _ if let Some(matches) = &keyspace.matches
            && matches.len() > 0 =>
        {
            matches.messages()
        }
        _ => Vec::new(),
    }
}

fn rows_of(notice: &[Line<'static>], area: Rect) -> Vec<Line<'static>> {
    let rows =
        notice.iter().flat_map(|line| styled::wrap(line, area.width.saturating_sub(2).into()));
    let mut rows: Vec<_> = rows.collect();
    // The outcome is at the end.
    rows.split_off(rows.len().saturating_sub(MAX_NOTICE_ROWS.into()))
}

/// Under a rule with no sides, which leaves a table the full width.
fn draw_page(page: &mut Page, title: &str, area: Rect, screen: &mut Buffer) {
    let [rule, text] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
    page.draw(text.inner(Margin::new(1, 0)), screen);
    "─".repeat(area.width.into()).dim().render(rule, screen);
    let label = |text: &str| if text.is_empty() { String::new() } else { format!(" {text} ") };
    label(title).not_dim().cyan().bold().render(rule, screen);
    Line::from(label(&page.position())).right_aligned().render(rule, screen);
}
