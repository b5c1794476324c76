//! `grep`, and selecting keys with `--match` and `--keys-from`.

mod grep;
mod selection;

fn sorted(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}
