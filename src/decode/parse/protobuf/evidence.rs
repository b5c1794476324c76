//! Whether bytes are a message, where no schema says so.

use super::wire::{Wire, field};
use crate::decode::cursor::ByteCursor;
use crate::decode::format::Format;
use crate::decode::limits::MAX_VALUES;
use crate::decode::text::{as_clean_text, text_evidence};

/// The evidence, in bits, that a guess needs. Fields 1 and 2 have just enough, in 7 bytes or more.
const CONVINCING: i64 = 12;
/// The same for a field of a value that is already known to be protobuf.
const CONVINCING_INSIDE: i64 = -3;
/// A longer bitmap is not valid protobuf by chance.
const SHORT_BITMAP: usize = 64;
/// Protostuff writes a class name here, ahead of the other fields.
const CLASS_FIELD: u32 = 127;

/// The format, if the bytes are exactly one message, with enough evidence that this is not chance.
pub fn resembles(bytes: &[u8]) -> Option<Format> {
    let bits_set = || bytes.iter().map(|byte| byte.count_ones() as usize).sum::<usize>();
    // Addresses, short numbers and sparse bitmaps are valid protobuf too often.
    let needed = match bytes.len() {
        ..=4 => return None,
        length @ ..=SHORT_BITMAP if 2 * bits_set() < 3 * length => return None,
        5 | 6 => CONVINCING + 6,
        _ => CONVINCING,
    };
    let evidence_inside = |bytes: &[u8]| {
        text_evidence(bytes).or_else(|| Some(outline(bytes, text_evidence)?.evidence.max(0)))
    };
    let outline = outline(bytes, evidence_inside).filter(|outline| outline.evidence >= needed)?;
    Some(if outline.has_groups { Format::Protostuff } else { Format::Protobuf })
}

struct Outline {
    evidence: i64,
    has_groups: bool,
}

/// Walks one message without building it. Encoders write small field numbers, in rising order.
fn outline(bytes: &[u8], evidence_inside: impl Fn(&[u8]) -> Option<i64>) -> Option<Outline> {
    let mut input = ByteCursor::new(bytes);
    let (mut evidence, mut previous, mut groups, mut open_groups) = (0, 0, 0, Vec::new());
    while !input.is_empty() {
        let (number, wire) = field(&mut input).ok()?;
        if !matches!(wire, Wire::GroupEnd) && number != CLASS_FIELD {
            evidence += match i64::from(number) - i64::from(previous) {
                1 => 6,
                0 => 4,
                2..=4 => 3,
                5..=15 => 0,
                16..=1000 => -3,
                _ => -10,
            };
            previous = number;
        }
        match wire {
            Wire::Varint(value) => evidence += i64::from(value < 16),
            Wire::Fixed64(_) | Wire::Fixed32(_) => evidence -= 1,
            Wire::Sized(bytes) => evidence += evidence_inside(bytes).map_or(0, |bits| bits + 2),
            Wire::GroupStart if open_groups.len() > MAX_VALUES => return None,
            Wire::GroupStart => {
                open_groups.push(number);
                (groups, previous) = (groups + 1, 0);
            }
            Wire::GroupEnd => {
                previous = open_groups.pop().filter(|&open| open == number)?;
                evidence += 4;
            }
            Wire::Reference(position) if position > groups => return None,
            Wire::Reference(_) => {}
        }
    }
    open_groups.is_empty().then_some(Outline { evidence, has_groups: groups > 0 })
}

/// Text is preferred, unless it starts with a line break: that is also the tag of field 1.
pub fn is_message(bytes: &[u8]) -> bool {
    (bytes.starts_with(b"\n") || as_clean_text(bytes).is_none())
        && outline(bytes, text_evidence)
            .is_some_and(|outline| outline.evidence >= CONVINCING_INSIDE)
}
