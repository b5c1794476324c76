//! Connections through the system's `ssh`. One process logs in to each destination, and every
//! connection is a channel of that login.

mod control;
mod master;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use master::Master;

use super::stream::Stream;
use super::{Fault, interrupt};
use crate::model::{Error, ErrorKind, Result};
use crate::target::{Address, SshDestination, Target};

/// For this long a failed login is not tried again, so that each node does not repeat its prompts.
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// It is locked during a login, so that only one at a time asks questions on the terminal.
static LOGINS: Mutex<Vec<(SshDestination, SshLogin)>> = Mutex::new(Vec::new());

#[derive(Clone)]
enum SshLogin {
    Made(Arc<Master>),
    Failed(Error, Instant),
}

/// Logs in to the target's ssh host, unless it has none or the last login still stands.
pub fn log_in(target: &Target) -> Result<()> {
    let Some(destination) = &target.route.ssh else { return Ok(()) };
    let mut logins = lock();
    match find(&logins, destination) {
        Some(SshLogin::Made(master)) if master.is_running() => return Ok(()),
        Some(SshLogin::Failed(error, at)) if at.elapsed() < RETRY_AFTER => return Err(error),
        _ => logins.retain(|(known, _)| known != destination),
    }
    interrupt::check()?;
    // The longer timeout, as it also runs while a jump host asks for a password.
    let (login, result) = match Master::start(destination, target.timeouts.reply) {
        Ok(master) => (SshLogin::Made(master.into()), Ok(())),
        Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
        Err(error) => (SshLogin::Failed(error.clone(), Instant::now()), Err(error)),
    };
    logins.push((destination.clone(), login));
    result
}

/// Says so if the target's ssh login has ended.
pub fn loss(target: &Target) -> Option<String> {
    let destination = target.route.ssh.as_ref()?;
    match master(destination) {
        Some(master) if master.is_running() => None,
        master => {
            let reason = master.and_then(|master| master.last_message());
            let reason = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
            Some(format!("the ssh connection to {destination} ended{reason}"))
        }
    }
}

/// Ends every login, and waits for that. At any other exit they end a moment after the program.
pub fn log_out() {
    if let Ok(mut logins) = LOGINS.try_lock() {
        logins.clear();
    }
}

/// A connection from the ssh host to `address`. It takes an earlier `log_in`.
pub(super) fn connect(
    destination: &SshDestination,
    address: &Address,
    timeout: Option<Duration>,
) -> Result<Stream, Fault> {
    let master = master(destination).ok_or_else(|| Fault::Ssh("ssh is not logged in".into()))?;
    master.connect(address, timeout)
}

fn master(destination: &SshDestination) -> Option<Arc<Master>> {
    match find(&lock(), destination)? {
        SshLogin::Made(master) => Some(master),
        SshLogin::Failed(..) => None,
    }
}

fn find(logins: &[(SshDestination, SshLogin)], destination: &SshDestination) -> Option<SshLogin> {
    logins.iter().find(|(known, _)| known == destination).map(|(_, login)| login.clone())
}

fn lock() -> MutexGuard<'static, Vec<(SshDestination, SshLogin)>> {
    LOGINS.lock().unwrap_or_else(PoisonError::into_inner)
}
