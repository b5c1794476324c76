//! The event loop, and what each key does.

use std::time::{Duration, Instant};

use ratatui::style::Stylize;

use super::changes::{self, Subject};
use super::data::key_list::Order;
use super::panes::keyspace::{Keyspace, Pane};
use super::panes::matches::MatchesPane;
use super::prompt::{self, Prompt, Purpose};
use super::state::{BrowserState, Overlay, TaskKind};
use super::tabs::{OpenTab, TABS};
use super::widgets::error_lines;
use super::widgets::list::Motion;
use super::{chrome, tasks};
use crate::model::{Error, ErrorKind, Result};
use crate::render::full_screen::FullScreen;
use crate::render::keyboard::{Input, Key};

use crate::syntax::{Glob, line_holds_secret, quote_if_needed};

/// How often it looks for the results of other threads. A key press does not wait for this.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// TTLs count down.
const REDRAW_INTERVAL: Duration = Duration::from_secs(1);
/// Keys that come faster than this are handled with one frame for them all.
const FRAME_TIME: Duration = Duration::from_millis(15);

struct Browser<'a> {
    state: &'a mut BrowserState,
    screen: FullScreen,
    commands: Vec<String>,
    is_finished: bool,
}

/// The terminal is restored at its end.
pub fn run(state: &mut BrowserState, screen: FullScreen) -> Result<()> {
    Browser { state, screen, commands: Vec::new(), is_finished: false }.run()
}

