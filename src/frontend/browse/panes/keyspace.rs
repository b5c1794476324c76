//! The three panes together: which has the focus, and what each selection means for the next.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Position, Rect};

use super::keys::KeysPane;
use super::matches::MatchesPane;
use super::tree::TreePane;
use super::value::ValuePane;
use crate::engine::Session;
use crate::frontend::browse::data::ScanState;
use crate::frontend::browse::data::inventory::{Inventory, Tree, Updates};
use crate::frontend::browse::data::key_list::{Order, Query};
use crate::frontend::browse::data::reader::{Extent, Notification, ServerInfo, ValueReader};
use crate::frontend::browse::widgets::list::{Hit, Motion};
use crate::frontend::browse::widgets::page::Page;
use crate::frontend::browse::widgets::{Focus, frame};
use crate::model::{Bytes, Error, ErrorKind, Result};
use crate::syntax::Glob;

/// From this width on, the three panes stand side by side.
const WIDE: u16 = 150;
/// A hex dump with the pane's borders.
const WIDE_VALUE: u16 = 79;
const NARROWEST_KEYS: u16 = 44;

#[derive(Clone, Copy, PartialEq)]
pub enum Pane {
    Tree,
    Keys,
    Value,
}

pub struct Keyspace {
    pub focus: Pane,
    pub filter: Glob,
    pub tree: TreePane,
    pub keys: KeysPane,
    pub matches: Option<MatchesPane>,
    pub value: ValuePane,
    pub server: ServerInfo,
    /// Why the server cannot be reached, until it can.
    pub lost: Option<Error>,
    inventory: Inventory,
    /// Where each pane was last drawn.
    areas: [(Pane, Rect); 3],
}

impl Keyspace {
    pub fn start(session: &Session, filter: Glob) -> Result<Self> {
        let mut tree = TreePane::default();
        tree.replace(Tree::default());
        let client = session.reopen_without_touching();
        Ok(Self {
            focus: Pane::Tree,
            inventory: Inventory::start(client.reopen(), filter.clone(), Query::default())?,
            filter,
            tree,
            keys: KeysPane::default(),
            matches: None,
            value: ValuePane::new(ValueReader::start(client)?, session.default_view()),
            server: ServerInfo::default(),
            lost: None,
            areas: [(Pane::Tree, Rect::ZERO); 3],
        })
    }

    /// Scans again, and keeps the selection.
    pub fn refresh(&mut self, session: &Session) -> Result<()> {
        let client = session.reopen_without_touching();
        self.value.reader = ValueReader::start(client.reopen())?;
        self.inventory = Inventory::start(client, self.filter.clone(), self.keys.query.clone())?;
        self.tree.replace(Tree::default());
        self.value.reload(self.extent());
        Ok(())
    }

    /// After a change to one key, which needs no scan.
    pub fn recheck(&mut self, key: Bytes) {
        self.value.reader.recheck(key);
        self.value.reload(self.extent());
    }

    /// Takes what the other threads have found, and says whether there was anything.
    pub fn update(&mut self, session: &Session) -> Result<bool> {
        let Updates { tree, keys } = self.inventory.take_updates();
        let mut has_changed = tree.is_some() || keys.is_some();
        tree.into_iter().for_each(|tree| self.tree.replace(tree));
        keys.into_iter().for_each(|keys| self.keys.replace(keys));
        has_changed |= self.matches.as_mut().is_some_and(MatchesPane::update);
        // Ctrl-C in an editor stops the scan too.
        let mut needs_scan = matches!(
            self.tree.state(),
            ScanState::Failed(error) if error.kind() == ErrorKind::Interrupted
        );
        while let Ok(notification) = self.value.reader.notifications.try_recv() {
            has_changed = true;
            match notification {
                Notification::Answer(number, answer) => self.value.receive(number, answer),
                Notification::Server(info) => self.server = info,
                Notification::Connection(Err(error)) => self.lost = Some(error),
                Notification::Connection(Ok(())) => needs_scan |= self.lost.take().is_some(),
                Notification::Rechecked(key, info) => {
                    if let (Some(matches), None) = (&mut self.matches, &info) {
                        matches.forget(&key);
                    }
                    self.inventory.update(key, info);
                }
            }
        }
        if needs_scan {
            self.refresh(session)?;
        }
        self.follow_selection();
        Ok(has_changed)
    }

    /// Makes each pane show what is selected in the one before it. No value is read while the focus
    /// is on the tree.
    pub fn follow_selection(&mut self) {
        let pattern = self.tree.pattern();
        if pattern != self.keys.query.pattern {
            self.ask(Query { pattern, ..self.keys.query.clone() });
        }
        if self.focus == Pane::Keys && self.matches.is_none() {
            self.keys.go(Motion::Rows(0));
        }
        let key = self.selected_key().map(Vec::from);
        self.value.show(key.as_deref(), self.extent());
    }

    fn ask(&mut self, query: Query) {
        self.inventory.select(query.clone());
        self.keys.ask(query);
    }

    pub fn extent(&self) -> Extent {
        if self.focus == Pane::Value { Extent::Whole } else { Extent::Preview }
    }

    /// The key that a key press acts on. An open value keeps its key, whatever the scan finds.
    pub fn selected_key(&self) -> Option<&[u8]> {
        match (self.focus, &self.matches) {
            (Pane::Tree, _) => None,
            (Pane::Value, _) => self.value.key.as_deref(),
            (Pane::Keys, Some(matches)) => matches.selected(),
            (Pane::Keys, None) => self.keys.selected(),
        }
    }

