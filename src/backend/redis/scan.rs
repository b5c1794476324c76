//! Walks one server's keys with SCAN.
//!
//! The next SCAN goes out before the last page is even read, and ahead of that page's questions.
//! So the server always has work, and the replies alternate: a page, then the answers about the
//! page before it.

use super::details::{Question, Refusal};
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
        self.awaits_page = position != b"0";
        if self.awaits_page {
            let mut command = redis::cmd("SCAN");
            command.arg(position).arg(&self.options);
            self.server.link.expecting(1)?.send(|out| command.write_packed_command(out));
            self.server.link.flush();
        }
        self.server.link.expecting(1)?;
        let keys = self.server.link.read(false, resp::read)?.into_items().into_iter();
        let key_type = self.key_type.as_ref().filter(|_| self.is_sifted);
        let mut page = Vec::with_capacity(keys.len());
        let keys = keys.filter_map(Reply::into_bytes).filter(|key| self.recent.is_new(key));
        page.extend(keys.map(|key| KeyInfo {
            key,
            key_type: key_type.cloned(),
            ..KeyInfo::default()
        }));
        Ok(page)
    }

    fn ask_about(&mut self, page: &[KeyInfo]) -> Result<()> {
        let connection = self.server.link.expecting(1)?;
        let mut digits = itoa::Buffer::new();
        for KeyInfo { key, .. } in page {
            let length = digits.format(key.len()).as_bytes();
            connection.send(|out| {
                for question in &self.questions {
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
            let mut answers = Vec::with_capacity(page.len() * asked.len());
            for question in page.iter().flat_map(|_| asked) {
                answers.push(question.read(connection)?);
            }
            Ok(answers)
        })?;
        let mut answers = answers.into_iter();
        let mut present = Vec::with_capacity(page.len());
        for mut info in page {
            let mut exists = true;
            for (question, answer) in asked.iter().zip(&mut answers) {
                exists &= self.note(*question, answer, &mut info)?;
            }
            present.extend(exists.then_some(info));
        }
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

/// Reads the answer to SCAN as far as its cursor.
fn read_position(connection: &mut Connection) -> Result<Result<Bytes>, Fault> {
    if connection.peek()? == b'-' {
        return Ok(resp::read(connection)?.into_result().map(|_| Bytes::new()));
    }
    match connection.line()? {
        b"*2" => {}
        other => return Err(Fault::garbled(other)),
    }
    Ok(Ok(resp::read(connection)?.into_bytes().unwrap_or_default()))
}
