//! A tool's result as data. The tool lists the parts, and each format arranges them.

mod data;
mod section;

pub use section::{Section, Shape};

use crate::model::{Layout, Reply};

/// Named values. Programs see the names as they are.
pub type Figures = Vec<(&'static str, Reply)>;

#[derive(Default)]
pub struct Report {
    parts: Vec<(Part, &'static [Layout])>,
    /// For stderr, when the output is for programs and so lacks the headline that says it.
    pub caveat: Option<String>,
    /// The report as one table, for a format with a header, where nested figures would not do.
    pub spreadsheet: Option<Reply>,
    /// Programs get only the rows of its first section.
    is_list: bool,
}

/// Text is only for people, and is escaped when it is drawn.
pub enum Part {
    Headline(String),
    Text(String),
    /// Text of less importance.
    Note(String),
    Figures(Figures),
    /// Stored data under a name, shown as a command's reply is.
    Content(&'static str, Reply),
    Section(Section),
}

impl Report {
    /// A report that programs get as a list of rows. Further parts are only for people.
    pub fn list(section: Section) -> Self {
        Self { is_list: true, ..Self::default() }.section(section)
    }

    pub fn headline(self, text: impl Into<String>) -> Self {
        self.with(Part::Headline(text.into()))
    }

    pub fn text(self, text: impl Into<String>) -> Self {
        self.with(Part::Text(text.into()))
    }

    pub fn note(self, text: impl Into<String>) -> Self {
        self.with(Part::Note(text.into()))
    }

    pub fn figures(self, figures: impl IntoIterator<Item = (&'static str, Reply)>) -> Self {
        self.with(Part::Figures(figures.into_iter().collect()))
    }

    pub fn content(self, name: &'static str, content: Reply) -> Self {
        self.with(Part::Content(name, content))
    }

    pub fn section(self, section: Section) -> Self {
        self.with(Part::Section(section))
    }

    /// Restricts the part that was added last, such as figures that the headline gives people.
    pub fn only_in(mut self, layouts: &'static [Layout]) -> Self {
        if let Some(last) = self.parts.last_mut() {
            last.1 = layouts;
        }
        self
    }

    pub fn parts(&self, layout: Layout) -> impl Iterator<Item = &Part> {
        let shown = self.parts.iter().filter(move |(_, layouts)| layouts.contains(&layout));
        shown.map(|(part, _)| part)
    }

    /// The replies that can hold stored values.
    pub(super) fn contents_mut(&mut self) -> impl Iterator<Item = &mut Reply> {
        self.parts.iter_mut().flat_map(|(part, _)| match part {
            Part::Content(_, content) => std::slice::from_mut(content),
            Part::Section(section) => &mut section.table.cells,
            _ => &mut [],
        })
    }

    fn with(mut self, part: Part) -> Self {
        self.parts.push((part, Layout::ALL));
        self
    }
}

/// Every scalar within a value, named by its path, such as `latency_ms.p50`.
pub fn leaves(path: &str, value: &Reply) -> Vec<(String, Reply)> {
    let below = |name: String, value| leaves(&format!("{path}.{name}"), value);
    match value {
        Reply::Map(table) => {
            let name =
                |name: &Reply| String::from_utf8_lossy(name.as_bytes().unwrap_or_default()).into();
            table.rows().flat_map(|pair| below(name(&pair[0]), &pair[1])).collect()
        }
        Reply::List(items) => {
            (0..).zip(items).flat_map(|(at, item)| below(format!("{at}"), item)).collect()
        }
        leaf => vec![(path.into(), leaf.clone())],
    }
}