    /// One pattern for the keys that are listed. Two globs cannot always be combined.
    pub fn listed_pattern(&self) -> Option<Glob> {
        let Some(prefix) = self.tree.chosen() else { return Some(self.filter.clone()) };
        let has_only_stars = !self.filter.as_bytes().iter().any(|byte| b"?[\\".contains(byte));
        (has_only_stars && self.filter.matches(prefix)).then(|| self.tree.pattern())
    }

    pub fn sort_by(&mut self, order: Order) {
        let query = &self.keys.query;
        let is_reversed = order == query.order && !query.is_reversed;
        self.ask(Query { pattern: query.pattern.clone(), order, is_reversed });
    }

    pub fn open(&mut self) {
        match self.focus {
            Pane::Tree => self.focus = Pane::Keys,
            Pane::Keys if self.selected_key().is_some() => self.focus = Pane::Value,
            Pane::Value if self.value.can_open_member() => self.value.open_member(),
            Pane::Keys | Pane::Value => {}
        }
    }

    pub fn back(&mut self) {
        match self.focus {
            Pane::Value if self.value.close_member() => {}
            Pane::Value => self.focus = Pane::Keys,
            Pane::Keys => (self.focus, self.matches) = (Pane::Tree, None),
            Pane::Tree => self.tree.fold(),
        }
    }

    pub fn go(&mut self, pane: Pane, motion: Motion) {
        match (pane, &mut self.matches) {
            (Pane::Tree, _) => self.tree.go(motion),
            (Pane::Keys, Some(matches)) => matches.list.go(motion, matches.len()),
            (Pane::Keys, None) => self.keys.go(motion),
            (Pane::Value, _) => self.value.go(motion),
        }
    }

    fn pane_at(&self, at: Position) -> Option<Pane> {
        self.areas.iter().find(|(_, area)| area.contains(at)).map(|(pane, _)| *pane)
    }

    pub fn wheel(&mut self, at: Position, direction: isize) {
        match self.pane_at(at) {
            Some(Pane::Value) => self.go(Pane::Value, Motion::wheel(direction)),
            Some(pane) => {
                self.focus = pane;
                self.go(pane, Motion::Rows(direction));
            }
            None => {}
        }
    }

    /// A click selects a row, and another opens it.
    pub fn click(&mut self, at: Position) {
        let Some(pane) = self.pane_at(at) else { return };
        let (list, length) = match (pane, &self.matches) {
            (Pane::Tree, _) => (&self.tree.list, self.tree.len()),
            (Pane::Keys, Some(matches)) => (&matches.list, matches.len()),
            (Pane::Keys, None) => (&self.keys.list, self.keys.len()),
            (Pane::Value, _) if self.focus == Pane::Value => return self.value.click(at),
            (Pane::Value, _) => return self.open(),
        };
        let (hit, selected) = (list.hit(at, length), list.selected);
        let had_focus = std::mem::replace(&mut self.focus, pane) == pane;
        match hit {
            Some(Hit::Row(row)) if row != selected || !had_focus => {
                self.go(pane, Motion::Rows(row as isize - selected as isize))
            }
            Some(Hit::Row(_)) if pane == Pane::Tree && self.tree.can_unfold() => self.tree.unfold(),
            Some(Hit::Row(_)) => self.open(),
            Some(Hit::Title(column)) if pane == Pane::Keys && self.matches.is_none() => {
                self.sort_by(Order::from_repr(column).unwrap_or_default())
            }
            _ => {}
        }
    }

    fn arrange(&self, area: Rect) -> [Rect; 3] {
        let usual_width = (area.width / 8 * 3).clamp(36, 44).min(area.width / 2);
        let tree_width = if self.matches.is_some() { 0 } else { usual_width };
        let [tree, rest] =
            Layout::horizontal([Constraint::Length(tree_width), Constraint::Fill(1)]).areas(area);
        let [keys, value] = match self.focus {
            Pane::Value if rest.width < WIDE_VALUE => return [Rect::ZERO, Rect::ZERO, area],
            Pane::Value if rest.width < NARROWEST_KEYS + WIDE_VALUE => [Rect::ZERO, rest],
            Pane::Value => {
                let value = Constraint::Length(WIDE_VALUE.max(rest.width / 2));
                Layout::horizontal([Constraint::Fill(1), value]).areas(rest)
            }
            _ if area.width >= WIDE => Layout::horizontal([Constraint::Fill(1); 2]).areas(rest),
            Pane::Tree => {
                Layout::vertical([Constraint::Fill(1), Constraint::Length(6)]).areas(rest)
            }
            Pane::Keys => Layout::vertical([Constraint::Fill(1); 2]).areas(rest),
        };
        [tree, keys, value]
    }

    pub fn draw(&mut self, area: Rect, screen: &mut Buffer) {
        let [tree, keys, value] = self.arrange(area);
        self.areas = [(Pane::Tree, tree), (Pane::Keys, keys), (Pane::Value, value)];
        let focus = |pane| if self.focus == pane { Focus::Here } else { Focus::Elsewhere };
        if !tree.is_empty() {
            self.tree.draw(tree, screen, focus(Pane::Tree));
        }
        match &mut self.matches {
            _ if keys.is_empty() => {}
            Some(matches) => matches.draw(keys, screen, focus(Pane::Keys)),
            None => self.keys.draw(keys, screen, self.tree.chosen(), focus(Pane::Keys)),
        }
        if self.focus == Pane::Tree {
            let inner = frame(value, screen, "Summary", "", Focus::Elsewhere);
            Page::new(self.tree.summary()).draw(inner, screen);
        } else {
            self.value.draw(value, screen, focus(Pane::Value));
        }
    }
}
