//! Finds the examples, links and anchors of a Markdown page.

use std::fs;
use std::path::Path;

use cachectl::model::Kind;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

#[derive(Default)]
pub struct Page {
    pub examples: Vec<Example>,
    pub links: Vec<String>,
    pub anchors: Vec<String>,
}

pub struct Example {
    pub line: usize,
    pub target: Kind,
    pub step: Step,
}

pub enum Step {
    Typed { command: String, shown: String },
    Script(String),
    File { name: String, text: String },
    Source(String),
    Unknown(String),
}

impl Page {
    pub fn read(path: &Path) -> Self {
        Self::parse(&fs::read_to_string(path).unwrap())
    }

    pub fn parse(markdown: &str) -> Self {
        let (mut page, mut target) = (Self::default(), Kind::Redis);
        let (events, spans): (Vec<_>, Vec<_>) =
            Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter().unzip();
        for (at, span) in spans.iter().enumerate() {
            let steps = match &events[at..] {
                [Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }), ..] => {
                    page.links.push(dest_url.to_string());
                    continue;
                }
                [Event::Start(Tag::Heading { .. }), rest @ ..] => {
                    let anchor = anchor(&text(rest));
                    let on_memcached = anchor.contains("memcached") && !anchor.contains("redis");
                    target = if on_memcached { Kind::Memcached } else { Kind::Redis };
                    page.anchors.push(anchor);
                    continue;
                }
                [Event::Start(Tag::CodeBlock(kind)), rest @ ..] => match kind {
                    CodeBlockKind::Fenced(label) => steps(label, text(rest)),
                    CodeBlockKind::Indented => steps("", text(rest)),
                },
                [Event::Start(Tag::TableCell), Event::Code(code), Event::End(_), ..]
                    if code.starts_with("cachectl ") =>
                {
                    vec![Step::Script(code.to_string())]
                }
                _ => continue,
            };
            let line = markdown[..span.start].matches('\n').count() + 1;
            page.examples.extend(steps.into_iter().map(|step| Example { line, target, step }));
        }
        page
    }
}

/// The text up to the end of the heading or block.
fn text(events: &[Event]) -> String {
    events
        .iter()
        .take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_) | TagEnd::CodeBlock)))
        .filter_map(|event| match event {
            Event::Text(text) | Event::Code(text) => Some(text.as_ref()),
            _ => None,
        })
        .collect()
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let dashed = heading.to_lowercase().replace(' ', "-");
    dashed.chars().filter(|letter| letter.is_alphanumeric() || "-_".contains(*letter)).collect()
}

fn steps(label: &str, text: String) -> Vec<Step> {
    match label.split(' ').collect::<Vec<_>>()[..] {
        ["text"] => Vec::new(),
        ["console"] if text.starts_with("$ ") => text[2..].split("\n$ ").map(as_argument).collect(),
        ["sh"] => vec![Step::Script(text)],
        ["rust"] => vec![Step::Source(text)],
        [_, name] => vec![Step::File { name: name.into(), text }],
        _ => vec![Step::Unknown(label.into())],
    }
}

fn as_argument(lines: &str) -> Step {
    let (command, shown) = lines.split_once('\n').unwrap_or((lines, ""));
    Step::Typed { command: command.into(), shown: shown.into() }
}
