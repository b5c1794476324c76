//! LZF whose decompressed length is known, which lets most copies have a fixed size.

pub const INVALID: &str = "a compressed string is not valid LZF";

/// The longest literal run. Copies of this size may overshoot into spare room.
const STRIDE: usize = 32;
/// A match of 3 bytes stands for at most 264.
const BEST_RATIO: u64 = 88;

pub fn can_expand(stored: u64, length: u64) -> bool {
    length <= stored.saturating_mul(BEST_RATIO)
}

/// Fills the empty `out`. `None` unless `input` gives exactly `length` bytes.
pub fn decompress(mut input: &[u8], length: usize, out: &mut Vec<u8>) -> Option<()> {
    can_expand(input.len() as u64, length as u64).then_some(())?;
    out.resize(length + STRIDE, 0);
    let mut at = 0;
    while let Some(&control) = input.split_off_first() {
        let control = usize::from(control);
        if control < STRIDE {
            let count = control + 1;
            match input.first_chunk::<STRIDE>() {
                Some(chunk) => out[at..at + STRIDE].copy_from_slice(chunk),
                None => out[at..at + count].copy_from_slice(input.get(..count)?),
            }
            input = &input[count..];
            at += count;
        } else {
            let extra = if control >> 5 == 7 { *input.split_off_first()? } else { 0 };
            let count = (control >> 5) + usize::from(extra) + 2;
            let distance = ((control & 0x1f) << 8 | usize::from(*input.split_off_first()?)) + 1;
            let (from, end) = (at.checked_sub(distance)?, at + count);
            if count <= distance.min(STRIDE) {
                out.copy_within(from..from + STRIDE, at);
                at = end;
            }
            // A match that overlaps its own output repeats it.
            while at < end && end <= length {
                let step = (end - at).min(at - from);
                out.copy_within(from..from + step, at);
                at += step;
            }
            at = end;
        }
        (at <= length).then_some(())?;
    }
    out.truncate(length);
    (at == length).then_some(())
}
