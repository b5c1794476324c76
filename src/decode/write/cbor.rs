//! CBOR, with definite lengths.

use minicbor::Encoder;
use minicbor::data::{Int, Tag};
use num_bigint::Sign;

use super::item::{Item, Output, big_integer, float32};
use crate::decode::error::{Fault, Result};
use crate::decode::parse::cbor::{NEGATIVE_BIGNUM, POSITIVE_BIGNUM, SELF_DESCRIBED};
use crate::decode::tree::{Id, Type};

pub fn write(out: &mut Output, root: Id) -> Result<()> {
    if out.header.starts_with(SELF_DESCRIBED) {
        out.put(&[SELF_DESCRIBED]);
    }
    value(out, root, 0)
}

fn value(out: &mut Output, id: Id, depth: usize) -> Result<()> {
    let (item, stored, depth) = out.item(id, depth)?;
    let (mut encoder, mut children) = (Encoder::new(&mut out.bytes), &[][..]);
    match (item, stored) {
        (Item::Null, _) => encoder.null(),
        (Item::Bool(value), _) => encoder.bool(value),
        (Item::Integer(digits), _) => {
            let value = big_integer(&digits)?;
            match i128::try_from(&value).ok().and_then(|value| Int::try_from(value).ok()) {
                Some(small) => encoder.int(small),
                None => {
                    let (tag, magnitude) = match value.sign() {
                        Sign::Minus => (NEGATIVE_BIGNUM, -1 - value),
                        _ => (POSITIVE_BIGNUM, value),
                    };
                    encoder
                        .tag(Tag::new(tag))
                        .and_then(|encoder| encoder.bytes(&magnitude.to_bytes_be().1))
                }
            }
        }
        (Item::Float(value), _) if let Some(value) = float32(value, stored) => encoder.f32(value),
        (Item::Float(value), _) => encoder.f64(value),
        (Item::String(bytes), Some(Type::Serialized)) => {
            out.put(&[bytes]);
            return Ok(());
        }
        (Item::String(bytes), _) => match str::from_utf8(bytes) {
            Ok(text) if stored != Some(Type::Binary) => encoder.str(text),
            _ => encoder.bytes(bytes),
        },
        (Item::List(items), _) => {
            children = items;
            encoder.array(items.len() as u64)
        }
        (Item::Map(entries), Some(Type::Tag)) => {
            let bad_tag = || Fault::invalid("a tag needs just a number as $tag, then $value");
            let [[_, tag], [Id::VALUE, inner]] = entries else { return Err(bad_tag()) };
            let tag = out.tree.as_digits(*tag).and_then(|digits| digits.parse().ok());
            children = std::slice::from_ref(inner);
            encoder.tag(Tag::new(tag.ok_or_else(bad_tag)?))
        }
        (Item::Map(entries), _) => {
            children = entries.as_flattened();
            encoder.map(entries.len() as u64)
        }
    }
    .map_err(Fault::invalid)?;
    children.iter().try_for_each(|&child| value(out, child, depth))
}
