//! Asks the sentinels of a service where its servers are.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use super::denied::unless_refused;
use super::server::login::log_in;
use super::server::protocol::RESP;
use super::server::wire::exchange;
use crate::backend::transport::link::Link;
use crate::backend::{Member, Role};
use crate::model::{Error, ErrorKind, Reply, Request, Result, ServerError};
use crate::net::ssh;
use crate::syntax::quote_if_needed;
use crate::target::{Address, Login, Servers, Target, Timeouts};
use crate::words;

/// How long a sentinel may be silent before the next one is asked as well.
const HEAD_START: Duration = Duration::from_millis(200);
/// While the primary works, silent sentinels may hold up a command for no longer than this.
const RECHECK_TIMEOUT: Duration = Duration::from_millis(500);

pub const GET_PRIMARY: &str = "GET-MASTER-ADDR-BY-NAME";

const LOGIN_HINT: &str = "give the sentinels' own password in CACHECTL_SENTINEL_PASSWORD, and their user as ?sentinel_username=";

/// Offers each sentinel's primary to `accept` until one is accepted.
pub fn find_primary<T>(
    target: &Target,
    mut accept: impl FnMut(&Address) -> Result<T>,
) -> Result<T> {
    let mut refused: Option<(Address, Error)> = None;
    ask_in_turn(target, Sentinel::primary, |primary| match &refused {
        // A dead primary costs one timeout, however many sentinels name it.
        Some((tried, error)) if *tried == primary => Err(error.clone()),
        _ => accept(&primary).inspect_err(|error| refused = Some((primary, error.clone()))),
    })
    .map_err(|error| refused.map_or(error, |(_, error)| error))
}

/// Whether the sentinels now name another primary.
pub fn has_replaced(target: &Target, primary: &Address) -> bool {
    let target = Target { timeouts: Timeouts::both(RECHECK_TIMEOUT), ..target.clone() };
    find_primary(&target, |named| Ok(named != primary)).unwrap_or(false)
}

/// The primary, its replicas and the sentinels.
pub fn members(target: &Target) -> Result<Vec<Member>> {
    ask_in_turn(target, Sentinel::members, Ok)
}

/// Hands the sentinels' answers to `accept` as they come, until one is accepted.
fn ask_in_turn<A: Send + 'static, T>(
    target: &Target,
    question: fn(&mut Sentinel) -> Result<A>,
    mut accept: impl FnMut(A) -> Result<T>,
) -> Result<T> {
    let Servers::Sentinels { sentinels, service } = &target.servers else {
        return Err(Error::usage(format!("{} has no sentinels", target.label())));
    };
    // If this fails, no sentinel is at fault.
    ssh::log_in(target)?;
    let (sender, answers) = mpsc::channel();
    let (mut unasked, mut failures) = (sentinels.iter(), Vec::new());
    while failures.len() < sentinels.len() {
        if let Some(address) = unasked.next() {
            let (mut sentinel, sender) = (Sentinel::new(address, service, target), sender.clone());
            thread::Builder::new()
                .spawn(move || drop(sender.send(question(&mut sentinel))))
                .map_err(|error| Error::local("start a thread", &error))?;
        }
        match answers.recv_timeout(HEAD_START).map(|answer| answer.and_then(&mut accept)) {
            Ok(Err(error)) if error.kind() != ErrorKind::Interrupted => {
                failures.push(error);
            }
            Ok(result) => return result,
            Err(_) => {}
        }
    }
    let causes = Vec::from_iter(failures.iter().map(Error::message)).join("; ");
    Err(Error::unreachable(format!("no sentinel leads to a primary: {causes}"))
        .with_hint(failures.iter().find_map(Error::hint).map(String::from)))
}

pub struct Sentinel {
    address: Address,
    service: String,
    pub link: Link,
    /// The servers' login, for a sentinel that requires one and was given none of its own.
    unused_login: Option<Login>,
}

impl Sentinel {
    pub fn new(address: &Address, service: &str, target: &Target) -> Self {
        let has_own_login = target.sentinel_login.password.is_some();
        Self {
            address: address.clone(),
            service: service.into(),
            link: Link::new(target.at_sentinel(address.clone()), &RESP),
            unused_login: Some(target.login.clone())
                .filter(|login| login.password.is_some() && !has_own_login),
        }
    }

    pub fn connect(&mut self) -> Result<()> {
        self.link.connect(&self.address, |link| {
            log_in(link, None).map_err(|error| match error.kind() {
                ErrorKind::Server => error.try_this(LOGIN_HINT),
                _ => error,
            })
        })
    }

    /// Asks about the service, in one round trip.
    pub fn ask<const N: usize>(&mut self, questions: [&str; N]) -> Result<[Result<Reply>; N]> {
        if self.link.is_closed() {
            self.connect()?;
        }
        let requests =
            questions.map(|question| Request::query(words!["SENTINEL", question, self.service]));
        let mut answers = exchange(&mut self.link, &requests)?;
        match &answers[0] {
            Err(error) if error.is(ServerError::LoginRequired) => {
                let login =
                    self.unused_login.take().ok_or_else(|| error.clone().try_this(LOGIN_HINT))?;
                self.link = Link::new(Target { login, ..self.link.target.clone() }, &RESP);
                self.ask(questions)
            }
            _ => Ok(std::array::from_fn(|_| answers.remove(0))),
        }
    }

    fn primary(&mut self) -> Result<Address> {
        self.ask([GET_PRIMARY]).and_then(|[answer]| self.primary_in(answer))
    }

    /// Reads the answer to `GET_PRIMARY`.
    pub fn primary_in(&self, answer: Result<Reply>) -> Result<Address> {
        let reply = answer.map_err(|error| match error.kind() {
            ErrorKind::Server => error
                .reworded(|why| format!("{} does not answer as a sentinel: {why}", self.address)),
            _ => error,
        })?;
        let Self { address: own, service, .. } = self;
        let unknown =
            || Error::unreachable(format!("the sentinel at {own} knows no service `{service}`"));
        reply.items().and_then(|pair| address(pair.first(), pair.get(1))).ok_or_else(unknown)
    }

    fn members(&mut self) -> Result<Vec<Member>> {
        let [primary, replicas, sentinels] = self.ask([GET_PRIMARY, "REPLICAS", "SENTINELS"])?;
        let mut members = vec![
            Member::new(self.primary_in(primary)?, Role::Primary),
            Member::new(self.address.clone(), Role::Sentinel),
        ];
        for (answer, role) in [(replicas, Role::Replica), (sentinels, Role::Sentinel)] {
            // The primary has every key, so a user who is denied these loses only their rows.
            let entries = unless_refused(answer)?.unwrap_or_default().into_items();
            members.extend(entries.iter().filter_map(|entry| {
                let address = address(entry.field("ip"), entry.field("port"))?;
                let failing = quote_if_needed(entry.field("flags")?.as_bytes()?).contains("_down");
                Some(Member { failing, ..Member::new(address, role) })
            }));
        }
        members.sort_by_key(|member| (member.role, member.address.clone()));
        Ok(members)
    }
}

fn address(host: Option<&Reply>, port: Option<&Reply>) -> Option<Address> {
    let host = quote_if_needed(host?.as_bytes()?).into();
    Some(Address::Tcp { host, port: port?.as_int()?.try_into().ok()? })
}
