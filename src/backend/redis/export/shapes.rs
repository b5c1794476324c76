//! Takes Redis's answers apart, and fails where one is not as Redis gives it.

use crate::model::{Bytes, Error, Reply, Result, parse};

pub fn tuple<const N: usize>(reply: Reply) -> Result<[Reply; N]> {
    reply.into_items().try_into().map_err(|_| misshapen())
}

pub fn all_bytes(reply: Reply) -> Result<Vec<Bytes>> {
    reply.into_items().into_iter().map(|item| item.into_bytes().ok_or_else(misshapen)).collect()
}

/// A cursor or a stream's id.
pub fn number<T: std::str::FromStr>(reply: &Reply) -> Result<T> {
    reply.as_bytes().and_then(parse).ok_or_else(misshapen)
}

pub fn misshapen() -> Error {
    Error::server("the server's answer does not have the shape that Redis gives it")
}
