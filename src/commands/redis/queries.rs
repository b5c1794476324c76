//! The Redis commands that the engine sends of its own accord.

use crate::model::{Keys, Request};
use crate::words;

pub fn type_of(key: &[u8]) -> Request {
    Request::read(words!["TYPE", key])
}

pub fn list_length(key: &[u8]) -> Request {
    Request::read(words!["LLEN", key])
}

pub fn docs(command: &[u8]) -> Request {
    Request::query(words!["COMMAND", "DOCS", command])
}

pub fn memory() -> Request {
    Request::query(words!["INFO", "memory"])
}

pub fn discard() -> Request {
    Request::transaction(Keys::None, words!["DISCARD"])
}
