//! Types into the real REPL and browser, and draws their screens as SVG, for `scripts/screenshot`.

#[path = "../tests/cli/support/pty.rs"]
mod pty;

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command};

use tempfile::TempDir;

use vt100::{Cell, Color, Parser, Screen};

const LINES: [&str; 3] = [
    "keys 'session:*' --long --sort ttl",
    r#"set cart:2 '{"sku":"mug","price":7.5}' --encode php --ttl 1d"#,
    "get cart:2",
];
const UNFINISHED: &str = "hset user:1 ";

const CELL_WIDTH: f32 = 8.4;
const CELL_HEIGHT: f32 = 17.0;
const MARGIN: f32 = 14.0;
const BACKGROUND: &str = "#1b1f27";
const FOREGROUND: &str = "#d7dae0";
const PALETTE: [&str; 8] =
    ["#7f8794", "#ef7b85", "#98c379", "#e5c07b", "#61afef", "#c678dd", "#56c2cf", FOREGROUND];

fn main() -> io::Result<()> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let [program, folder] = &arguments[..] else {
        return Err(io::Error::other("usage: screenshot CACHECTL FOLDER"));
    };
    fs::write(Path::new(folder).join("repl.svg"), repl(program)?)?;
    fs::write(Path::new(folder).join("browse.svg"), browser(program)?)
}

fn repl(program: &OsStr) -> io::Result<String> {
    let mut session = Session::start(program, &["sandbox"], 80, 60)?;
    session.press("", at_prompt)?;
    session.press("\x0c", at_prompt)?;
    for line in LINES {
        session.press(&format!("{line}\r"), at_prompt)?;
    }
    session.press(UNFINISHED, shows_hint)?;
    session.finish("\x15exit\r")
}

fn browser(program: &OsStr) -> io::Result<String> {
    let mut session = Session::start(program, &["sandbox", "browse"], 110, 32)?;
    let shows = |text: &'static str| {
        move |screen: &Screen| {
            screen.contents().contains(text) && !screen.contents().contains("scanning")
        }
    };
    session.press("", shows("catalog:*"))?;
    // Unfolds the next two prefixes, and opens the largest.
    session.press("jjjlklk", shows(" 700 keys "))?;
    session.press("\r", shows("lines 1-"))?;
    session.finish("q")
}

struct Session {
    child: Child,
    terminal: File,
    parser: Parser,
    _state: TempDir,
}

impl Session {
    fn start(program: &OsStr, arguments: &[&str], columns: u16, rows: u16) -> io::Result<Self> {
        let state = tempfile::tempdir()?;
        let mut command = Command::new(program);
        command.args(arguments).env("TERM", "xterm-256color").env("XDG_STATE_HOME", state.path());
        let terminal = pty::attach(command.env_remove("NO_COLOR"), columns, rows);
        Ok(Self {
            child: command.spawn()?,
            terminal,
            parser: Parser::new(rows, columns, 0),
            _state: state,
        })
    }

    /// Draws the screen, and then ends the program with these keys.
    fn finish(mut self, keys: &str) -> io::Result<String> {
        let picture = draw(self.parser.screen());
        self.terminal.write_all(keys.as_bytes())?;
        self.child.wait().map(|_| picture)
    }

    /// Reads on until the screen has changed and is `ready`.
    fn press(&mut self, keys: &str, ready: impl Fn(&Screen) -> bool) -> io::Result<()> {
        let before = self.parser.screen().contents();
        self.terminal.write_all(keys.as_bytes())?;
        let mut buffer = [0; 4096];
        while self.parser.screen().contents() == before || !ready(self.parser.screen()) {
            match self.terminal.read(&mut buffer)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => self.parser.process(&buffer[..count]),
            }
        }
        Ok(())
    }
}

fn at_prompt(screen: &Screen) -> bool {
    screen.contents().ends_with("sandbox> ")
}

fn shows_hint(screen: &Screen) -> bool {
    let (row, cursor) = screen.cursor_position();
    screen.contents_between(row, 0, row, cursor).ends_with(UNFINISHED)
        && !screen.contents().ends_with(UNFINISHED)
}

fn draw(screen: &Screen) -> String {
    let ((rows, columns), (cursor_row, cursor_column)) = (screen.size(), screen.cursor_position());
    let (last_row, cursor) = match screen.hide_cursor() {
        true => (rows - 1, String::new()),
        false => (cursor_row, block(cursor_row, cursor_column, 1.5, FOREGROUND)),
    };
    let (width, height) = (x(columns) + MARGIN, y(last_row + 1) + MARGIN);
    let rows: String = (0..=last_row).map(|row| draw_row(screen, row)).collect();
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0} {height}" width="{width:.0}" height="{height}" font-family="'DejaVu Sans Mono', Menlo, Consolas, monospace" font-size="14">
<rect width="100%" height="100%" rx="8" fill="{BACKGROUND}"/>
{rows}{cursor}
</svg>
"#
    )
}

/// Each run of one style is fitted to its cells, so that columns line up in any font.
fn draw_row(screen: &Screen, row: u16) -> String {
    let cells: Vec<_> = (0..screen.size().1)
        .filter_map(|column| Some((column, screen.cell(row, column)?)))
        .filter(|(_, cell)| cell.inverse() || !cell.contents().trim().is_empty())
        .collect();
    let runs =
        cells.chunk_by(|left, right| left.0 + 1 == right.0 && style(left.1) == style(right.1));
    let runs = runs.map(|run| {
        let (column, first) = run[0];
        let text: String = run.iter().map(|(_, cell)| cell.contents()).collect();
        let width = run.len() as f32 * CELL_WIDTH;
        let background =
            if first.inverse() { block(row, column, width, color(first)) } else { String::new() };
        format!(
            r#"{background}<text x="{:.1}" y="{}" textLength="{width:.1}" {}>{}</text>"#,
            x(column),
            y(row) + CELL_HEIGHT - 4.0,
            style(first),
            text.replace('&', "&amp;").replace('<', "&lt;").replace(' ', "\u{a0}"),
        )
    });
    runs.chain(["\n".into()]).collect()
}

fn block(row: u16, column: u16, width: f32, color: &str) -> String {
    format!(
        r#"<rect x="{:.1}" y="{}" width="{width:.1}" height="{CELL_HEIGHT}" fill="{color}"/>"#,
        x(column),
        y(row)
    )
}

fn color(cell: &Cell) -> &'static str {
    match cell.fgcolor() {
        Color::Idx(index) => PALETTE[usize::from(index) % PALETTE.len()],
        _ => FOREGROUND,
    }
}

fn style(cell: &Cell) -> String {
    let color = if cell.inverse() { BACKGROUND } else { color(cell) };
    let weight = if cell.bold() { r#" font-weight="bold""# } else { "" };
    let opacity = if cell.dim() { r#" opacity=".55""# } else { "" };
    format!(r#"fill="{color}"{weight}{opacity}"#)
}

fn x(column: u16) -> f32 {
    MARGIN + f32::from(column) * CELL_WIDTH
}

fn y(row: u16) -> f32 {
    MARGIN + f32::from(row) * CELL_HEIGHT
}
