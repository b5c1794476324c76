//! Any bytes either fail to read as a dump, or have the same keys whether their values are read or
//! passed over.
#![no_main]

use std::io::Cursor;

use cachectl::model::Result;
use cachectl::rdb::{Purpose, RdbReader};

/// With no `purpose`, the values are passed over.
fn keys(bytes: &[u8], purpose: Option<Purpose>, found: &mut Vec<(u64, Vec<u8>)>) -> Result<()> {
    let mut reader = RdbReader::open(Box::new(Cursor::new(bytes.to_vec())), "input")?;
    while let Some(entry) = reader.next_key()? {
        match purpose {
            Some(purpose) => reader.read(&entry, purpose, &mut |_| Ok(()))?,
            None => drop(reader.measure(&entry)?),
        }
        found.push((entry.offset, reader.key().to_vec()));
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut measured = Vec::new();
    let is_whole = keys(bytes, None, &mut measured).is_ok();
    for purpose in [Purpose::View, Purpose::Copy] {
        let mut read = Vec::new();
        // Reading a value finds damage inside it, which passing over it does not.
        let is_read = keys(bytes, Some(purpose), &mut read).is_ok();
        assert!(measured.starts_with(&read) && (is_whole || !is_read));
    }
});
