//! Writes commands and reads replies on one link, keeping secrets out of traces and errors.

use redis::Cmd;

use super::timeout::reply_timeout;
use crate::backend::redis::encode::encode;
use crate::backend::redis::resp;
use crate::backend::transport::link::Link;
use crate::model::{Bytes, ErrorKind, Reply, Request, Result, ServerError};
use crate::net::Fault;
use crate::syntax::{holds_secret, quote_if_needed, reveals_secret};

/// Only the session takes pushes, so on a tool's connection they would pile up.
const MOST_KEPT_PUSHES: usize = 100_000;

fn secret_words(request: &Request) -> Option<&[Bytes]> {
    request.as_native().map(|native| &native.words[..]).filter(|words| holds_secret(words))
}

pub fn transmit(link: &mut Link, command: &Cmd, request: &Request) -> Result<()> {
    let secret = link.target.trace.then(|| secret_words(request)).flatten();
    let hides_reply = link.target.trace
        && request.as_native().is_some_and(|native| reveals_secret(&native.words));
    let connection = link.expecting(1)?;
    let write = |out: &mut Vec<u8>| command.write_packed_command(out);
    match secret {
        Some([name, _, ..]) => connection.send_secret(&quote_if_needed(name), write),
        Some(_) => connection.send_secret("", write),
        None => connection.send(write),
    }
    // An error reply may repeat the secret.
    if secret.is_some() || hides_reply {
        connection.hide_replies(true);
    }
    Ok(())
}

pub fn receive(link: &mut Link, request: &Request) -> Result<Reply> {
    let timeout = reply_timeout(request, link.target.timeouts);
    let (reply, pushes) = link.read_within(timeout, resp::read_with_pushes)?;
    if link.pushes.len() < MOST_KEPT_PUSHES {
        link.pushes.extend(pushes);
    }
    // The real reply to a queued command is still to come.
    if link.target.trace && reply.as_bytes() != Some(b"QUEUED") {
        link.trace_replies_again();
    }
    explain(link, reply, request)
}

fn explain(link: &Link, reply: Reply, request: &Request) -> Result<Reply> {
    reply.into_result().map_err(|error| match error.server_error() {
        Some(ServerError::LoginRequired) => error
            .with_kind(ErrorKind::Unreachable)
            .reworded(|why| format!("{} requires a login: {why}", link.target.label()))
            .try_this("give the password in the URL, in CACHECTL_PASSWORD or with --askpass"),
        Some(ServerError::ConnectionRefused) => error.with_kind(ErrorKind::Unreachable),
        Some(ServerError::TooManyClients) => error
            .with_kind(ErrorKind::Unreachable)
            .reworded(|why| format!("{} refused the connection: {why}", link.target.label()))
            .try_this("close idle clients or raise maxclients; once a connection is free, `clients --by host` shows who has the others"),
        _ => match secret_words(request) {
            Some(words) => error.reworded(|message| without_arguments(message, words)),
            None => error,
        },
    })
}

/// Redis quotes the arguments that it rejects.
fn without_arguments(message: &str, words: &[Bytes]) -> String {
    let message = message.split(", with args beginning with").next().unwrap_or(message);
    words.iter().skip(1).fold(message.into(), |message: String, word| {
        message.replace(&format!("'{}'", quote_if_needed(word)), "'***'")
    })
}

pub fn exchange(link: &mut Link, requests: &[Request]) -> Result<Vec<Result<Reply>>> {
    for request in requests {
        let mut command = Cmd::new();
        encode(request, &mut command)?;
        transmit(link, &command, request)?;
    }
    Ok(requests.iter().map(|request| receive(link, request)).collect())
}

/// The only answer to a SHUTDOWN that works is that the server closes the connection.
pub fn receive_shutdown(link: &mut Link, request: &Request) -> Result<Reply> {
    let mut has_closed = false;
    let result = link.read_within(reply_timeout(request, link.target.timeouts), |connection| {
        connection.peek().inspect_err(|fault| has_closed = matches!(fault, Fault::Closed))?;
        match resp::read(connection)? {
            Reply::Error(error) => Ok(Reply::Error(error)),
            reply if reply.as_bytes() == Some(b"QUEUED") => Ok(reply),
            reply => Err(Fault::garbled(reply.as_bytes().unwrap_or(b"a reply to shutdown"))),
        }
    });
    match result {
        Err(error) if has_closed && error.kind() == ErrorKind::Lost && !link.is_proxy() => {
            link.reset();
            Ok(Reply::OK)
        }
        result => explain(link, result?, request),
    }
}
