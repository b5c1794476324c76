//! Describes the objects that a pickle asks for, and knows the standard library's common ones.
//!
//! The memo lets two bytes name a large value again, so nothing large is ever copied twice.

use foldhash::{HashMap, HashSet};

use crate::decode::error::Result;
use crate::decode::parse::{json, scalar};
use crate::decode::reader::Reader;
use crate::decode::tree::{Entry, Id, Node, Tree};

/// Longer names and numbers are not looked into, and are copied only once.
const SHORT: usize = 256;
/// No call that is known here takes more arguments.
const MAX_ARGUMENTS: usize = 4;

pub struct Objects {
    pub tree: Tree,
    copied: HashSet<Id>,
    /// The items of each object whose class extends `list`.
    items: HashMap<Id, Id>,
}

impl Objects {
    pub fn new() -> Result<Self> {
        Ok(Self { tree: Tree::new()?, copied: HashSet::default(), items: HashMap::default() })
    }

    fn short_text(&self, id: Id) -> Option<&str> {
        self.tree.as_text(id).filter(|text| text.len() <= SHORT)
    }

    /// The dotted name of something in a module or class.
    pub fn attribute(&mut self, owner: Id, name: Id) -> Result<Option<Id>> {
        let names = self.short_text(owner).zip(self.short_text(name));
        names
            .map(|(owner, name)| format!("{owner}.{name}"))
            .map(|name| self.tree.text(&name))
            .transpose()
    }

    /// The entries of a dict or object. Any other value becomes an object that holds it.
    pub fn entries(&mut self, id: Id) -> Result<&mut Vec<Entry>> {
        if !matches!(self.tree[id], Node::Map(_)) {
            let value = std::mem::replace(&mut self.tree[id], Node::Null);
            self.tree[id] = Node::Map(vec![[Id::VALUE, self.tree.add(value)?]]);
        }
        match &mut self.tree[id] {
            Node::Map(entries) => Ok(entries),
            _ => unreachable!("the node was just made a map"),
        }
    }

    pub fn append(&mut self, target: Id, items: &[Id]) -> Result<()> {
        let list = self.items.get(&target).copied().unwrap_or(target);
        if let Node::List(list) = &mut self.tree[list] {
            list.extend(items);
            return Ok(());
        }
        let list = self.tree.add(Node::List(items.to_vec()))?;
        self.items.insert(target, list);
        self.entries(target)?.push([Id::VALUE, list]);
        Ok(())
    }

    /// Gives an object its state: mostly a dict of attributes, or that and a dict of slots.
    pub fn build(&mut self, object: Id, state: Id) -> Result<()> {
        let is_dict = |id| matches!(self.tree[id], Node::Map(_) | Node::Null);
        let parts = match self.tree.as_list(state) {
            Some(&[attributes, slots]) if is_dict(attributes) && is_dict(slots) => {
                vec![attributes, slots]
            }
            _ => vec![state],
        };
        // What has received a copy is not copied again either.
        self.copied.insert(object);
        for part in parts {
            let fields = match &self.tree[part] {
                Node::Null => continue,
                Node::Map(fields)
                    if !matches!(fields[..], [[Id::CLASS, _], ..]) && self.copied.insert(part) =>
                {
                    fields.clone()
                }
                _ => vec![[self.tree.text("$state")?, part]],
            };
            self.entries(object)?.extend(fields);
        }
        if let Some(uuid) = self.as_uuid(object) {
            self.tree[object] = Node::Text(self.tree.store(&uuid)?);
        }
        Ok(())
    }

    fn as_uuid(&self, object: Id) -> Option<String> {
        let Node::Map(entries) = &self.tree[object] else {
            return None;
        };
        let [[Id::CLASS, class], [_, bits], ..] = entries[..] else {
            return None;
        };
        let digits =
            (self.tree.as_text(class)? == "uuid.UUID").then(|| self.tree.as_digits(bits))??;
        digits.parse().ok().map(scalar::uuid)
    }

    /// What calling a class or function would give.
    pub fn call(&mut self, callable: Id, arguments: Id) -> Result<Id> {
        let few = self.tree.as_list(arguments).filter(|list| list.len() <= MAX_ARGUMENTS);
        if let Some((name, few)) = self.short_text(callable).zip(few) {
            let (name, few) = (
                name.replace("__builtin__.", "builtins.").replace("copy_reg.", "copyreg."),
                few.to_vec(),
            );
            if let Some(known) = self.known_call(&name, callable, &few)? {
                return Ok(known);
            }
        }
        self.instance(callable, arguments)
    }

    pub fn instance(&mut self, class: Id, arguments: Id) -> Result<Id> {
        match self.tree.as_list(arguments) {
            Some([]) => self.tree.record(Some(class), &[]),
            _ => self.tree.record(Some(class), &[("$args", arguments)]),
        }
    }

