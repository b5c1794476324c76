//! Logs in and selects the database on a new connection.

use super::wire::exchange;
use crate::backend::transport::link::Link;
use crate::model::{Bytes, Effect, Error, ErrorKind, Keys, Native, Reply, Request, Result};
use crate::target::{Address, Login, Secret};
use crate::words;

/// The login that an `AUTH` or a `HELLO ... AUTH` gives.
pub fn login_in(native: &Native) -> Option<Login> {
    let login = |user: Option<&Bytes>, password: &Bytes| Login {
        user: user.cloned(),
        password: Some(Secret::new(&password[..])),
    };
    match &native.words[1..] {
        [password] if native.is("auth") => Some(login(None, password)),
        [user, password] if native.is("auth") => Some(login(Some(user), password)),
        words if native.is("hello") => {
            let option = words.windows(3).find(|option| option[0].eq_ignore_ascii_case(b"auth"))?;
            Some(login(Some(&option[1]), &option[2]))
        }
        _ => None,
    }
}

/// Uses the target's login. If that fails and the request to be sent is itself a login, it uses
/// that one, or else a missing or wrong password could never be corrected.
pub fn log_in(link: &mut Link, offered: Option<&Login>) -> Result<()> {
    match (log_in_as(link, &link.target.login.clone()), offered) {
        (Err(_), Some(login)) if link.is_alive() => log_in_as(link, login),
        (result, _) => result,
    }
}

/// AUTH and SELECT share a round trip, and nothing else is sent until both have succeeded.
fn log_in_as(link: &mut Link, login: &Login) -> Result<()> {
    let database = link.target.database;
    let step = |words| Request::native(Effect::Session, Keys::None, words);
    let attempt = |link: &mut Link, password: Option<&Secret>| {
        let auth = password.map(|password| match &login.user {
            Some(user) => words!["AUTH", user, password.expose()],
            None => words!["AUTH", password.expose()],
        });
        let select = (database != 0).then(|| words!["SELECT", database]);
        exchange(link, &Vec::from_iter(auth.into_iter().chain(select).map(step)))
    };
    let password = login.password.as_ref().map(Secret::latest);
    let mut results = attempt(link, password.as_ref())?;
    // A token may have expired since its command ran.
    if let (Some(password), Some(Err(error))) = (&password, results.first())
        && error.kind() == ErrorKind::Server
        && let Some(renewed) = password.renewed()?
    {
        results = attempt(link, Some(&renewed))?;
    }
    let purposes = password.map(|_| "log in".into()).into_iter();
    let purposes = purposes.chain((database != 0).then(|| format!("select database {database}")));
    for (result, purpose) in results.into_iter().zip(purposes) {
        let explain = |why: &str| format!("cannot {purpose} at {}: {why}", link.target.label());
        result.map_err(|error| match error.kind() {
            ErrorKind::Server => error.reworded(explain),
            _ => error,
        })?;
    }
    Ok(())
}

/// A sentinel's answer may be out of date, so the server must agree that it is the primary.
pub fn check_primary(link: &mut Link, address: &Address) -> Result<()> {
    // Unlike ROLE, HELLO is open to every user.
    let hello = exchange(link, &[Request::query(words!["HELLO"])])?.remove(0)?;
    match hello.field("role").and_then(Reply::as_bytes) {
        Some(b"master" | b"primary") => Ok(()),
        _ => Err(Error::unreachable(format!(
            "the sentinels name {address}, but it is not a primary"
        ))
        .try_this("a failover may be under way; try again")),
    }
}
