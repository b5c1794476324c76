//! What the engine guarantees for every command: bounded buffers, consent, logins and limits.

mod buffers;
mod consent;
mod limits;
mod logins;
mod memcached_writes;
mod refused_files;
