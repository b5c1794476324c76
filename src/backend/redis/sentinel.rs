//! Asks the sentinels of a service where its servers are.

use super::Server;
use crate::backend::{Member, Role};
use crate::model::{Error, ErrorKind, Reply, Request, Result};
use crate::syntax::shown;
use crate::target::{Address, Login, Servers, Target};
use crate::words;

/// Offers each sentinel's primary to `accept` until one is accepted.
pub fn find_primary<T>(
    target: &Target,
    mut accept: impl FnMut(&Address) -> Result<T>,
) -> Result<T> {
    let mut refused: Option<(Address, Error)> = None;
    with_any_sentinel(target, |sentinel, service| {
        let reply = ask(sentinel, target, "GET-MASTER-ADDR-BY-NAME", service)?;
        let primary = match reply.items() {
            Some([host, port]) => address(Some(host), Some(port)),
            _ => None,
        };
        let primary = primary.ok_or_else(|| {
            Error::unreachable(format!("the sentinel at {sentinel} knows no service `{service}`"))
        })?;
        match &refused {
            // A dead primary costs one timeout, however many sentinels name it.
            Some((tried, error)) if *tried == primary => Err(error.clone()),
            _ => accept(&primary).inspect_err(|error| refused = Some((primary, error.clone()))),
        }
    })
    .map_err(|error| refused.map_or(error, |(_, error)| error))
}

/// The replicas and the sentinels.
pub fn companions(target: &Target) -> Result<Vec<Member>> {
    with_any_sentinel(target, |sentinel, service| {
        let mut members = vec![Member::new(sentinel.clone(), Role::Sentinel)];
        for (question, role) in [("REPLICAS", Role::Replica), ("SENTINELS", Role::Sentinel)] {
            members.extend(
                ask(sentinel, target, question, service)?.into_items().iter().filter_map(|entry| {
                    let failing = entry
                        .field("flags")
                        .and_then(Reply::as_bytes)
                        .is_some_and(|flags| shown(flags).contains("_down"));
                    Some(Member {
                        failing,
                        ..Member::new(address(entry.field("ip"), entry.field("port"))?, role)
                    })
                }),
            );
        }
        Ok(members)
    })
}

fn with_any_sentinel<T>(
    target: &Target,
    mut attempt: impl FnMut(&Address, &str) -> Result<T>,
) -> Result<T> {
    let mut failures = Vec::new();
    if let Servers::Sentinels { sentinels, service } = &target.servers {
        for sentinel in sentinels {
            match attempt(sentinel, service) {
                Err(error) if error.kind() != ErrorKind::Interrupted => {
                    failures.push(error.to_string())
                }
                result => return result,
            }
        }
    }
    Err(Error::unreachable(format!("no sentinel leads to a primary: {}", failures.join("; "))))
}

/// Sentinels are often open where their servers are not, so the login is only used on demand.
fn ask(sentinel: &Address, target: &Target, question: &str, service: &str) -> Result<Reply> {
    let request = Request::query(words!["SENTINEL", question, service]);
    let call = |login: Login| {
        Server::new(Target { login, database: 0, ..target.at(sentinel.clone()) }).call(&request)
    };
    match call(Login::default()) {
        Err(error) if error.message().contains("NOAUTH") && target.login.password.is_some() => {
            call(target.login.clone())
        }
        result => result,
    }
}

fn address(host: Option<&Reply>, port: Option<&Reply>) -> Option<Address> {
    Some(Address::Tcp {
        host: shown(host?.as_bytes()?).into(),
        port: port?.as_int()?.try_into().ok()?,
    })
}
