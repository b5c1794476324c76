//! The text of `--key` and `--value`, in which `{name}` stands for a row's cell in that column.

use crate::model::{Bytes, Error, Result};

/// `Column` is a name at first, and an index once the header is known.
#[derive(Clone)]
pub struct Template<Column = String>(Vec<Piece<Column>>);

#[derive(Clone)]
enum Piece<Column> {
    Text(String),
    Cell(Column),
}

impl Template {
    pub fn parse(mut text: &str) -> Result<Self> {
        let mut pieces = Vec::new();
        while let Some(at) = text.find(['{', '}']) {
            let (before, rest) = text.split_at(at);
            pieces.push(Piece::Text(before.into()));
            if rest.starts_with("{{") || rest.starts_with("}}") {
                pieces.push(Piece::Text(rest[..1].into()));
                text = &rest[2..];
                continue;
            }
            let (name, after) = rest
                .strip_prefix('{')
                .and_then(|rest| rest.split_once('}'))
                .filter(|(name, _)| !name.trim().is_empty() && !name.contains(['{', '"']))
                .ok_or_else(|| {
                    Error::usage("write {NAME} for a column, and {{ or }} for a brace itself")
                })?;
            pieces.push(Piece::Cell(name.trim().into()));
            text = after;
        }
        pieces.push(Piece::Text(text.into()));
        Ok(Self(pieces))
    }

    pub fn resolve(&self, index_of: impl Fn(&str) -> Result<usize>) -> Result<Template<usize>> {
        let pieces = self.0.iter().map(|piece| match piece {
            Piece::Text(text) => Ok(Piece::Text(text.clone())),
            Piece::Cell(name) => index_of(name).map(Piece::Cell),
        });
        pieces.collect::<Result<_>>().map(Template)
    }
}

impl<Column> Template<Column> {
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Text(_) => None,
            Piece::Cell(column) => Some(column),
        })
    }
}

impl Template<usize> {
    pub fn fill(&self, cells: &[Bytes]) -> Bytes {
        let mut filled = Bytes::new();
        for piece in &self.0 {
            filled.extend(match piece {
                Piece::Text(text) => text.as_bytes(),
                Piece::Cell(index) => &cells[*index],
            });
        }
        filled
    }
}
