//! Scans one server's keys.
//!
//! The next SCAN goes out as soon as its cursor is known, ahead of the questions about the keys
//! that came with that cursor. So the server always has work.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;

use super::details::Question;
use super::page_size::PageSize;
use super::ranges::Ranges;
use super::shortcuts::{Shortcut, Support};
use super::status::Status;
use crate::backend::redis::cursor::next_position;
use crate::backend::redis::denied::is_denied;
use crate::backend::redis::{Router, Server, resp, saves};
use crate::backend::{Backend, Details, Scan};
use crate::model::{Bytes, Error, KeyInfo, KeyType, Reply, Request, Result, ServerError};
use crate::net::{Connection, Fault};
use crate::target::{Servers, Target};
use crate::words;

pub struct NodeScan {
    server: Server,
    query: Scan,
    /// The type that the server itself filters by.
    type_filter: Option<KeyType>,
    questions: Vec<Question>,
    support: Support,
    shortcuts: Vec<Shortcut>,
    ranges: Ranges,
    /// How to split the scan after its first page: the most ranges, and the number of keys.
    split: Option<(usize, u64)>,
    size: PageSize,
    /// How many more keys a sample needs from this node.
    left_to_sample: Option<u64>,
    awaited: VecDeque<Awaited>,
    cluster: Option<Router>,
}

/// Replies that are on their way, in the order of their requests.
enum Awaited {
    Page(PageRequest),
    Answers { page: Vec<KeyInfo>, asked: Vec<Question> },
}

struct PageRequest {
    range: usize,
    count: u32,
    shortcuts: Vec<Shortcut>,
}

impl NodeScan {
    pub fn start(mut server: Server, query: Scan, status: &Status, nodes: usize) -> Result<Self> {
        let Scan { key_type, details, .. } = &query;
        let has_details = !Question::all(*details).is_empty();
        let needs_types = has_details && (details.key_type || key_type.is_some());
        let (support, hits) = Support::find(&mut server, status, needs_types)?;
        query.hits.fetch_add(hits, Ordering::Relaxed);
        // Servers differ over a name that they do not know: some find nothing, and some fail.
        // Where the filter counts as hits, TYPE adds no more, and their number is then known.
        let type_filter = key_type.clone().filter(|wanted| {
            KeyType::KNOWN.contains(wanted) && !(details.key_type && support.type_filter_hits)
        });
        let asks_type = type_filter.is_none() && (details.key_type || key_type.is_some());
        let questions = Question::all(Details { key_type: asks_type, ..*details });
        if status.is_replica && !questions.is_empty() {
            // Without this a cluster's replica redirects each question. Other servers refuse it.
            let _ = server.call(&Request::query(words!["READONLY"]));
        }
        let size = PageSize::new(status.round_trip);
        let keys = status.keys_in_one_table(server.link.target.database);
        let mut scan = Self {
            shortcuts: support.choose(&questions, &[], size.count(1)),
            split: keys.map(|keys| (size.most_ranges(nodes), keys)),
            ranges: Ranges::whole(),
            left_to_sample: query.sample_size.map(|keys| keys.div_ceil(nodes.max(1) as u64)),
            awaited: VecDeque::new(),
            cluster: None,
            server,
            query,
            type_filter,
            questions,
            support,
            size,
        };
        scan.ask_for_page(0).map(|()| scan)
    }

    /// A page of each range, so that the reader too can do much in one round trip.
    fn next_pages(&mut self) -> Result<Vec<KeyInfo>> {
        let (mut keys, mut pages) = (Vec::new(), 0);
        while pages < self.ranges.len()
            && let Some(awaited) = self.awaited.pop_front()
        {
            let mut page = match awaited {
                Awaited::Page(request) if self.questions.is_empty() => self.read_page(request)?,
                Awaited::Page(request) => {
                    self.read_page(request).and_then(|page| self.ask_about(page))?;
                    continue;
                }
                Awaited::Answers { page, asked } => self.read_answers(page, &asked)?,
            };
            self.keep_wanted_type(&mut page)?;
            keys.append(&mut page);
            pages += 1;
        }
        Ok(keys)
    }

