//! Keeps the `Content-Length` of a cached HTTP response equal to the length of its body.
//!
//! A response is a map with a body and headers under the names below, Rack's
//! `[status, headers, body]`, or the text of a whole message. Its header is changed only if it has
//! the body's old length.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use foldhash::HashMap;

use crate::decode::decoded::Content;
use crate::decode::decoding::decode;
use crate::decode::error::Result;
use crate::decode::tree::{Entry, Id, Node, Tree};

/// The first of these that a map has is its body.
const BODY_NAMES: [&str; 7] =
    ["body", "content", "container", "response", "data", "payload", "html"];
const HEADERS_NAMES: [&str; 4] = ["headers", "header", "rawheaders", "responseheaders"];
/// Where the header classes of Django, Werkzeug, Symfony and Rack hold their entries.
const STORE_NAMES: [&str; 4] = ["store", "list", "headers", "value"];
/// The index of the body in Rack's response.
const RACK_BODY: &str = "2";

type Measure = fn(&[u8]) -> Option<usize>;

/// The ways in which a header may count a stored body, the likeliest first.
const MEASURES: [Measure; 3] = [
    |stored| Some(stored.len()),
    |stored| Some(BASE64_STANDARD.decode(stored).ok()?.len()),
    unpacked_length,
];

/// A body's length before and after the edit, by one measure.
struct Resize {
    old: usize,
    new: usize,
}

/// The changed nodes of the edited JSON that may be bodies.
#[derive(Default)]
pub struct Resized(HashMap<Id, Vec<Resize>>);

impl Resized {
    /// Notes that the node `edited`, under the key or index `step`, is stored as `new` in the place
    /// of `old`.
    pub fn note(&mut self, step: &str, edited: Id, tree: &Tree, old: Id, new: Id) {
        if step != RACK_BODY && !is_body_name(step) {
            return;
        }
        let resize = |measure| {
            Some(Resize { old: length(tree, old, measure)?, new: length(tree, new, measure)? })
        };
        self.0.insert(edited, MEASURES.into_iter().filter_map(resize).collect());
    }

    /// Corrects the responses at and under `id` in the edited JSON.
    pub fn update(&self, tree: &mut Tree, id: Id) -> Result<()> {
        if let Some((body, headers)) = response(tree, id)
            && let Some(resizes) = self.0.get(&body)
        {
            headers.into_iter().try_for_each(|place| place.update(tree, resizes))?;
        }
        (0..tree.children(id).len()).try_for_each(|at| self.update(tree, tree.children(id)[at]))
    }
}

/// The edited text of a whole HTTP message, with its header corrected.
pub fn update_message(old: &str, new: &str) -> Option<String> {
    let ((_, old_body), (head, body)) = (old.split_once("\r\n\r\n")?, new.split_once("\r\n\r\n")?);
    let head = update_lines(head, &[Resize { old: old_body.len(), new: body.len() }]);
    Some(format!("{head}\r\n\r\n{body}"))
}

pub fn is_body_name(key: &str) -> bool {
    BODY_NAMES.iter().any(|name| is_named(key, name))
}

/// The bytes in a string, in a list of chunks, or in a Python string class.
fn length(tree: &Tree, id: Id, measure: Measure) -> Option<usize> {
    match (&tree[id], tree.as_map(id)) {
        (Node::List(chunks), _) => chunks.iter().map(|&chunk| measure(tree.as_bytes(chunk)?)).sum(),
        (_, Some(&[_, [Id::ARGS, arguments], ..])) => length(tree, arguments, measure),
        _ => measure(tree.as_bytes(id)?),
    }
}

/// For a cache that compresses or serializes the body by itself.
fn unpacked_length(stored: &[u8]) -> Option<usize> {
    let decoded = decode(stored, None, None).ok()?;
    let string = match &decoded.content {
        Content::Structure(structure) => structure.tree.as_bytes(structure.root),
        _ => None,
    };
    Some(string.map_or(decoded.unpacked_size, <[u8]>::len))
}

/// A node that holds a `Content-Length`.
enum Place {
    /// The header's value.
    Value(Id),
    /// Text with a header on each line.
    Lines(Id),
}

