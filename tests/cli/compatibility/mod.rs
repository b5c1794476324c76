//! Other servers that speak the same protocols, and the habits of other clients.

mod hashes;
mod memcached_services;
mod redis_cli;
mod redis_services;
mod resp3;
mod subscriptions;
