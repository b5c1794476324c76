//! What a link needs to know about RESP.

use std::time::Duration;

use crate::backend::transport::protocol::Protocol;
use crate::model::Kind;

pub const RESP: Protocol = Protocol {
    key_probe: b"*2\r\n$6\r\nEXISTS\r\n$14\r\ncachectl:probe\r\n",
    server_probe: b"*1\r\n$4\r\nTIME\r\n",
    other_store: |reply| {
        (reply.starts_with(b"ERROR") || reply.starts_with(b"CLIENT_ERROR"))
            .then_some(Kind::Memcached)
    },
    explain_silence: None,
    nap_per_reply: Duration::ZERO,
};
