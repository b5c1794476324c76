//! Walks one server's keys with SCAN.
//!
//! The next SCAN goes out before the last page is even read, and ahead of that page's questions.
//! So the server always has work, and the replies alternate: a page, then the answers about the
//! page before it.

use super::cursor::next_position;
use super::details::{Question, Refusal, Shortcut};
use super::{Router, Server, resp};
use crate::backend::scan::RecentKeys;
use crate::backend::{Backend, Details, Scan};
use crate::model::{Bytes, Error, KeyInfo, KeyType, Reply, Request, Result};
use crate::net::{Connection, Fault};
use crate::target::{Servers, Target};
use crate::words;

/// Large enough to hide the round trips, small enough to hold the server for under a millisecond.
const PAGE: u32 = 1000;

pub struct Cursor {
    server: Server,
    /// The words of SCAN after its cursor.
    options: Vec<Bytes>,
    key_type: Option<KeyType>,
    /// The server itself picks the keys of `key_type`.
    is_sifted: bool,
    questions: Vec<Question>,
    awaits_page: bool,
    /// The answers that follow the page on its way.
    awaited_shortcuts: Vec<Shortcut>,
    /// Those that would have paid for the last page.
    promising_shortcuts: Vec<Shortcut>,
    /// A page whose answers are on their way, and what was asked about each of its keys.
    unanswered: Option<(Vec<KeyInfo>, Vec<Question>)>,
    recent: RecentKeys,
    cluster: Option<Box<dyn Backend>>,
}

impl Cursor {
    pub fn start(mut server: Server, scan: Scan, may_be_replica: bool) -> Result<Self> {
        let Scan { pattern, key_type, details } = scan;
        // Servers differ over a name that they do not know: some find nothing, and some fail.
        let sieve = key_type.as_ref().filter(|wanted| KeyType::KNOWN.contains(wanted));
        let asks_type = sieve.is_none() && (details.key_type || key_type.is_some());
        let questions = Question::all(Details { key_type: asks_type, ..details });
        let mut options = words!["COUNT", PAGE];
        if !pattern.matches_everything() {
            options.extend(words!["MATCH", pattern.as_bytes()]);
        }
        options.extend(sieve.into_iter().flat_map(|wanted| words!["TYPE", wanted.name()]));
        if may_be_replica && !questions.is_empty() {
            // Without this a cluster's replica redirects each question. Other servers refuse it.
            let _ = server.call(&Request::query(words!["READONLY"]));
        }
        server.send(&Request::query([words!["SCAN", 0], options.clone()].concat()))?;
        Ok(Self {
            is_sifted: sieve.is_some(),
            server,
            options,
            key_type,
            questions,
            awaits_page: true,
            awaited_shortcuts: Vec::new(),
            promising_shortcuts: Vec::new(),
            unanswered: None,
            recent: RecentKeys::default(),
            cluster: None,
        })
    }

    fn next_page(&mut self) -> Result<Vec<KeyInfo>> {
        let earlier = self.unanswered.take();
        if self.awaits_page {
            let page = self.read_page()?;
            if self.questions.is_empty() && earlier.is_none() {
                return self.of_wanted_type(page);
            }
            self.ask_about(&page)?;
            self.unanswered = Some((page, self.questions.clone()));
        }
        let Some((page, questions)) = earlier else { return Ok(Vec::new()) };
        self.read_answers(page, &questions).and_then(|page| self.of_wanted_type(page))
    }

    fn read_page(&mut self) -> Result<Vec<KeyInfo>> {
        let position = self.server.link.read(false, read_position)??;
        let shortcuts = std::mem::take(&mut self.awaited_shortcuts);
        self.awaits_page = position.is_some();
        if let Some(position) = position {
            self.ask_for_page(&position)?;
        }
        self.server.link.expecting(1)?;
        let keys = self.server.link.read(false, resp::read)?.into_items().into_iter();
        let key_type = self.key_type.as_ref().filter(|_| self.is_sifted).cloned();
        let keys = keys.map(|key| key.into_bytes().unwrap_or_default());
        let mut page: Vec<_> = keys
            .map(|key| KeyInfo { key, key_type: key_type.clone(), ..KeyInfo::default() })
            .collect();
        for shortcut in shortcuts {
            let answer = self.server.link.read(false, resp::read)?;
            shortcut.record(&answer, &mut page, self.server.link.target.database);
        }
        page.retain(|info| self.recent.is_new(&info.key));
        Ok(page)
    }

