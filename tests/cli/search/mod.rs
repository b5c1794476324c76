//! Searching values, selecting keys, and seeing what has changed.

mod grep;
mod growth;
mod piping;
mod selection;
mod watching;

fn sorted(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}
