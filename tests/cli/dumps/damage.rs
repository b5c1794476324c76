//! Truncated, changed and foreign files.

use std::fs;
use std::io::Cursor;

use cachectl::model::{Exit, Result};
use cachectl::rdb::{Purpose, RdbReader};

use super::{add_own_types, each, on, save, server_with_every_type};
use crate::support::Server;

#[test]
fn damage_is_reported_with_its_offset_before_anything_is_restored() {
    let (source, copy) = (Server::redis_with(&["--rdbcompression", "no"]), Server::redis());
    source.script(each(5000, "set k# value#\n")).ok();
    let path = save(&source, "bad.rdb");
    let good = fs::read(&path).unwrap();
    let (end, cut) = (good.len() - 8, good.len() - 100);
    let changed = |at: usize, byte: u8| [&good[..at], &[byte], &good[at + 1..]].concat();
    let value = memchr::memmem::rfind(&good, b"value").unwrap();
    for (bytes, cause) in [
        (good[..cut].to_vec(), format!("offset {cut}: the dump is truncated")),
        (changed(value, b'V'), format!("offset {end}: the dump is damaged: its checksum is wrong")),
        (changed(end - 1, 99), format!("offset {}: the type 99 is unknown", end - 1)),
        (changed(7, b'9'), "needs a newer cachectl".into()),
        ([&good[..], b"*1\r\n$4\r\nPING\r\n"].concat(), "there is more after the end".into()),
        (zstd::encode_all(&good[..], 1).unwrap()[..5000].to_vec(), "truncated".into()),
    ] {
        fs::write(&path, &bytes).unwrap();
        for line in ["keys --count", "get k1", "analyze", "export out.jsonl"] {
            on(&path).line(line).run().fails(3, &cause);
        }
        copy.cachectl().arg("import").arg(&path).run().fails(3, &cause);
        copy.cachectl().line("import -").stdin(bytes).run().fails(3, &cause);
        on(&path).arg("transfer").arg(copy.url()).run().fails(3, &cause);
        assert_eq!(copy.run("dbsize").ok().trim(), "0");
    }
}

#[test]
fn a_dump_may_have_no_checksum() {
    let server = Server::redis_with(&["--rdbchecksum", "no"]);
    server.run("set a 1").ok();
    assert_eq!(on(&save(&server, "a.rdb")).line("keys").run().ok(), "a\n");
}

/// The number of keys, which are either read or passed over.
fn count_keys(bytes: &[u8], reads_values: bool) -> Result<usize> {
    let (mut reader, mut keys) =
        (RdbReader::open(Box::new(Cursor::new(bytes.to_vec())), "test")?, 0);
    while let Some(entry) = reader.next_key()? {
        match reads_values {
            true => reader.read(&entry, Purpose::View, &mut |_| Ok(()))?,
            false => drop(reader.measure(&entry)?),
        }
        keys += 1;
    }
    Ok(keys)
}

#[test]
fn no_length_is_trusted_with_an_allocation() {
    let huge = [&[0x81][..], &(1u64 << 60).to_be_bytes()].concat();
    let gibibyte = [0x80, 0x3f, 0xff, 0xff, 0xff];
    let compressed = [&[0xc3, 2][..], &gibibyte, &[0, b'a']].concat();
    for type_byte in 0..=28 {
        for value in [&huge[..], &gibibyte, &compressed] {
            let bytes = [b"REDIS0014", &[type_byte, 1, b'k'][..], value].concat();
            for reads_values in [false, true] {
                assert_eq!(count_keys(&bytes, reads_values).unwrap_err().exit(), Exit::Failed);
            }
        }
    }
}

#[test]
fn changed_bytes_are_always_an_error_and_never_a_panic() {
    let server = server_with_every_type(&["--rdbcompression", "no"]);
    add_own_types(&server);
    server.script("delete list:long list:large hash:long set:long\nxtrim stream maxlen 5").ok();
    let plain = fs::read(save(&server, "plain.rdb")).unwrap();
    server.run("config set rdbcompression yes").ok();
    let compressed = fs::read(save(&server, "compressed.rdb")).unwrap();
    let mut random = fastrand::Rng::with_seed(14);
    for good in [plain, compressed] {
        assert_eq!(count_keys(&good, true).unwrap(), count_keys(&good, false).unwrap());
        for _ in 0..1500 {
            let mut bytes = good.clone();
            match random.u8(..10) {
                0 => bytes.truncate(random.usize(..good.len())),
                _ => bytes[random.usize(9..good.len())] ^= random.u8(1..),
            }
            assert!(count_keys(&bytes, true).is_err() && count_keys(&bytes, false).is_err());
        }
    }
}