    fn ask_for_page(&mut self, range: usize) -> Result<()> {
        if self.left_to_sample == Some(0) || self.query.is_ending.load(Ordering::Relaxed) {
            return Ok(());
        }
        let count = self.size.count(self.ranges.len());
        let Some((cursor, count)) = self.ranges.next_page(range, count) else { return Ok(()) };
        let mut scan = redis::cmd("SCAN");
        scan.arg(cursor).arg("COUNT").arg(count);
        if !self.query.pattern.matches_everything() {
            scan.arg("MATCH").arg(self.query.pattern.as_bytes());
        }
        if let Some(key_type) = &self.type_filter {
            scan.arg("TYPE").arg(key_type.name());
        }
        if self.ranges.len() > 1 {
            self.size.wait_for_gap()?;
        }
        let time = self.size.is_far().then(|| redis::cmd("TIME"));
        let shortcuts: Vec<_> = self.shortcuts.iter().map(|each| each.command(&scan)).collect();
        for command in time.iter().chain([&scan]).chain(&shortcuts).chain(&time) {
            self.server.link.expecting(1)?.send(|out| command.write_packed_command(out));
        }
        self.server.link.flush();
        let shortcuts = self.shortcuts.clone();
        self.awaited.push_back(Awaited::Page(PageRequest { range, count, shortcuts }));
        Ok(())
    }

    fn read_page(&mut self, request: PageRequest) -> Result<Vec<KeyInfo>> {
        let PageRequest { range, count, shortcuts } = request;
        let began = self.size.is_far().then(|| self.read()).transpose()?;
        let cursor = self.server.link.read(false, read_cursor)??;
        // The rest of the reply counts as one more.
        self.server.link.expecting(1)?;
        let placement = self.ranges.advance(range, cursor, count)?;
        self.ask_for_page(range)?;
        let keys = self.read()?.into_items().into_iter().filter_map(Reply::into_bytes);
        let mut page: Vec<_> = keys
            .map(|key| KeyInfo { key, key_type: self.type_filter.clone(), ..KeyInfo::default() })
            .collect();
        for shortcut in shortcuts {
            shortcut.record(self.read()?, &mut page, self.server.link.target.database);
            if matches!(shortcut, Shortcut::OfType(_)) && self.support.type_filter_hits {
                self.query.hits.fetch_add(page.len() as u64, Ordering::Relaxed);
            }
        }
        if let Some(began) = began {
            let ended = self.read()?;
            self.size.note_time(count, &began, &ended);
        }
        self.size.note_keys(&page);
        self.ranges.drop_repeats(range, placement, &mut page);
        if !self.query.pattern.is_exact() {
            page.retain(|info| self.query.pattern.matches(&info.key));
        }
        self.left_to_sample =
            self.left_to_sample.map(|left| left.saturating_sub(page.len() as u64));
        if let Some((most, keys)) = self.split.take() {
            self.ranges.split(most, count, keys);
            (1..self.ranges.len()).try_for_each(|range| self.ask_for_page(range))?;
        }
        Ok(page)
    }

    fn read(&mut self) -> Result<Reply> {
        self.server.link.read(false, resp::read)
    }