    fn ask_for_page(&mut self, position: &[u8]) -> Result<()> {
        self.awaited_shortcuts.clone_from(&self.promising_shortcuts);
        let connection = self.server.link.expecting(1 + self.awaited_shortcuts.len())?;
        let mut scan = redis::cmd("SCAN");
        scan.arg(position).arg(&self.options);
        connection.send(|out| scan.write_packed_command(out));
        for shortcut in &self.awaited_shortcuts {
            connection.send(|out| shortcut.command(&scan).write_packed_command(out));
        }
        connection.flush();
        Ok(())
    }

    fn ask_about(&mut self, page: &[KeyInfo]) -> Result<()> {
        let connection = self.server.link.expecting(1)?;
        let mut digits = itoa::Buffer::new();
        for info @ KeyInfo { key, .. } in page {
            let length = digits.format(key.len()).as_bytes();
            connection.send(|out| {
                for question in open_questions(&self.questions, info) {
                    for part in [question.opening(), b"$", length, b"\r\n", key, b"\r\n"] {
                        out.extend_from_slice(part);
                    }
                }
            });
        }
        connection.flush();
        Ok(())
    }

    fn read_answers(&mut self, page: Vec<KeyInfo>, asked: &[Question]) -> Result<Vec<KeyInfo>> {
        let answers: Vec<Reply> = self.server.link.read(false, |connection| {
            let count = page.iter().flat_map(|info| open_questions(asked, info)).count();
            let mut answers = Vec::with_capacity(count);
            for _ in 0..count {
                answers.push(resp::read(connection)?);
            }
            Ok(answers)
        })?;
        let mut answers = answers.into_iter();
        let mut present = Vec::with_capacity(page.len());
        for mut info in page {
            let mut exists = true;
            for (question, answer) in open_questions(asked, &info).zip(&mut answers) {
                exists &= self.note(question, answer, &mut info)?;
            }
            present.extend(exists.then_some(info));
        }
        self.promising_shortcuts = Shortcut::promising(&self.questions, &present, PAGE);
        Ok(present)
    }

    /// Whether the key still exists. A denied question costs only its answer.
    fn note(&mut self, question: Question, answer: Reply, info: &mut KeyInfo) -> Result<bool> {
        let Reply::Error(error) = answer else {
            return Ok(question.record(&answer, info).is_some());
        };
        match Refusal::of(&error) {
            Refusal::Question => self.questions.retain(|kept| *kept != question),
            Refusal::Key => {}
            Refusal::Failure => return Err(error),
            Refusal::Redirect => match self.cluster().call(question.request(&info.key)) {
                Err(error) if matches!(Refusal::of(&error), Refusal::Redirect) => {
                    return Err(error);
                }
                answer => return self.note(question, answer.unwrap_or_else(Reply::Error), info),
            },
        }
        Ok(true)
    }

    /// The whole cluster, for the keys of a slot that is on the move.
    fn cluster(&mut self) -> &mut dyn Backend {
        let node = &self.server.link;
        let open = || -> Box<dyn Backend> {
            let servers =
                node.address().cloned().map_or(node.target.servers.clone(), Servers::Seed);
            Box::new(Router::new(Target { servers, ..node.target.clone() }))
        };
        &mut **self.cluster.get_or_insert_with(open)
    }

    fn of_wanted_type(&self, mut page: Vec<KeyInfo>) -> Result<Vec<KeyInfo>> {
        let Some(wanted) = self.key_type.as_ref().filter(|_| !self.is_sifted) else {
            return Ok(page);
        };
        if page.iter().any(|info| info.key_type.is_none()) {
            return Err(Error::server("it will not tell their types"));
        }
        let is_wanted = |found: &KeyType| found.name().eq_ignore_ascii_case(wanted.name());
        page.retain(|info| info.key_type.as_ref().is_some_and(is_wanted));
        Ok(page)
    }
}

impl Iterator for Cursor {
    type Item = Result<Vec<KeyInfo>>;

    fn next(&mut self) -> Option<Self::Item> {
        (self.awaits_page || self.unanswered.is_some()).then(|| self.next_page())
    }
}

fn open_questions<'a>(
    questions: &'a [Question],
    info: &KeyInfo,
) -> impl Iterator<Item = Question> + use<'a> {
    let (has_type, has_ttl) = (info.key_type.is_some(), info.ttl.is_some());
    questions.iter().copied().filter(move |question| match question {
        Question::Type => !has_type,
        Question::Ttl => !has_ttl,
        Question::Bytes | Question::Idle => true,
    })
}

/// Reads the answer to SCAN as far as its cursor.
fn read_position(connection: &mut Connection) -> Result<Result<Option<Bytes>>, Fault> {
    if connection.peek()? == b'-' {
        return Ok(resp::read(connection)?.into_result().map(|_| None));
    }
    match connection.line()? {
        b"*2" => {}
        other => return Err(Fault::garbled(other)),
    }
    Ok(next_position(resp::read(connection)?))
}
