//! Reads and decodes the key that is shown. While it has nothing to read, it checks the connection.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use super::content::{Document, Member, MemberPage};
use super::worker::Worker;
use crate::backend::{Client, Description, MemberPages};
use crate::decode::ValueView;
use crate::model::{Bytes, ErrorKind, KeyInfo, KeyType, Reply, Request, Result};
use crate::syntax::format_size;

const PING_INTERVAL: Duration = Duration::from_secs(2);
const MEMBERS_PER_PAGE: usize = 100;
/// A longer string is never read whole.
const LARGEST_STRING: u64 = 16_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// As `inspect` shows it.
    Preview,
    Whole,
}

pub enum Read {
    Key(Bytes, Extent, ValueView),
    NextPage,
    Member(Reply, ValueView),
}

pub enum Answer {
    /// `None` if there is no such key.
    Key(Result<Option<Box<Loaded>>>),
    Page(Result<MemberPage>),
    Member(Document),
}

pub enum Notification {
    /// With the number of its request.
    Answer(u64, Answer),
    Connection(Result<()>),
    /// A key's details after `recheck`.
    Rechecked(Bytes, Option<KeyInfo>),
    Server(ServerInfo),
}

#[derive(Default)]
pub struct ServerInfo {
    /// How many keys a scan of everything would find.
    pub key_count: Option<u64>,
    /// The other databases that have keys.
    pub databases: Vec<u32>,
}

pub struct Loaded {
    pub info: KeyInfo,
    /// Bytes for a string, members for a collection.
    pub length: Option<u64>,
    pub body: Body,
}

pub enum Body {
    Value(Document, Extent),
    Members(MemberPage),
}

enum Message {
    Read(u64, Read),
    Recheck(Bytes),
}

pub struct ValueReader {
    messages: Sender<Message>,
    pub notifications: Receiver<Notification>,
    /// The number of the latest request. Answers to earlier ones are out of date.
    pub latest: u64,
    _workers: [Worker; 2],
}

impl ValueReader {
    pub fn start(client: Client) -> Result<Self> {
        let ((messages, inbox), (notifier, notifications)) = (mpsc::channel(), mpsc::channel());
        let (mut second, second_notifier) = (client.reopen(), notifier.clone());
        let workers = [
            Worker::start(move || Connection { client, pages: None }.serve(&inbox, &notifier))?,
            Worker::start(move || {
                let is_countable = second.target().prefix.is_empty() && !second.target().is_file();
                let key_count = is_countable.then(|| second.count_items()).flatten();
                let databases = second.other_databases().unwrap_or_default();
                let _ =
                    second_notifier.send(Notification::Server(ServerInfo { key_count, databases }));
            })?,
        ];
        Ok(Self { messages, notifications, latest: 0, _workers: workers })
    }

    pub fn read(&mut self, read: Read) {
        self.latest += 1;
        let _ = self.messages.send(Message::Read(self.latest, read));
    }

    pub fn recheck(&self, key: Bytes) {
        let _ = self.messages.send(Message::Recheck(key));
    }
}

struct Connection {
    client: Client,
    /// Of the collection that was read last.
    pages: Option<MemberPages>,
}

impl Connection {
    fn serve(mut self, inbox: &Receiver<Message>, notifier: &Sender<Notification>) {
        loop {
            let mut waiting = match inbox.recv_timeout(PING_INTERVAL) {
                Ok(first) => [first].into_iter().chain(inbox.try_iter()).collect(),
                Err(RecvTimeoutError::Timeout) => Vec::new(),
                Err(RecvTimeoutError::Disconnected) => return,
            };
            if waiting.is_empty() && !self.client.target().is_file() {
                let _ = notifier.send(Notification::Connection(self.ping()));
            }
            // Keys that the cursor has already left are not read.
            let latest =
                waiting.extract_if(.., |message| matches!(message, Message::Read(..))).last();
            for message in waiting.into_iter().chain(latest) {
                let notification = match message {
                    Message::Read(number, read) => Notification::Answer(number, self.answer(read)),
                    Message::Recheck(key) => {
                        let Ok(found) = self.attempt(|this| this.client.describe(&key, 0)) else {
                            continue;
                        };
                        Notification::Rechecked(key, found.map(|found| found.info))
                    }
                };
                let _ = notifier.send(notification);
            }
        }
    }

    /// A user who is denied PING has still reached the server.
    fn ping(&mut self) -> Result<()> {
        match self.attempt(|this| this.client.call(Request::Ping)) {
            Err(error) if !matches!(error.kind(), ErrorKind::Server | ErrorKind::Interrupted) => {
                Err(error)
            }
            _ => Ok(()),
        }
    }

    /// Disconnects after an error, so that the next request connects again.
    fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        work(self).inspect_err(|_| self.client.disconnect())
    }

    fn answer(&mut self, read: Read) -> Answer {
        match read {
            Read::Key(key, extent, view) => {
                Answer::Key(self.attempt(|this| this.load(&key, extent, view)))
            }
            Read::NextPage => Answer::Page(self.attempt(Self::next_page)),
            Read::Member(content, view) => Answer::Member(Member::document(&content, view)),
        }
    }

    fn load(&mut self, key: &[u8], extent: Extent, view: ValueView) -> Result<Option<Box<Loaded>>> {
        let Some(found) = self.client.describe(key, 0)? else { return Ok(None) };
        let Description { info, length, preview, is_cut, .. } = found;
        let note = |text: String| Body::Value(Document::from_lines(vec![text.into()]), extent);
        let body = match (&info.key_type, preview) {
            (Some(KeyType::String), Reply::Value(value)) if !is_cut => {
                Body::Value(Document::of(&value, view), Extent::Whole)
            }
            (Some(KeyType::String), _) => match (length.unwrap_or(0), extent) {
                (length @ LARGEST_STRING.., _) => note(format!(
                    "{} is too large to show. `get KEY --out FILE` saves it.",
                    format_size(length)
                )),
                (length, Extent::Preview) => {
                    note(format!("Enter reads all {}.", format_size(length)))
                }
                (_, Extent::Whole) => match self.read_string(key)? {
                    Reply::Value(value) => Body::Value(Document::of(&value, view), Extent::Whole),
                    _ => return Ok(None),
                },
            },
            (None | Some(KeyType::Other(_)), _) => {
                note("There is no view of this type. `:` runs its commands.".into())
            }
            (Some(key_type), _) => {
                self.pages = Some(MemberPages::new(key, key_type, info.bytes));
                Body::Members(self.next_page()?)
            }
        };
        Ok(Some(Box::new(Loaded { info, length, body })))
    }

    fn read_string(&mut self, key: &[u8]) -> Result<Reply> {
        let request = match self.client.capabilities().native_commands {
            true => Request::Get(key.into()),
            false => Request::Peek { key: key.into(), with_value: true },
        };
        Ok(match self.client.call(request)? {
            Reply::Item(item) => Reply::Value(item.value),
            reply => reply,
        })
    }

    fn next_page(&mut self) -> Result<MemberPage> {
        let Some(pages) = &mut self.pages else { return Ok(MemberPage::of(Reply::Nil, true)) };
        let page = pages.next(MEMBERS_PER_PAGE, |request| self.client.call(request))?;
        Ok(MemberPage::of(page, pages.is_finished()))
    }
}