    fn ask_about(&mut self, page: Vec<KeyInfo>) -> Result<()> {
        let connection = self.server.link.expecting(1)?;
        let (mut digits, mut hits) = (itoa::Buffer::new(), 0);
        for info @ KeyInfo { key, .. } in &page {
            let length = digits.format(key.len()).as_bytes();
            connection.send(|out| {
                for question in open_questions(&self.questions, info) {
                    hits += u64::from(question.counts_as_hit());
                    let [before, after] = question.around_key(info);
                    for part in [before, b"$", length, b"\r\n", key, after] {
                        out.extend_from_slice(part);
                    }
                }
            });
        }
        self.query.hits.fetch_add(hits, Ordering::Relaxed);
        if needs_saves(&self.questions, &page) {
            self.server.send(&saves::request())?;
        }
        self.server.link.flush();
        self.awaited.push_back(Awaited::Answers { page, asked: self.questions.clone() });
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
        let last_save = match needs_saves(asked, &page) {
            true => saves::last_ended(self.server.receive(&saves::request()))?,
            false => None,
        };
        let mut answers = answers.into_iter();
        let mut present = Vec::with_capacity(page.len());
        for mut info in page {
            let mut exists = true;
            for (question, answer) in open_questions(asked, &info).zip(&mut answers) {
                exists &= self.record(question, answer, &mut info)?;
            }
            saves::doubt_idle_time(&mut info, last_save);
            present.extend(exists.then_some(info));
        }
        let count = self.size.count(self.ranges.len());
        self.shortcuts = self.support.choose(&self.questions, &present, count);
        Ok(present)
    }

    /// Whether the key still exists. A denied question costs only its answer.
    fn record(&mut self, question: Question, answer: Reply, info: &mut KeyInfo) -> Result<bool> {
        let answer = match answer {
            Reply::Error(error) if error.server_error().is_some_and(ServerError::is_redirect) => {
                self.cluster().call(question.request(&info.key))
            }
            answer => answer.into_result(),
        };
        match answer {
            Ok(answer) => return Ok(question.record(&answer, info).is_some()),
            Err(error) if error.is(ServerError::KeyDenied) => {}
            Err(error) if is_denied(&error) => self.questions.retain(|kept| *kept != question),
            Err(error) => return Err(error),
        }
        Ok(true)
    }

    /// The whole cluster, for the keys of a slot that is migrating.
    fn cluster(&mut self) -> &mut Router {
        let node = &self.server.link;
        self.cluster.get_or_insert_with(|| {
            let servers =
                node.address().cloned().map_or(node.target.servers.clone(), Servers::Seed);
            Router::new(Target { servers, ..node.target.clone() })
        })
    }

    fn keep_wanted_type(&self, page: &mut Vec<KeyInfo>) -> Result<()> {
        let Some(wanted) = self.query.key_type.as_ref().filter(|_| self.type_filter.is_none())
        else {
            return Ok(());
        };
        if page.iter().any(|info| info.key_type.is_none()) {
            return Err(Error::server("it will not tell their types"));
        }
        page.retain(|info| info.key_type.as_ref().is_some_and(|found| found.is_named_as(wanted)));
        Ok(())
    }
}

impl Iterator for NodeScan {
    type Item = Result<Vec<KeyInfo>>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.awaited.is_empty()).then(|| self.next_pages())
    }
}

fn needs_saves(questions: &[Question], page: &[KeyInfo]) -> bool {
    questions.contains(&Question::Idle) && !page.is_empty()
}

fn open_questions<'a>(
    questions: &'a [Question],
    info: &KeyInfo,
) -> impl Iterator<Item = Question> + use<'a> {
    let (has_type, has_ttl) = (info.key_type.is_some(), info.ttl.is_some());
    questions.iter().copied().filter(move |question| match question {
        Question::Type => !has_type,
        Question::Ttl => !has_ttl,
        Question::Bytes | Question::Idle | Question::References => true,
    })
}

/// Reads the reply to SCAN as far as its cursor.
fn read_cursor(connection: &mut Connection) -> Result<Result<Option<Bytes>>, Fault> {
    if connection.peek()? == b'-' {
        return Ok(resp::read(connection)?.into_result().map(|_| None));
    }
    match connection.line()? {
        b"*2" => {}
        other => return Err(Fault::garbled(other)),
    }
    Ok(next_position(resp::read(connection)?))
}
