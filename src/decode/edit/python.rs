//! Changes a pickled `Decimal`, date, time or string subclass, by making its call with a new argument.

use std::fmt::Display;
use std::str::FromStr;

use jiff::civil::{Date, DateTime, Time};

use crate::decode::error::{Fault, Result};
use crate::decode::parse::json;
use crate::decode::tree::{Entry, Id, Node, Tree, Type};

/// Subclasses of `str` that take any text as their one argument.
const STRING_CLASSES: [&str; 3] =
    ["django.utils.safestring.SafeString", "django.utils.safestring.SafeText", "markupsafe.Markup"];

/// A value of one of those classes.
pub struct PythonValue {
    class: Class,
    call: Id,
    /// The first holds the value, and a second is the time zone.
    arguments: Vec<Id>,
}

#[derive(Clone, Copy)]
enum Class {
    Decimal,
    Date,
    Time,
    DateTime,
}

impl PythonValue {
    pub fn of(tree: &Tree, id: Id) -> Option<Self> {
        let (call, name, arguments) = call_of(tree, id)?;
        let class = match name {
            "decimal.Decimal" => Class::Decimal,
            "datetime.date" => Class::Date,
            "datetime.time" => Class::Time,
            "datetime.datetime" => Class::DateTime,
            _ => return None,
        };
        // A zone of pytz has the offset of the old date in it, which may be wrong for the new one.
        let is_pytz = |&zone: &Id| matches!(call_of(tree, zone), Some((_, "pytz._p", _)));
        let arguments = arguments.to_vec();
        (!arguments.iter().any(is_pytz)).then_some(Self { class, call, arguments })
    }

    /// The node to store for `new`, unless that is not written as `old` is, in the same time zone.
    pub fn replace(mut self, tree: &mut Tree, old: &str, new: &str) -> Result<Option<Id>> {
        let Some(state) = self.state(old, new) else { return Ok(None) };
        self.arguments[0] = tree.typed_string(&state, tree.type_of(self.arguments[0]))?;
        let arguments = tree.add_typed(Node::List(self.arguments), Type::Tuple)?;
        let parts = vec![tree.children(self.call)[0], arguments];
        let call = tree.add_typed(Node::List(parts), tree.type_of(self.call))?;
        tree.typed_string(new.as_bytes(), Type::StandsFor(call)).map(Some)
    }

    fn state(&self, old: &str, new: &str) -> Option<Vec<u8>> {
        let clock = old.find(':').unwrap_or(old.len());
        let zone =
            old[clock..].trim_start_matches(|c: char| c.is_ascii_digit() || ":.".contains(c));
        let local = new.strip_suffix(zone)?;
        match self.class {
            Class::Decimal => json::is_number(new).then(|| new.into()),
            Class::Date => date(exactly(local)?),
            Class::Time => time(exactly(local)?),
            Class::DateTime => {
                let both: DateTime = exactly(local)?;
                Some([date(both.date())?, time(both.time())?].concat())
            }
        }
    }
}

/// The type of an object with these edited entries. A known string class is made from its new text.
pub fn object_type(tree: &mut Tree, entries: &[Entry], old: Option<Type>) -> Result<Option<Type>> {
    if let Some(Type::MadeBy(call)) = old
        && let &[class, _] = tree.children(call)
        && tree.as_text(class).is_some_and(|name| STRING_CLASSES.contains(&name))
        && let &[_, [Id::ARGS, arguments], ..] = entries
    {
        let is_text = |id| tree.as_text(id).is_some() && tree.type_of(id).is_none();
        if !matches!(tree.as_list(arguments), Some(&[only]) if is_text(only)) {
            return Err(Fault::invalid("the $args of a string class must be one string"));
        }
        let call = tree.add_typed(Node::List(vec![class, arguments]), tree.type_of(call))?;
        return Ok(Some(Type::MadeBy(call)));
    }
    Ok(old)
}

/// The call that a node stands for, with the name of its callable and its arguments.
fn call_of(tree: &Tree, id: Id) -> Option<(Id, &str, &[Id])> {
    let Type::StandsFor(call) = tree.type_of(id)? else { return None };
    let (Type::Call(_), &[callable, arguments]) = (tree.type_of(call)?, tree.children(call)) else {
        return None;
    };
    Some((call, tree.as_text(callable)?, tree.as_list(arguments)?))
}

/// The parsers ignore an offset, so only text that prints back the same is taken.
fn exactly<T: FromStr + Display>(text: &str) -> Option<T> {
    text.parse().ok().filter(|value: &T| value.to_string() == text)
}

fn date(date: Date) -> Option<Vec<u8>> {
    let [high, low] = date.year().to_be_bytes();
    (date.year() >= 1).then(|| vec![high, low, date.month() as u8, date.day() as u8])
}

fn time(time: Time) -> Option<Vec<u8>> {
    let clock = [time.hour(), time.minute(), time.second()].map(i8::cast_unsigned);
    let micros = (time.subsec_nanosecond() / 1000).to_be_bytes();
    (time.nanosecond() == 0).then(|| [&clock, &micros[1..]].concat())
}
