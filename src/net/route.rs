//! The one place where a connection to a server is made, so that none can bypass its route.

use std::time::Duration;

use super::stream::Stream;
use super::{Fault, socket, ssh};
use crate::target::{Address, Route};

pub fn connect(
    address: &Address,
    route: &Route,
    timeout: Option<Duration>,
) -> Result<Stream, Fault> {
    let address = route.end(address);
    match &route.ssh {
        Some(destination) => ssh::connect(destination, &address, timeout),
        None => socket::connect(&address, timeout).map(Stream::from),
    }
}
