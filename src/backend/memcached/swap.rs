//! Reads an item, and replaces its value only if that is still the same.

use crate::backend::{Backend, Swap};
use crate::model::{
    Contents, Error, Expiry, Item, Location, Reply, Request, Result, Store, StoreMode,
};

pub fn read(backend: &mut dyn Backend, location: &Location) -> Result<Option<Contents>> {
    Ok(peek(backend, location)?.map(|item| Contents::String(item.value)))
}

/// The token is read only now, so an item that was stored again with the same value is no conflict.
pub fn compare_and_swap(
    backend: &mut dyn Backend,
    Swap { location, old, new }: &Swap,
) -> Result<bool> {
    let (Contents::String(old), Contents::String(new)) = (old, new) else {
        return Err(Error::usage("memcached has only strings"));
    };
    let Some(item) = peek(backend, location)?.filter(|item| item.value == *old) else {
        return Ok(false);
    };
    let (mode, flags) = (StoreMode::Swap(item.token), new.flags.unwrap_or(0));
    let store = Store::new(mode, location.key.clone(), new.bytes.clone(), Expiry::Keep);
    Ok(backend.call(Request::Store(Store { flags, ..store }))? != Reply::Nil)
}

fn peek(backend: &mut dyn Backend, location: &Location) -> Result<Option<Box<Item>>> {
    if location.field.is_some() {
        return Err(Error::usage("memcached's values have no fields")
            .try_this("--set /POINTER=JSON changes a part of a value"));
    }
    match backend.call(Request::Peek { key: location.key.clone(), with_value: true })? {
        Reply::Item(item) if item.token == 0 => Err(Error::refused(
            "this memcached runs without compare-and-swap (-C), so an edit would not be safe",
        )),
        Reply::Item(item) => Ok(Some(item)),
        _ => Ok(None),
    }
}
