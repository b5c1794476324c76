//! The columns of a table.

use std::borrow::Cow;

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// What programs see, in JSON and in a CSV header.
    pub name: Cow<'static, str>,
    title: Option<&'static str>,
    pub priority: Priority,
    /// The layouts of a report or feed that have this column.
    pub layouts: &'static [Layout],
}

/// A table that is too wide drops the lowest priority first, from right to left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Low,
    Normal,
    High,
}

/// The ways to arrange a report. Each output format uses one of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// For people to read.
    Page,
    /// Nested data.
    Document,
    /// Data in one table.
    Flat,
}

impl Layout {
    pub const ALL: &[Self] = &[Self::Page, Self::Document, Self::Flat];
    pub const DATA: &[Self] = &[Self::Document, Self::Flat];
}

impl Column {
    pub fn new(name: impl Into<Cow<'static, str>>) -> Self {
        Self { name: name.into(), title: None, priority: Priority::Normal, layouts: Layout::ALL }
    }

    /// Gives it a shorter or friendlier heading for people.
    pub fn titled(self, title: &'static str) -> Self {
        Self { title: Some(title), ..self }
    }

    pub fn with_priority(self, priority: Priority) -> Self {
        Self { priority, ..self }
    }

    pub fn only_in(self, layouts: &'static [Layout]) -> Self {
        Self { layouts, ..self }
    }

    pub fn title(&self) -> &str {
        self.title.unwrap_or(&self.name)
    }
}

impl From<&'static str> for Column {
    fn from(name: &'static str) -> Self {
        Self::new(name)
    }
}

impl AsRef<str> for Column {
    fn as_ref(&self) -> &str {
        &self.name
    }
}