    fn known_call(&mut self, name: &str, callable: Id, arguments: &[Id]) -> Result<Option<Id>> {
        let known = match (name, arguments) {
            ("copyreg._reconstructor", &[class, _, base]) => match self.tree[base] {
                Node::Null => self.tree.record(Some(class), &[]),
                _ => self.tree.record(Some(class), &[("$value", base)]),
            },
            ("copyreg.__newobj__", &[class]) => self.tree.record(Some(class), &[]),
            (
                "builtins.set"
                | "builtins.frozenset"
                | "builtins.bytearray"
                | "collections.Counter",
                &[content],
            ) => Ok(content),
            ("builtins.bytes" | "builtins.bytearray", []) => self.tree.text(""),
            ("collections.OrderedDict", []) | ("collections.defaultdict", [] | [_]) => {
                self.tree.add(Node::Map(Vec::new()))
            }
            ("collections.deque", []) => self.tree.add(Node::List(Vec::new())),
            ("collections.deque", &[items, ..]) if self.tree.as_list(items) == Some(&[]) => {
                self.tree.add(Node::List(Vec::new()))
            }
            ("builtins.getattr", &[owner, name]) => return self.attribute(owner, name),
            ("_codecs.encode" | "builtins.bytearray", &[text, codec]) => {
                return self.latin1(text, codec);
            }
            ("decimal.Decimal", &[digits]) => {
                match self.short_text(digits).filter(|digits| json::is_number(digits)) {
                    Some(digits) => self.tree.number(String::from(digits)),
                    None => Ok(digits),
                }
            }
            ("datetime.timedelta", &[days, seconds, micros]) => self.tree.record(
                Some(callable),
                &[("days", days), ("seconds", seconds), ("microseconds", micros)],
            ),
            ("pytz._UTC", []) => self.tree.text("+00:00"),
            ("pytz._p" | "zoneinfo.ZoneInfo._unpickle", &[zone, ..]) => Ok(zone),
            _ => {
                return self
                    .calendar_text(name, arguments)
                    .map(|text| self.tree.text(&text))
                    .transpose();
            }
        };
        known.map(Some)
    }

    /// Protocols 0 to 2 write `bytes` as text to be encoded in Latin-1.
    fn latin1(&mut self, text: Id, codec: Id) -> Result<Option<Id>> {
        let is_latin1 = matches!(self.tree.as_text(codec), Some("latin1" | "latin-1"));
        let may_copy = self.short_text(text).is_some() || self.copied.insert(text);
        let text = self.tree.as_text(text).filter(|_| is_latin1 && may_copy);
        let bytes: Option<Vec<u8>> =
            text.and_then(|text| text.chars().map(|c| c.try_into().ok()).collect());
        bytes.map(|bytes| self.tree.string(&bytes)).transpose()
    }

    /// A date, time or time zone in ISO 8601.
    fn calendar_text(&self, name: &str, arguments: &[Id]) -> Option<String> {
        let (&state, rest) = arguments.split_first()?;
        if name == "datetime.timezone" {
            let Node::Map(delta) = &self.tree[state] else {
                return None;
            };
            let [_, [_, days], [_, seconds], _] = delta[..] else {
                return None;
            };
            let days = self.tree.as_int(days)?.checked_mul(86_400)?;
            return Some(scalar::utc_offset(days.checked_add(self.tree.as_int(seconds)?)?));
        }
        let mut state = Reader::new(self.tree.as_bytes(state)?);
        let text = match name {
            "datetime.date" => date(&mut state),
            "datetime.time" => time(&mut state),
            "datetime.datetime" => {
                date(&mut state).and_then(|date| Ok(format!("{date}T{}", time(&mut state)?)))
            }
            _ => return None,
        };
        let text = text.ok().filter(|_| state.is_empty())?;
        let Some(&zone) = rest.first() else {
            return Some(text);
        };
        let zone = self.short_text(zone)?;
        Some(if zone.starts_with(['+', '-']) { text + zone } else { format!("{text}[{zone}]") })
    }
}

/// The top bit of a month or an hour tells the two sides of a clock change apart.
const WITHOUT_FOLD: u8 = 0x7f;

fn date(state: &mut Reader) -> Result<String> {
    Ok(scalar::date(state.signed(2)?, state.byte()? & WITHOUT_FOLD, state.byte()?))
}

fn time(state: &mut Reader) -> Result<String> {
    let clock = [state.byte()? & WITHOUT_FOLD, state.byte()?, state.byte()?];
    Ok(scalar::time(clock, state.big_endian(3)? * 1000))
}
