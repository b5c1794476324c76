//! Keeps the `Content-Length` of a cached HTTP response equal to the length of its body.
//!
//! A response is a list or map with the body as one child and the header in or under another.
//! Only a header that has the body's old length is changed.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use foldhash::HashMap;

use crate::decode::error::Result;
use crate::decode::tree::{Id, Node, Tree};

/// The last word of the key of a body. `args` holds the text of a Python string class.
const BODY_NAMES: [&str; 9] =
    ["args", "body", "container", "content", "data", "html", "payload", "response", "text"];

/// The new length for each old one, in decimal.
type Lengths = HashMap<String, String>;

/// The nodes of the edited JSON whose stored length has changed.
#[derive(Default)]
pub struct Resized(HashMap<Id, Lengths>);

impl Resized {
    /// Notes that the node `edited` is stored as `new` in the place of `old`.
    pub fn note(&mut self, edited: Id, tree: &Tree, old: Id, new: Id) {
        let plain: fn(&[u8]) -> Option<usize> = |bytes| Some(bytes.len());
        let base64 = |bytes: &[u8]| Some(BASE64_STANDARD.decode(bytes).ok()?.len());
        for measure in [plain, base64] {
            if let Some((old, new)) = length(tree, old, measure).zip(length(tree, new, measure))
                && old != new
            {
                self.0.entry(edited).or_default().insert(old.to_string(), new.to_string());
            }
        }
    }

    /// Corrects the headers under `id` in the edited JSON.
    pub fn update(&self, tree: &mut Tree, id: Id) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let children = children(tree, id);
        let is_body = |&(key, _): &(Id, Id)| is_body_name(tree, key);
        // A child with no such name is not the body if it is beside one that has, or is a header.
        let needs_name = children.iter().any(|child| is_body(child) && !has_headers(tree, child.1))
            || children.iter().any(|&(key, child)| is_header(tree, key, child));
        let bodies = children.iter().filter(|child| !needs_name || is_body(child));
        let lengths: Lengths =
            bodies.filter_map(|(_, child)| self.0.get(child).cloned()).flatten().collect();
        if !lengths.is_empty() {
            update_headers(tree, id, &lengths)?;
        }
        children.into_iter().try_for_each(|(_, child)| self.update(tree, child))
    }
}

/// The edited text of a whole HTTP message with its header corrected, if that is needed.
pub fn update_message(old: &str, new: &str) -> Option<String> {
    let ((_, old_body), (head, body)) = (old.split_once("\r\n\r\n")?, new.split_once("\r\n\r\n")?);
    let lengths = Lengths::from_iter([(old_body.len().to_string(), body.len().to_string())]);
    Some(format!("{}\r\n\r\n{body}", update_lines(head, &lengths)?))
}

/// The bytes in a string, in a list of chunks, or in the body that a map wraps.
fn length(tree: &Tree, id: Id, measure: fn(&[u8]) -> Option<usize>) -> Option<usize> {
    match &tree[id] {
        Node::List(chunks) => chunks.iter().map(|&chunk| measure(tree.as_bytes(chunk)?)).sum(),
        Node::Map(entries) if !has_headers(tree, id) => {
            let &[_, body] = entries.iter().find(|&&[key, _]| is_body_name(tree, key))?;
            length(tree, body, measure)
        }
        _ => measure(tree.as_bytes(id)?),
    }
}

fn update_headers(tree: &mut Tree, id: Id, lengths: &Lengths) -> Result<()> {
    let children = children(tree, id);
    // As in ["Content-Length", "28"] or {"name": "Content-Length", "value": "28"}.
    let is_pair = children.iter().any(|&(_, child)| is_header_name(tree, child));
    for (key, child) in children {
        let is_other_response = has_headers(tree, child)
            && self::children(tree, child).iter().any(|&(key, _)| is_body_name(tree, key));
        if is_pair || is_header_name(tree, key) {
            update_number(tree, child, lengths)?;
        } else if let Some(text) = tree.as_text(child) {
            if let Some(text) = update_lines(text, lengths).filter(|_| !is_body_name(tree, key)) {
                tree[child] = Node::Text(tree.store(&text)?);
            }
        } else if !is_other_response {
            update_headers(tree, child, lengths)?;
        }
    }
    Ok(())
}

/// A header's value is a number, a string, or a list with one of those.
fn update_number(tree: &mut Tree, id: Id, lengths: &Lengths) -> Result<()> {
    if let Some(new) = tree.key_name(id).and_then(|old| lengths.get(&*old)) {
        let span = tree.store(new)?;
        tree[id] = if tree.as_text(id).is_some() { Node::Text(span) } else { Node::Number(span) };
    }
    let items = tree.as_list(id).unwrap_or_default().to_vec();
    items.into_iter().try_for_each(|item| update_number(tree, item, lengths))
}

fn update_lines(text: &str, lengths: &Lengths) -> Option<String> {
    let line = text.lines().find(|line| header_value(line).is_some())?;
    let old = header_value(line)?;
    Some(text.replacen(line, &line.replacen(old, lengths.get(old)?, 1), 1))
}

fn header_value(line: &str) -> Option<&str> {
    let (name, value) = line.split_once(':')?;
    (name.eq_ignore_ascii_case("content-length") && !value.contains('\n')).then(|| value.trim())
}

/// Whether a child is the header itself: as an entry, a pair or a line.
fn is_header(tree: &Tree, key: Id, child: Id) -> bool {
    is_header_name(tree, key)
        || matches!(tree.as_list(child), Some(&[name, _]) if is_header_name(tree, name))
        || tree.as_text(child).and_then(header_value).is_some()
}

fn is_header_name(tree: &Tree, id: Id) -> bool {
    let name = tree.as_text(id).unwrap_or_default().bytes().filter(|byte| !b"-_@".contains(byte));
    name.map(|byte| byte.to_ascii_lowercase()).eq(*b"contentlength")
}

fn is_body_name(tree: &Tree, key: Id) -> bool {
    BODY_NAMES.iter().any(|name| last_word(tree, key).eq_ignore_ascii_case(name))
}

fn has_headers(tree: &Tree, id: Id) -> bool {
    let mut entries = tree.as_map(id).into_iter().flatten();
    entries.any(|&[key, _]| last_word(tree, key).eq_ignore_ascii_case("headers"))
}

fn last_word(tree: &Tree, key: Id) -> &str {
    tree.as_text(key).and_then(|name| name.rsplit(['_', '@', '$', ':']).next()).unwrap_or_default()
}

/// Each child after its key, which is null in a list.
fn children(tree: &Tree, id: Id) -> Vec<(Id, Id)> {
    match tree.as_map(id) {
        Some(entries) => entries.iter().map(|&[key, value]| (key, value)).collect(),
        None => tree.children(id).iter().map(|&item| (Id::NULL, item)).collect(),
    }
}
