//! Describes the objects that a pickle asks for, and knows the standard library's common ones.
//!
//! The memo lets two bytes name a large value again, so nothing large is ever copied twice.

use foldhash::{HashMap, HashSet};

use crate::decode::cursor::ByteCursor;
use crate::decode::error::Result;
use crate::decode::parse::{json, scalar};
use crate::decode::tree::{Entry, Id, Node, Tree, Type};

/// Longer names and numbers are not looked into, and are copied only once.
const SHORT: usize = 256;
/// No call that is known here takes more arguments.
const MAX_ARGUMENTS: usize = 4;

pub const NOT_PLAIN: &str = "a Python object that is more than plain data and attributes";

#[derive(Default)]
pub struct Objects {
    pub tree: Tree,
    copied: HashSet<Id>,
    /// The items of each object whose class extends `list`.
    items: HashMap<Id, Id>,
}

impl Objects {
    fn short_text(&self, id: Id) -> Option<&str> {
        self.tree.as_text(id).filter(|text| text.len() <= SHORT)
    }

    /// A class or function in a module.
    pub fn global(&mut self, module: Id, name: Id) -> Result<Option<Id>> {
        let stored = self.short_text(module).map(|module| Type::Global(module.len() as u32));
        Ok(self.attribute(module, name)?.map(|id| self.tree.typed(id, stored)))
    }

    /// The dotted name of something in a module or class.
    fn attribute(&mut self, owner: Id, name: Id) -> Result<Option<Id>> {
        let names = self.short_text(owner).zip(self.short_text(name));
        let dotted = names.map(|(owner, name)| format!("{owner}.{name}"));
        dotted.map(|name| self.tree.text(&name)).transpose()
    }

    /// The entries of a dict or object. Any other value becomes an object that holds it.
    pub fn entries(&mut self, id: Id) -> Result<&mut Vec<Entry>> {
        if !matches!(self.tree[id], Node::Map(_)) {
            self.tree.mark_unwritable(NOT_PLAIN);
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
        self.tree.mark_unwritable(NOT_PLAIN);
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
        // An object is not copied as the state of another, which would double its size each time.
        let is_first_state = self.copied.insert(object);
        let is_empty =
            matches!(self.tree[state], Node::Null) || self.tree.as_map(state) == Some(&[]);
        if !is_first_state || is_empty || parts.len() > 1 || !self.tree.is_object(object) {
            self.tree.mark_unwritable(NOT_PLAIN);
        }
        for part in parts {
            let fields = match &self.tree[part] {
                Node::Null => continue,
                Node::Map(fields) if !self.tree.is_object(part) && self.copied.insert(part) => {
                    fields.clone()
                }
                _ => vec![[Id::STATE, part]],
            };
            self.entries(object)?.extend(fields);
        }
        if let Some(uuid) = self.as_uuid(object) {
            let stored = self.tree.relocate(object)?;
            self.tree[object] = Node::Text(self.tree.store(&uuid)?);
            self.tree.typed(object, Type::StandsFor(stored));
        }
        Ok(())
    }

    fn as_uuid(&self, object: Id) -> Option<String> {
        let &[[Id::CLASS, class], [_, bits], ..] = self.tree.as_map(object)? else { return None };
        let digits =
            (self.tree.as_text(class)? == "uuid.UUID").then(|| self.tree.as_digits(bits))??;
        digits.parse().ok().map(scalar::uuid)
    }

    /// What calling a class or function would give.
    pub fn call(&mut self, opcode: u8, callable: Id, arguments: Id) -> Result<Id> {
        let call =
            self.tree.add_typed(Node::List(vec![callable, arguments]), Type::Call(opcode))?;
        let few = self.tree.as_list(arguments).filter(|list| list.len() <= MAX_ARGUMENTS);
        if let Some((name, few)) = self.short_text(callable).zip(few) {
            let name = name.replace("__builtin__.", "builtins.").replace("copy_reg.", "copyreg.");
            let few = few.to_vec();
            if let Some(known) = self.known_call(&name, callable, &few)? {
                return self.record_origin(known, &name, call);
            }
        }
        self.instance(callable, arguments).map(|id| self.tree.typed(id, Type::MadeBy(call)))
    }

    /// Records how to pickle the result of a known call again.
    fn record_origin(&mut self, mut result: Id, name: &str, call: Id) -> Result<Id> {
        let is_container = matches!(self.tree[result], Node::List(_) | Node::Map(_));
        if !is_container {
            // The result may be an argument that is also used elsewhere, with its own type.
            result = self.tree.add(self.tree[result].clone())?;
        }
        let is_new = result.index() > call.index();
        let stored = match name {
            "builtins.set" => Type::Set,
            "builtins.frozenset" => Type::FrozenSet,
            "builtins.bytes" | "_codecs.encode" => Type::Binary,
            "builtins.bytearray" => Type::ByteArray,
            _ if !is_new => {
                self.tree.mark_unwritable(NOT_PLAIN);
                return Ok(result);
            }
            _ if is_container && name != "datetime.timedelta" => Type::MadeBy(call),
            _ => Type::StandsFor(call),
        };
        Ok(self.tree.typed(result, stored))
    }

    pub fn instance(&mut self, class: Id, arguments: Id) -> Result<Id> {
        let mut entries = vec![[Id::CLASS, class]];
        if self.tree.as_list(arguments) != Some(&[]) {
            entries.push([Id::ARGS, arguments]);
        }
        self.tree.add(Node::Map(entries))
    }

    fn known_call(&mut self, name: &str, callable: Id, arguments: &[Id]) -> Result<Option<Id>> {
        let known = match (name, arguments) {
            ("copyreg._reconstructor", &[class, _, base]) => match self.tree[base] {
                Node::Null => self.tree.record(Some(class), &[]),
                _ => self.tree.add(Node::Map(vec![[Id::CLASS, class], [Id::VALUE, base]])),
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
                let Some(text) = self.calendar_text(name, arguments) else { return Ok(None) };
                self.tree.text(&text)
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
            let &[_, [_, days], [_, seconds], _] = self.tree.as_map(state)? else { return None };
            let days = self.tree.as_int(days)?.checked_mul(86_400)?;
            return Some(scalar::utc_offset(days.checked_add(self.tree.as_int(seconds)?)?));
        }
        let mut state = ByteCursor::new(self.tree.as_bytes(state)?);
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

fn date(state: &mut ByteCursor) -> Result<String> {
    Ok(scalar::date(state.signed(2)?, state.byte()? & WITHOUT_FOLD, state.byte()?))
}

fn time(state: &mut ByteCursor) -> Result<String> {
    let clock = [state.byte()? & WITHOUT_FOLD, state.byte()?, state.byte()?];
    Ok(scalar::time(clock, state.big_endian(3)? * 1000))
}
