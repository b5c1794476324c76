//! What can be pressed: the bottom line, and the list behind `?`.

use ratatui::style::Stylize;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::panes::keyspace::Pane;
use super::state::{BrowserState, Overlay};

type Hint = (&'static str, &'static str);

/// They end the bottom line of every pane and tab, however narrow the terminal.
const ALWAYS: [Hint; 2] = [("?", "help"), ("q", "quit")];

const IN_TAB: [Hint; 5] =
    [("Esc", "keys"), ("1-7", "tabs"), ("↑↓", "scroll"), ("r", "refresh"), (":", "command")];

const MOVING: &[Hint] = &[
    ("↑ ↓ j k", "move"),
    ("→ l", "unfold, or open"),
    ("← h", "fold, or go back"),
    ("Enter", "open"),
    ("Esc", "go back, clear filter"),
    ("PgUp PgDn", "move by a page"),
    ("Home End", "first, last"),
    ("1-7 Tab", "switch tabs"),
    ("b", "choose the database"),
    ("mouse", "select, scroll, sort"),
    ("Ctrl-Z", "suspend"),
    ("q Ctrl-C", "quit"),
];
const ACTING: &[Hint] = &[
    ("/", "filter keys by name"),
    ("g", "search in values"),
    ("s", "sort by the next column"),
    ("S", "reverse the order"),
    ("x", "hex, or decoded"),
    ("e", "edit the value or field"),
    ("t", "set a TTL"),
    ("d", "delete the key or prefix"),
    ("y", "copy the name"),
    ("r", "refresh"),
    (":", "run any command"),
    ("?", "show this list"),
];

pub fn all() -> Vec<Line<'static>> {
    let row = |((key, effect), (other_key, other_effect)): (&Hint, &Hint)| {
        Line::from_iter([
            format!("{key:11}").cyan().bold(),
            format!("{effect:25}").into(),
            format!("{other_key:3}").cyan().bold(),
            (*other_effect).into(),
        ])
    };
    MOVING.iter().zip(ACTING).map(row).collect()
}

/// The hints for the focused pane or overlay. The last ones are dropped if they do not fit.
pub fn line(state: &BrowserState, width: usize) -> Line<'static> {
    let (mut hints, last): (Vec<Hint>, &[Hint]) = match &state.overlay {
        None if state.tab.is_some() => (IN_TAB.into(), &ALWAYS),
        None => (of_pane(state), &ALWAYS),
        Some(Overlay::Help) => (vec![("Esc", "close")], &[]),
        Some(Overlay::Prompt(_)) => (vec![("Enter", "apply"), ("Esc", "cancel")], &[]),
        Some(Overlay::Task(task)) if !task.pane.is_running => {
            (vec![("Esc", "back"), ("↑↓", "scroll"), (":", "command")], &ALWAYS[1..])
        }
        Some(Overlay::Task(task)) if task.pane.job.capture.question().is_none() => {
            (vec![("Esc", "stop")], &[])
        }
        Some(Overlay::Task(_) | Overlay::ConfirmDelete(..)) => {
            (vec![("y", "yes"), ("n", "no")], &[])
        }
    };
    let needed = |hints: &[Hint]| {
        hints.iter().map(|(key, effect)| key.width() + effect.width() + 3).sum::<usize>()
    };
    while needed(&hints) + needed(last) > width + 1 && hints.pop().is_some() {}
    let spans = hints
        .iter()
        .chain(last)
        .flat_map(|(key, effect)| [format!(" {key}").cyan().bold(), format!(" {effect} ").into()]);
    let mut line = Line::from_iter(spans);
    if let Some(Overlay::Prompt(prompt)) = &state.overlay {
        line.push_span(format!("  {}", prompt.advice(&state.keyspace.server.databases)).dim());
    }
    line
}

fn of_pane(state: &BrowserState) -> Vec<Hint> {
    let (keyspace, target) = (&state.keyspace, state.session.target());
    let when = |applies: bool, hint: Hint| applies.then_some(hint);
    let change = |hint| when(!target.read_only && !target.is_file(), hint);
    let (edit, delete, ttl) =
        (change(("e", "edit")), change(("d", "delete")), change(("t", "TTL")));
    let hex = Some(("x", if keyspace.value.shows_hex { "decode" } else { "hex" }));
    let (filter, search, back) =
        (Some(("/", "filter")), Some(("g", "grep")), Some(("Esc", "back")));
    let own = match keyspace.focus {
        Pane::Tree => vec![
            Some(("↑↓", "move")),
            Some(("Enter", "keys")),
            when(keyspace.tree.can_unfold(), ("→", "unfold")),
            when(!keyspace.filter.matches_everything(), ("Esc", "clear")),
            filter,
            search,
            delete,
            ttl,
        ],
        Pane::Keys => {
            let sort = when(keyspace.matches.is_none(), ("s", "sort"));
            vec![Some(("Enter", "open")), back, edit, delete, ttl, sort, filter, search, hex]
        }
        Pane::Value => {
            let open = when(keyspace.value.can_open_member(), ("Enter", "open"));
            vec![open, back, edit, change(("d", "delete key")), ttl, hex, Some(("↑↓", "scroll"))]
        }
    };
    let database = when(!keyspace.server.databases.is_empty(), ("b", "database"));
    let common = [Some((":", "command")), Some(("y", "copy")), Some(("r", "refresh")), database];
    own.into_iter().chain(common).flatten().collect()
}
