//! Reads the TTLs of a hash's fields.

use std::mem::replace;
use std::time::Duration;

use foldhash::HashMap;

use super::nodes::KeyLink;
use super::replies::{Attempt, Failure, Presence};
use crate::model::record::{Field, Timestamp};
use crate::model::{Bytes, Reply, Request, ServerError};
use crate::words;

/// Returns the reply to HSCAN and the TTLs of its fields, for a hash whose names keep changing.
const SCAN_WITH_TTLS: &str = "local page = redis.call('HSCAN', KEYS[1], 0, 'COUNT', ARGV[2])
local items, ttls = page[2], {}
for first = 1, #items, 2000 do
  local names = {}
  for at = first, math.min(first + 1999, #items), 2 do names[#names + 1] = items[at] end
  for _, ttl in ipairs(redis.call(ARGV[1], KEYS[1], 'FIELDS', #names, unpack(names))) do
    ttls[#ttls + 1] = ttl
  end
end
return {page, ttls}";

/// The command that gives the TTLs of fields.
#[derive(Clone, Copy)]
pub struct TtlCommand {
    name: &'static str,
    unit: fn(u64) -> Duration,
}

/// Dragonfly has only the second.
const COMMANDS: [TtlCommand; 2] = [
    TtlCommand { name: "HPTTL", unit: Duration::from_millis },
    TtlCommand { name: "HTTL", unit: Duration::from_secs },
];

pub const EXPIRY_TIMES: TtlCommand =
    TtlCommand { name: "HPEXPIRETIME", unit: Duration::from_millis };

/// Whether the server has field TTLs. It is asked at the first hash.
#[derive(Clone, Copy, Default)]
pub enum FieldTtls {
    #[default]
    Unknown,
    Unsupported,
    Supported(TtlCommand),
}

impl FieldTtls {
    pub fn command(&mut self, link: &mut KeyLink, key: &[u8]) -> Attempt<Option<TtlCommand>> {
        if let Self::Unknown = self {
            *self = Self::probe(link, key)?;
        }
        Ok(if let Self::Supported(command) = *self { Some(command) } else { None })
    }

    fn probe(link: &mut KeyLink, key: &[u8]) -> Attempt<Self> {
        let mut denial = None;
        for command in COMMANDS {
            match link.call(command.request(key, [b"field".into()].into_iter())) {
                Err(Failure::Error(error)) if error.is(ServerError::UnknownCommand) => {}
                Err(Failure::Error(error)) if error.is(ServerError::CommandDenied) => {
                    denial = Some(Failure::Error(error));
                }
                reply => return reply.map(|_| Self::Supported(command)),
            }
        }
        denial.map_or(Ok(Self::Unsupported), Err)
    }
}

impl TtlCommand {
    pub fn request(self, key: &[u8], names: impl ExactSizeIterator<Item = Bytes>) -> Request {
        let mut words = words![self.name, key, "FIELDS", names.len()];
        words.extend(names);
        Request::read(words)
    }

    pub fn script(self, eval: &str, key: &[u8], count: usize) -> Request {
        Request::query(words![eval, SCAN_WITH_TTLS, 1, key, self.name, count])
    }

    /// Gives each field the TTL at its own position, and drops the fields that have expired.
    pub fn apply(
        self,
        fields: &mut Vec<Field>,
        ttls: &[Reply],
        asked_at: Timestamp,
    ) -> Attempt<()> {
        if ttls.len() != fields.len() {
            return Err(Failure::Changed);
        }
        for (field, ttl) in replace(fields, Vec::with_capacity(ttls.len())).into_iter().zip(ttls) {
            if let Presence::Present { expires_at } = Presence::from_ttl(ttl, self.unit, asked_at)?
            {
                fields.push(Field { expires_at, ..field });
            }
        }
        Ok(())
    }
}

/// Puts the TTLs that were asked for `names` in the order of `fields`.
pub fn reorder(fields: &[Field], names: &[Bytes], ttls: Vec<Reply>) -> Attempt<Vec<Reply>> {
    let mut by_name: HashMap<_, _> = names.iter().zip(ttls).collect();
    fields.iter().map(|field| by_name.remove(&field.name).ok_or(Failure::Changed)).collect()
}
