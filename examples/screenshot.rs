//! Types a short session into the real REPL and draws its screen as SVG, for `scripts/screenshot`.

#[path = "../tests/cli/support/pty.rs"]
mod pty;

use std::env;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::process::Command;

use vt100::{Cell, Color, Parser, Screen};

const LINES: [&str; 3] = [
    "keys 'session:*' --long --sort ttl",
    r#"set cart:2 '{"sku":"mug","price":7.5}' --encode php --ttl 1d"#,
    "get cart:2",
];
const UNFINISHED: &str = "hset user:1 ";

const ROWS: u16 = 60;
const COLUMNS: u16 = 80;
const CELL_WIDTH: f32 = 8.4;
const CELL_HEIGHT: f32 = 17.0;
const MARGIN: f32 = 14.0;
const BACKGROUND: &str = "#1b1f27";
const FOREGROUND: &str = "#d7dae0";
const PALETTE: [&str; 8] =
    ["#7f8794", "#ef7b85", "#98c379", "#e5c07b", "#61afef", "#c678dd", "#56c2cf", FOREGROUND];

fn main() -> io::Result<()> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let [program, picture] = &arguments[..] else {
        return Err(io::Error::other("usage: screenshot CACHECTL FILE"));
    };
    let state = tempfile::tempdir()?;
    let mut command = Command::new(program);
    command.arg("sandbox").env("TERM", "xterm-256color").env("XDG_STATE_HOME", state.path());
    command.env_remove("NO_COLOR");
    let terminal = pty::attach(&mut command, COLUMNS, ROWS);
    let mut child = command.spawn()?;
    // Its copies of the terminal would keep a read waiting after the program has ended.
    drop(command);

    let mut session = Session { terminal, parser: Parser::new(ROWS, COLUMNS, 0) };
    session.press("", at_prompt)?;
    session.press("\x0c", at_prompt)?;
    for line in LINES {
        session.press(&format!("{line}\r"), at_prompt)?;
    }
    session.press(UNFINISHED, shows_hint)?;
    fs::write(picture, draw(session.parser.screen()))?;
    session.terminal.write_all(b"\x15exit\r")?;
    child.wait().map(drop)
}

struct Session {
    terminal: File,
    parser: Parser,
}

impl Session {
    /// Reads on until the screen has changed and is `ready`.
    fn press(&mut self, keys: &str, ready: fn(&Screen) -> bool) -> io::Result<()> {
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
    let (last_row, cursor) = screen.cursor_position();
    let (width, height) = (x(COLUMNS) + MARGIN, y(last_row + 1) + MARGIN);
    let rows: String = (0..=last_row).map(|row| draw_row(screen, row)).collect();
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0} {height}" width="{width:.0}" height="{height}" font-family="'DejaVu Sans Mono', Menlo, Consolas, monospace" font-size="14">
<rect width="100%" height="100%" rx="8" fill="{BACKGROUND}"/>
{rows}<rect x="{:.1}" y="{}" width="1.5" height="{CELL_HEIGHT}" fill="{FOREGROUND}"/>
</svg>
"#,
        x(cursor),
        y(last_row),
    )
}

/// Each run of one style is fitted to its cells, so that columns line up in any font.
fn draw_row(screen: &Screen, row: u16) -> String {
    let cells: Vec<_> = (0..COLUMNS)
        .filter_map(|column| Some((column, screen.cell(row, column)?)))
        .filter(|(_, cell)| !cell.contents().trim().is_empty())
        .collect();
    let runs =
        cells.chunk_by(|left, right| left.0 + 1 == right.0 && style(left.1) == style(right.1));
    let runs = runs.map(|run| {
        let (column, first) = run[0];
        let text: String = run.iter().map(|(_, cell)| cell.contents()).collect();
        format!(
            r#"<text x="{:.1}" y="{}" textLength="{:.1}" {}>{}</text>"#,
            x(column),
            y(row) + CELL_HEIGHT - 4.0,
            run.len() as f32 * CELL_WIDTH,
            style(first),
            text.replace('&', "&amp;").replace('<', "&lt;"),
        )
    });
    runs.chain(["\n".into()]).collect()
}

fn style(cell: &Cell) -> String {
    let color = match cell.fgcolor() {
        Color::Idx(index) => PALETTE[usize::from(index) % PALETTE.len()],
        _ => FOREGROUND,
    };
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
