//! How the patterns of two reports' rows relate. Only `*` is special in them.

use crate::syntax::Glob;
use crate::tools::prefixes::segments::split_label;

/// Matches every key that the row counts, and perhaps others.
pub fn glob(pattern: &[u8]) -> Glob {
    let literals = pattern.split(|byte| *byte == b'*');
    let escaped: Vec<_> =
        literals.map(|literal| Glob::new("").behind(literal).as_bytes().to_vec()).collect();
    Glob::new(escaped.join(&b'*'))
}

/// Whether every key that matches starts with `prefix`.
pub fn is_within(pattern: &Glob, prefix: &[u8]) -> bool {
    pattern.as_bytes().starts_with(Glob::new("").behind(prefix).as_bytes())
}

/// As `user:*` is above `user:*:cart`.
pub fn is_above(upper: &[u8], lower: &[u8]) -> bool {
    let path = upper.strip_suffix(b"*").filter(|path| !split_label(path).1.is_empty());
    upper != lower && path.is_some_and(|path| lower.starts_with(path))
}

/// False only if no key can be counted in a row of each pattern.
pub fn may_share_keys(one: &[u8], other: &[u8]) -> bool {
    let shared = one.iter().zip(other).take_while(|(one, other)| one == other).count();
    let shared = (0..=shared).rfind(|end| !split_label(&one[..*end]).1.is_empty()).unwrap_or(0);
    let (one, other) = (&one[shared..], &other[shared..]);
    match (ends(one), ends(other)) {
        (Some((head, tail)), Some((other_head, other_tail))) => {
            (head.starts_with(other_head) || other_head.starts_with(head))
                && (tail.ends_with(other_tail) || other_tail.ends_with(tail))
        }
        (Some(_), None) => glob(one).matches(other),
        (None, _) => glob(other).matches(one),
    }
}

/// What stands before the first `*` and after the last.
fn ends(pattern: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut literals = pattern.split(|byte| *byte == b'*');
    literals.next().zip(literals.next_back())
}
