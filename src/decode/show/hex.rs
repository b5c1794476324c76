//! The hex dump.

use std::io::{self, Write};

const BYTES_PER_LINE: usize = 16;

/// Writes offsets, hex and ASCII as `hexdump -C` does, and returns whether `max_lines` cut it.
pub fn write_hex_dump(bytes: &[u8], out: &mut impl Write, max_lines: usize) -> io::Result<bool> {
    let rows = bytes.chunks(BYTES_PER_LINE);
    let is_cut = rows.len() > max_lines;
    for (number, row) in rows.take(max_lines).enumerate() {
        let (left, right) = row.split_at(row.len().min(BYTES_PER_LINE / 2));
        let (offset, left, right) = (number * BYTES_PER_LINE, spaced_hex(left), spaced_hex(right));
        let printable = |&byte: &u8| {
            if matches!(byte, b' '..=b'~') { char::from(byte) } else { '.' }
        };
        let ascii: String = row.iter().map(printable).collect();
        out.write_all(format!("{offset:08x} {left:24} {right:24}  |{ascii}|\n").as_bytes())?;
    }
    Ok(is_cut)
}

/// Each byte as a space and two digits.
pub fn spaced_hex(bytes: &[u8]) -> String {
    let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
    bytes.iter().flat_map(|byte| [' ', digit(byte >> 4), digit(byte & 15)]).collect()
}