impl Place {
    fn update(self, tree: &mut Tree, resizes: &[Resize]) -> Result<()> {
        let (id, new) = match self {
            Self::Value(id) => (id, tree.key_name(id).and_then(|old| new_length(&old, resizes))),
            Self::Lines(id) => (id, tree.as_text(id).map(|text| update_lines(text, resizes))),
        };
        if let Some(new) = new {
            let span = tree.store(&new)?;
            tree[id] =
                if tree.as_text(id).is_some() { Node::Text(span) } else { Node::Number(span) };
        }
        Ok(())
    }
}

fn new_length(header: &str, resizes: &[Resize]) -> Option<String> {
    let resize = resizes.iter().find(|resize| resize.old.to_string() == header)?;
    Some(resize.new.to_string())
}

fn update_lines(text: &str, resizes: &[Resize]) -> String {
    let updated = |line: &str| {
        let (name, value) = line.split_once(':').filter(|(name, _)| is_content_length(name))?;
        let new = new_length(value.trim(), resizes)?;
        Some(format!("{name}:{}", value.replacen(value.trim(), &new, 1)))
    };
    text.split_inclusive('\n').map(|line| updated(line).unwrap_or_else(|| line.into())).collect()
}

/// The body of a response, and the places of its length.
fn response(tree: &Tree, id: Id) -> Option<(Id, Vec<Place>)> {
    if let Some(&[status, headers, body]) = tree.as_list(id) {
        let is_status = (100..600).contains(&tree.key_name(status)?.parse::<u16>().ok()?);
        return is_status.then(|| (body, in_headers(tree, headers)));
    }
    let entries = tree.as_map(id)?;
    let body = values_named(tree, entries, &BODY_NAMES).next()?;
    Some((body, in_map(tree, entries, &HEADERS_NAMES)))
}

/// Headers are a map, a list or lines of text.
fn in_headers(tree: &Tree, id: Id) -> Vec<Place> {
    let in_item = |&item: &Id| match &tree[item] {
        Node::List(pair) => in_pair(tree, pair),
        Node::Map(entries) => {
            let parts = values_named(tree, entries, &["name", "value"]);
            in_pair(tree, &parts.collect::<Vec<_>>())
        }
        _ => Some(Place::Lines(item)),
    };
    // No header's name has a colon, so this tells names and values in turn from lines.
    let is_name = |&item: &Id| tree.as_text(item).is_some_and(|name| !name.contains(':'));
    match &tree[id] {
        Node::Map(entries) => in_map(tree, entries, &STORE_NAMES),
        Node::List(items) if items.iter().step_by(2).all(is_name) => {
            items.chunks(2).filter_map(|pair| in_pair(tree, pair)).collect()
        }
        Node::List(items) => items.iter().filter_map(in_item).collect(),
        _ => vec![Place::Lines(id)],
    }
}

/// The header among the entries themselves, and in those of these names.
fn in_map(tree: &Tree, entries: &[Entry], names: &[&str]) -> Vec<Place> {
    let inner = values_named(tree, entries, names).flat_map(|headers| in_headers(tree, headers));
    entries.iter().filter_map(|entry| in_pair(tree, entry)).chain(inner).collect()
}

/// The value may also end a list: `["28"]`, or Django's `["Content-Length", "28"]`.
fn in_pair(tree: &Tree, pair: &[Id]) -> Option<Place> {
    let &[name, value] = pair else { return None };
    let last = tree.as_list(value).and_then(<[Id]>::last).copied();
    is_content_length(tree.as_text(name)?).then(|| Place::Value(last.unwrap_or(value)))
}

fn is_content_length(name: &str) -> bool {
    name.eq_ignore_ascii_case("content-length")
}

/// In the order of `names`.
fn values_named(tree: &Tree, entries: &[Entry], names: &[&str]) -> impl Iterator<Item = Id> {
    names.iter().flat_map(move |name| {
        let has_name = |key| tree.as_text(key).is_some_and(|key| is_named(key, name));
        entries.iter().filter(move |&&[key, _]| has_name(key)).map(|&[_, value]| value)
    })
}

/// `_headers`, `@headers` and `Headers` are one name, as are `raw_headers` and `rawHeaders`.
fn is_named(key: &str, name: &str) -> bool {
    let letters = key.bytes().filter(|byte| !b"_@$".contains(byte));
    letters.map(|byte| byte.to_ascii_lowercase()).eq(name.bytes())
}
