//! Reads lines with the editor, and remembers those that are safe to keep.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustix::termios::{QueueSelector, tcflush};
use rustyline::config::{BellStyle, ColorMode};
use rustyline::error::ReadlineError;
use rustyline::history::{History, MemHistory};
use rustyline::{
    Behavior, Cmd, CompletionType, ConditionalEventHandler, Config, Editor, Event, EventContext,
    EventHandler, KeyEvent, RepeatCount,
};
use unicode_width::UnicodeWidthStr;

use super::helper::LineHelper;
use super::history_filter::HistoryFilter;
use super::prompt::Prompt;
use super::server_names::ServerNames;
use crate::engine::Session;
use crate::frontend::history::{self, HistoryFile};
use crate::model::{Error, ErrorKind, Kind, Result};
use crate::render::message;
use crate::target::Secret;

pub struct Input {
    editor: Editor<LineHelper, MemHistory>,
    /// `None` once it has failed, so that the user is told only once.
    file: Option<HistoryFile>,
    was_cancelled: Arc<AtomicBool>,
    history_filter: HistoryFilter,
}

/// Ends the line at Ctrl-C as Enter would. The editor's own handling would drop any input that
/// was typed after it.
struct Cancel(Arc<AtomicBool>);

impl ConditionalEventHandler for Cancel {
    fn handle(&self, event: &Event, _: RepeatCount, _: bool, _: &EventContext) -> Option<Cmd> {
        let cancels = event.get(0) == Some(&KeyEvent::ctrl('C'));
        self.0.store(cancels, Relaxed);
        cancels.then_some(Cmd::AcceptLine)
    }
}

impl Input {
    pub fn new(kind: Kind) -> Result<Self> {
        let only_output_is_redirected = io::stdin().is_terminal() && !io::stdout().is_terminal();
        let config = Config::builder()
            .max_history_size(history::MAX_ENTRIES)
            .map_err(failed)?
            .behavior(if only_output_is_redirected {
                Behavior::PreferTerm
            } else {
                Behavior::Stdio
            })
            .completion_type(CompletionType::List)
            .completion_show_all_if_ambiguous(true)
            // The session decides on colour, where the editor would go by NO_COLOR alone.
            .color_mode(ColorMode::Forced)
            .bell_style(BellStyle::None)
            .build();
        let entries = MemHistory::with_config(&config);
        let mut editor = Editor::with_history(config, entries).map_err(failed)?;
        let helper = LineHelper { kind, prompt_width: 0, server_names: Default::default() };
        editor.set_helper(Some(helper));
        let was_cancelled = Arc::<AtomicBool>::default();
        let cancel = Box::new(Cancel(was_cancelled.clone()));
        editor.bind_sequence(Event::Any, EventHandler::Conditional(cancel));
        let loaded = HistoryFile::locate().and_then(|file| Ok((file.load()?, file)));
        let (entries, file) = loaded.inspect_err(warn).ok().unzip();
        for entry in entries.into_iter().flatten() {
            editor.history_mut().add_owned(entry).map_err(failed)?;
        }
        Ok(Self { editor, file, was_cancelled, history_filter: HistoryFilter::default() })
    }

    fn helper(&mut self) -> &mut LineHelper {
        self.editor.helper_mut().expect("`new` has set it")
    }

    pub fn server_names(&mut self) -> &mut ServerNames {
        self.helper().server_names.get_mut()
    }

    /// What the user enters next, which a paste makes several lines; `None` at the end of input.
    pub fn read(&mut self, session: &Session) -> Result<Option<String>> {
        let prompt = Prompt::of(session);
        let helper = self.helper();
        (helper.kind, helper.prompt_width) = (session.target().kind, prompt.plain.width());
        self.server_names().follow(session);
        match self.editor.readline(&(prompt.plain, prompt.painted)) {
            Ok(_) if self.was_cancelled.swap(false, Relaxed) => {
                message::note("^C");
                Ok(Some(String::new()))
            }
            Ok(text) => {
                self.remember(&text, session.target().login.password.as_ref());
                Ok(Some(text))
            }
            Err(ReadlineError::Interrupted) => Ok(Some(String::new())),
            Err(ReadlineError::Eof) => Ok(None),
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                // The rest of the line must not run as a command of its own.
                let _ = tcflush(io::stdin(), QueueSelector::IFlush);
                let error = Error::usage(
                    "the input is not UTF-8, so it was dropped with all that was typed behind it",
                );
                let hint = r#"spell other bytes as "\xff", in double quotes"#;
                message::error(&error.try_this(hint), None);
                Ok(Some(String::new()))
            }
            Err(error) => Err(failed(error)),
        }
    }

    fn remember(&mut self, text: &str, password: Option<&Secret>) {
        let mut kept = Vec::new();
        for line in text.lines() {
            if self.history_filter.admits(line, password)
                && let Some(entry) = history::entry(line)
                && self.editor.add_history_entry(&entry).is_ok_and(|is_new| is_new)
            {
                kept.push(entry);
            }
        }
        if !kept.is_empty() {
            self.file.take_if(|file| file.append(&kept).inspect_err(warn).is_err());
        }
    }
}

fn warn(error: &Error) {
    message::warning(&format!("{error}; the lines typed here will not be saved"));
}

fn failed(error: ReadlineError) -> Error {
    Error::new(ErrorKind::Local, format!("cannot use the terminal: {error}"))
}
