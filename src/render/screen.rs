//! Where a tool's live view is drawn: on the whole terminal, or in a tab of the browser.

use std::time::Duration;

use ratatui::text::Text;
use ratatui::widgets::Widget;

use super::capture::Capture;
use super::full_screen::{FullScreen, Mouse};
use super::keyboard::{Input, Key};
use super::printer::Printer;
use super::styled;
use super::terminal::{self, Size};
use crate::model::Result;
use crate::net::interrupt;

pub enum Screen {
    Terminal { screen: FullScreen, lines: Text<'static> },
    Captured(Capture),
}

impl Screen {
    pub fn enter(out: &mut Printer) -> Result<Self> {
        out.flush()?;
        Ok(match Capture::current() {
            Some(capture) => Self::Captured(capture),
            None => Self::Terminal {
                screen: FullScreen::enter(Mouse::Ignored, out.style().color)?,
                lines: Text::default(),
            },
        })
    }

    pub fn size(&self) -> Size {
        match self {
            Self::Terminal { .. } => terminal::size(std::io::stdout()),
            Self::Captured(capture) => capture.lock().size,
        }
    }

    /// Replaces the last frame.
    pub fn draw(&mut self, frame: &[String]) -> Result<()> {
        let text = frame.join("\n");
        match self {
            Self::Terminal { screen, lines } => {
                *lines = styled::lines(&text).into();
                return show(screen, lines);
            }
            Self::Captured(capture) => capture.change(|captured| captured.output = text.into()),
        }
        Ok(())
    }

    /// Whether `q` is pressed within `timeout`.
    pub fn is_asked_to_quit(&mut self, timeout: Duration) -> Result<bool> {
        let Self::Terminal { screen, lines } = self else {
            return interrupt::sleep(timeout).map(|()| false);
        };
        let input = screen.read(timeout)?;
        if screen.needs_drawing() {
            show(screen, lines)?;
        }
        Ok(matches!(input, Some(Input::Key(Key::Char('q' | 'Q') | Key::Ctrl('d')))))
    }
}

fn show(screen: &mut FullScreen, lines: &Text) -> Result<()> {
    screen.draw(|frame| lines.render(frame.area, frame))
}
