//! Walks one server's keys with SCAN, using only commands that leave idle times alone.

use std::time::Duration;

use super::Server;
use crate::backend::Scan;
use crate::backend::scan::RecentKeys;
use crate::model::{Error, ErrorKind, KeyInfo, KeyType, Reply, Request, Result};
use crate::words;

/// Large enough to hide the round trips, small enough to hold the server for under a millisecond.
const PAGE: u32 = 1000;

pub struct Cursor {
    server: Server,
    scan: Scan,
    /// The SCAN in flight; `None` after the last page.
    asked: Option<Request>,
    recent: RecentKeys,
}

impl Cursor {
    pub fn start(server: Server, scan: Scan) -> Result<Self> {
        let mut cursor = Self { server, scan, asked: None, recent: RecentKeys::default() };
        cursor.ask(b"0")?;
        Ok(cursor)
    }

    fn ask(&mut self, position: &[u8]) -> Result<()> {
        let mut words = words!["SCAN", position, "COUNT", PAGE];
        if !self.scan.pattern.matches_everything() {
            words.extend(words!["MATCH", self.scan.pattern.as_bytes()]);
        }
        if let Some(key_type) = &self.scan.key_type {
            words.extend(words!["TYPE", key_type.name()]);
        }
        self.server.send(self.asked.insert(Request::query(words)))?;
        self.server.link.flush();
        Ok(())
    }

    fn page(&mut self, asked: &Request) -> Result<Vec<KeyInfo>> {
        let Ok([position, keys]) = <[Reply; 2]>::try_from(self.server.receive(asked)?.into_items())
        else {
            return Err(Error::incomplete("the answer to SCAN is not a page of keys"));
        };
        let keys = keys
            .into_items()
            .into_iter()
            .filter_map(Reply::into_bytes)
            .filter(|key| self.recent.is_new(key));
        let mut page: Vec<_> = keys.map(|key| KeyInfo { key, ..KeyInfo::default() }).collect();
        let wanted = self.scan.details;
        let questions = [
            (wanted.key_type, Detail::Type),
            (wanted.ttl, Detail::Ttl),
            (wanted.bytes, Detail::Bytes),
            (wanted.idle, Detail::Idle),
        ];
        let questions: Vec<_> =
            questions.into_iter().filter_map(|(wanted, detail)| wanted.then_some(detail)).collect();
        for info in &page {
            questions.iter().try_for_each(|detail| self.server.send(&detail.request(&info.key)))?;
        }
        if let Some(position) = position.as_bytes().filter(|position| *position != b"0") {
            self.ask(position)?;
        }
        let mut present = Vec::with_capacity(page.len());
        for mut info in page.drain(..) {
            let mut exists = true;
            for detail in &questions {
                match self.server.receive(asked) {
                    Ok(reply) => exists &= detail.record(&reply, &mut info).is_some(),
                    // A denied extra costs only its column.
                    Err(error) if error.kind() == ErrorKind::Server => {}
                    Err(error) => return Err(error),
                }
            }
            present.extend(exists.then_some(info));
        }
        Ok(present)
    }
}

impl Iterator for Cursor {
    type Item = Result<Vec<KeyInfo>>;

    fn next(&mut self) -> Option<Self::Item> {
        let asked = self.asked.take()?;
        Some(self.page(&asked))
    }
}

enum Detail {
    Type,
    Ttl,
    Bytes,
    Idle,
}

impl Detail {
    fn request(&self, key: &[u8]) -> Request {
        Request::query(match self {
            Self::Type => words!["TYPE", key],
            Self::Ttl => words!["PTTL", key],
            Self::Bytes => words!["MEMORY", "USAGE", key],
            Self::Idle => words!["OBJECT", "IDLETIME", key],
        })
    }

    /// `None` if the key has gone.
    fn record(&self, reply: &Reply, info: &mut KeyInfo) -> Option<()> {
        let amount = || u64::try_from(reply.as_int()?).ok();
        match self {
            Self::Type => info.key_type = Some(KeyType::named(reply.as_bytes()?)?),
            Self::Ttl if reply.as_int() == Some(-1) => info.ttl = Some(None),
            Self::Ttl => info.ttl = Some(Some(Duration::from_millis(amount()?))),
            Self::Bytes => info.bytes = Some(amount()?),
            Self::Idle => info.idle = Some(Duration::from_secs(amount()?)),
        }
        Some(())
    }
}
