//! How often binary data that is in no format is taken for one.

use cachectl::decode::{Decoding, decode};
use fastrand::Rng;

use crate::guessed;

const SAMPLES: usize = 25_000;
/// 20 in 100,000.
const MOST_WRONG: usize = 5;

type Generator = fn(&mut Rng) -> Vec<u8>;

fn random(rng: &mut Rng, length: usize) -> Vec<u8> {
    (0..length).map(|_| rng.u8(..)).collect()
}

fn bitmap(rng: &mut Rng, length: usize, percent_set: u8) -> Vec<u8> {
    (0..length)
        .map(|_| (0..8).fold(0, |byte, _| byte << 1 | u8::from(rng.u8(..100) < percent_set)))
        .collect()
}

fn magnitude(rng: &mut Rng) -> u64 {
    rng.u64(..) >> rng.u8(..64)
}

const KINDS: &[(&str, Generator)] = &[
    ("4 random bytes", |rng| random(rng, 4)),
    ("8 random bytes", |rng| random(rng, 8)),
    ("UUIDs", |rng| random(rng, 16)),
    ("digests", |rng| random(rng, 32)),
    ("sparse bitmaps of 4 bytes", |rng| bitmap(rng, 4, 20)),
    ("sparse bitmaps of 6 bytes", |rng| bitmap(rng, 6, 20)),
    ("sparse bitmaps of 8 bytes", |rng| bitmap(rng, 8, 10)),
    ("sparse bitmaps of 46 bytes", |rng| bitmap(rng, 46, 5)),
    ("dense bitmaps", |rng| bitmap(rng, 8, 85)),
    ("private IPv4 addresses", |rng| vec![10, rng.u8(..16), rng.u8(..32), rng.u8(..)]),
    ("addresses with ports", |rng| [vec![10, rng.u8(..16)], random(rng, 4)].concat()),
    ("big-endian 64-bit integers", |rng| magnitude(rng).to_be_bytes().into()),
    ("big-endian ids", |rng| rng.u64(..1 << 35).to_be_bytes().into()),
    ("little-endian 64-bit integers", |rng| magnitude(rng).to_le_bytes().into()),
    ("little-endian 32-bit integers", |rng| (magnitude(rng) as u32).to_le_bytes().into()),
    ("doubles", |rng| (rng.f64() * 1000.0).to_le_bytes().into()),
    ("arrays of small integers", |rng| {
        (0..rng.u8(2..9)).flat_map(|_| rng.u32(..300).to_le_bytes()).collect()
    }),
    ("big-endian arrays", |rng| {
        (0..rng.u8(2..9)).flat_map(|_| rng.u32(..300).to_be_bytes()).collect()
    }),
    ("vectors of floats", |rng| (0..8).flat_map(|_| (rng.f32() - 0.5).to_le_bytes()).collect()),
];

#[test]
fn bitmaps_addresses_and_integers_are_bytes() {
    for bytes in [&b"\x08\x04\x23\x24"[..], b"\x0a\x02\x08\x2e", b"\0\0\0\x03\x31\x80\xf4\x24"] {
        assert!(guessed(bytes).is_opaque(), "{bytes:02x?}");
    }
}

/// A value that is reported as damaged counts as a wrong guess too.
#[test]
fn few_structured_binary_values_are_taken_for_a_format() {
    let mut too_many = Vec::new();
    for (kind, generate) in KINDS {
        let mut rng = Rng::with_seed(5);
        let wrong: Vec<_> = (0..SAMPLES)
            .map(|_| generate(&mut rng))
            .filter_map(|bytes| match decode(&bytes, None, None) {
                Ok(decoded) if decoded.is_opaque() || decoded.is_plain_text() => None,
                guess => Some(format!("{bytes:02x?} as {:?}", guess.map(|guess| guess.headline()))),
            })
            .collect();
        println!("{kind}: {} in {SAMPLES}", wrong.len());
        if wrong.len() > MOST_WRONG {
            too_many.push(format!("{kind}: {}, such as {:#?}", wrong.len(), &wrong[..MOST_WRONG]));
        }
    }
    assert!(too_many.is_empty(), "{}", too_many.join("\n"));
}

#[test]
fn few_tokens_are_taken_for_base64() {
    let (mut rng, deep) = (Rng::with_seed(6), Decoding { deep: true, ..Decoding::default() });
    let wrong = (0..SAMPLES).filter(|_| {
        let is_hex = rng.bool();
        let token: String = (0..rng.usize(16..44))
            .map(|_| if is_hex { rng.digit(16) } else { rng.alphanumeric() })
            .collect();
        !deep.decode(token.as_bytes(), None).is_ok_and(|decoded| decoded.is_plain_text())
    });
    assert!(wrong.count() <= MOST_WRONG);
}