impl Browser<'_> {
    fn run(&mut self) -> Result<()> {
        let (mut drawn, mut has_changed) = (Instant::now(), true);
        while !self.is_finished {
            has_changed |= self.update()?;
            if has_changed || self.screen.needs_drawing() || drawn.elapsed() > REDRAW_INTERVAL {
                self.screen.draw(|frame| chrome::draw(self.state, frame))?;
                (drawn, has_changed) = (Instant::now(), false);
            }
            let (mut timeout, start) = (POLL_INTERVAL, Instant::now());
            while !self.is_finished
                && start.elapsed() < POLL_INTERVAL + FRAME_TIME
                && let Some(input) = self.screen.read(timeout)?
            {
                (timeout, has_changed) = (Duration::ZERO, true);
                match self.handle(input) {
                    Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
                    Err(error) => self.state.notice = error_lines(&error),
                    Ok(()) => {}
                }
                self.state.keyspace.follow_selection();
            }
        }
        Ok(())
    }

    fn update(&mut self) -> Result<bool> {
        let state = &mut *self.state;
        let mut has_changed = tasks::update(state, &mut self.screen)?;
        has_changed |= state.keyspace.update(&state.session)?;
        if let Some(tab) = &mut state.tab {
            has_changed |= tab.update(&state.session)?;
        }
        Ok(has_changed)
    }

    fn handle(&mut self, input: Input) -> Result<()> {
        self.state.notice.clear();
        let BrowserState { overlay, tab, keyspace, .. } = &mut self.state;
        let page = match overlay {
            Some(Overlay::Task(task)) => Some(&mut task.pane.page),
            _ => tab.as_mut().map(|tab| &mut tab.pane.page),
        };
        if let (Input::Wheel(_, direction), Some(page)) = (&input, page) {
            page.go(Motion::wheel(*direction));
            return Ok(());
        }
        match (input, overlay) {
            (Input::Key(key), None) => return self.press(key),
            (Input::Key(key), Some(_)) => return self.press_in_overlay(key),
            (Input::Paste(text), Some(Overlay::Prompt(prompt))) => prompt.entry.insert(&text),
            (Input::Click(at), None) if let Some(number) = chrome::tab_at(at) => {
                return self.open_tab(number);
            }
            (Input::Click(at), None) if tab.is_none() => keyspace.click(at),
            (Input::Wheel(at, direction), None) => keyspace.wheel(at, direction),
            _ => {}
        }
        Ok(())
    }

    fn press(&mut self, key: Key) -> Result<()> {
        let state = &mut self.state;
        let (open, count) = (state.tab_number(), TABS.len() + 1);
        match (key, &mut state.tab) {
            (Key::Char('q'), _) => self.is_finished = true,
            (Key::Char('?'), _) => state.overlay = Some(Overlay::Help),
            (Key::Char(':'), _) => self.ask(Purpose::Command),
            (Key::Char('b'), _) => self.ask(Purpose::Database),
            (Key::Tab, _) => self.open_tab((open + 1) % count)?,
            (Key::BackTab, _) => self.open_tab((open + count - 1) % count)?,
            (Key::Char(digit @ '1'..='9'), _) => self.open_tab(digit as usize - '1' as usize)?,
            (Key::Esc, Some(_)) => self.open_tab(0)?,
            (Key::Char('r'), Some(_)) => self.open_tab(open)?,
            (_, Some(tab)) => {
                Motion::of(key).into_iter().for_each(|motion| tab.pane.page.go(motion))
            }
            (_, None) => self.press_in_keyspace(key)?,
        }
        Ok(())
    }

    fn press_in_keyspace(&mut self, key: Key) -> Result<()> {
        let BrowserState { keyspace, session, .. } = &mut self.state;
        let is_in_tree = keyspace.focus == Pane::Tree;
        match key {
            _ if let Some(motion) = Motion::of(key) => keyspace.go(keyspace.focus, motion),
            Key::Right | Key::Char('l') if is_in_tree && keyspace.tree.can_unfold() => {
                keyspace.tree.unfold()
            }
            Key::Right | Key::Char('l') | Key::Enter => keyspace.open(),
            Key::Esc if is_in_tree && !keyspace.filter.matches_everything() => {
                *keyspace = Keyspace::start(session, Glob::default())?
            }
            Key::Left | Key::Char('h') | Key::Esc => keyspace.back(),
            Key::Char('r') => keyspace.refresh(session)?,
            Key::Char('x') => keyspace.value.toggle_hex(keyspace.extent()),
            Key::Char('s') => {
                let next = Order::from_repr(keyspace.keys.query.order as usize + 1);
                keyspace.sort_by(next.unwrap_or_default())
            }
            Key::Char('S') => keyspace.sort_by(keyspace.keys.query.order),
            Key::Char('/') => self.ask(Purpose::Filter),
            Key::Char('g') => self.ask(Purpose::Search),
            Key::Char('t') => {
                let subject = Subject::selected(keyspace, session)?;
                self.ask(Purpose::Ttl(subject));
            }
            Key::Char('y') => {
                let pattern = keyspace.tree.pattern();
                let name = quote_if_needed(keyspace.selected_key().unwrap_or(pattern.as_bytes()))
                    .into_owned();
                self.screen.copy(&name)?;
                self.state.notice =
                    vec![format!("Sent to the terminal's clipboard: {name}").green().into()];
            }
            Key::Char('d') | Key::Delete => {
                let subject = Subject::selected(keyspace, session)?;
                match subject.question_before_deleting(session) {
                    Some(question) => {
                        self.state.overlay = Some(Overlay::ConfirmDelete(subject, question))
                    }
                    None => self.delete(subject)?,
                }
            }
            Key::Char('e') => {
                let Subject::Key(key) = Subject::selected(keyspace, session)? else {
                    return Err(
                        Error::usage("`e` edits a key").try_this("Enter opens this prefix's keys")
                    );
                };
                let (line, mut editing) = (changes::edit(&key, keyspace), session.fork()?);
                self.state.notice = tasks::run_on_terminal(&mut editing, line, &mut self.screen)?;
                self.state.keyspace.recheck(key);
            }
            _ => {}
        }
        Ok(())
    }

    fn press_in_overlay(&mut self, key: Key) -> Result<()> {
        let is_yes = matches!(key, Key::Char('y' | 'Y'));
        match (self.state.overlay.take(), key) {
            (Some(Overlay::ConfirmDelete(subject, _)), _) if is_yes => self.delete(subject)?,
            (Some(Overlay::Prompt(prompt)), Key::Enter) => {
                self.apply(prompt.entry.text().trim(), prompt.purpose)?
            }
            (Some(Overlay::Prompt(mut prompt)), key) if key != Key::Esc => {
                prompt.press(key, &self.commands, &self.state.session);
                self.state.overlay = Some(Overlay::Prompt(prompt));
            }
            (Some(Overlay::Task(mut task)), key)
                if task.pane.is_running || Motion::of(key).is_some() =>
            {
                match Motion::of(key) {
                    _ if task.pane.job.capture.question().is_some() => {
                        task.pane.job.capture.answer(is_yes)
                    }
                    Some(motion) => task.pane.page.go(motion),
                    _ if matches!(key, Key::Esc | Key::Char('q')) => task.pane.job.worker.cancel(),
                    _ => {}
                }
                self.state.overlay = Some(Overlay::Task(task));
            }
            (Some(Overlay::Task(_)), Key::Char(':' | 'q')) => self.press(key)?,
            _ => {}
        }
        Ok(())
    }

    fn ask(&mut self, purpose: Purpose) {
        self.state.overlay =
            Some(Overlay::Prompt(Prompt::new(purpose, &self.state.session).into()));
    }

    fn apply(&mut self, text: &str, purpose: Purpose) -> Result<()> {
        let BrowserState { keyspace, session, .. } = &mut self.state;
        match purpose {
            Purpose::Filter => *keyspace = Keyspace::start(session, prompt::filter(text))?,
            _ if text.is_empty() => {}
            Purpose::Search => {
                let keys = keyspace.listed_pattern().unwrap_or_else(|| keyspace.tree.pattern());
                keyspace.matches = Some(MatchesPane::start(session.fork()?, text, &keys)?);
                keyspace.focus = Pane::Keys;
            }
            Purpose::Ttl(subject) => {
                let line = subject.set_ttl(text)?;
                tasks::start(self.state, line, TaskKind::SetTtl(subject))?;
            }
            Purpose::Database => {
                let not_a_number = |_| Error::usage("a database has a number, such as 0 or 3");
                let number: u32 = text.parse().map_err(not_a_number)?;
                self.run_command(&format!("select {number}"))?;
            }
            Purpose::Command => {
                self.commands.extend((!line_holds_secret(text, false)).then(|| text.into()));
                self.run_command(text)?;
            }
        }
        Ok(())
    }

    fn run_command(&mut self, line: &str) -> Result<()> {
        self.is_finished = tasks::run_command(self.state, line, &mut self.screen)?.is_break();
        Ok(())
    }

    fn delete(&mut self, subject: Subject) -> Result<()> {
        let line = subject.delete(&self.state.session);
        tasks::start(self.state, line, TaskKind::Delete(subject))
    }

    /// 0 is the keys.
    fn open_tab(&mut self, number: usize) -> Result<()> {
        if number <= TABS.len() {
            let start = |index| OpenTab::start(index, &self.state.session);
            self.state.tab = number.checked_sub(1).map(start).transpose()?;
        }
        Ok(())
    }
}
