//! A user and a password, which may come from a command and expire.

use std::fmt;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

use crate::model::{Bytes, Error, Result};

#[derive(Clone, Debug, Default)]
pub struct Login {
    pub user: Option<Bytes>,
    pub password: Option<Secret>,
}

/// A password, which cannot be printed by accident.
#[derive(Clone)]
pub struct Secret {
    bytes: Bytes,
    source: Option<Arc<PasswordCommand>>,
}

/// All copies of a password share this, so that one run renews it for every connection.
struct PasswordCommand {
    /// The profile's setting that holds it.
    setting: &'static str,
    line: String,
    latest: Mutex<Bytes>,
}

impl Secret {
    pub fn new(bytes: impl Into<Bytes>) -> Self {
        Self { bytes: bytes.into(), source: None }
    }

    pub(super) fn from_command(setting: &'static str, line: &str) -> Result<Self> {
        let bytes = first_line_of(setting, line)?;
        let source = PasswordCommand { setting, line: line.into(), latest: bytes.clone().into() };
        Ok(Self { bytes, source: Some(source.into()) })
    }

    pub fn expose(&self) -> &[u8] {
        &self.bytes
    }

    /// The password to log in with now, as another connection may have renewed it.
    #[must_use]
    pub fn latest(&self) -> Self {
        let Some(source) = &self.source else { return self.clone() };
        let bytes = source.latest.lock().unwrap_or_else(PoisonError::into_inner).clone();
        Self { bytes, source: self.source.clone() }
    }

    /// For when a server has rejected this password: another one, if its command gives one.
    pub fn renewed(&self) -> Result<Option<Self>> {
        let Some(source) = &self.source else { return Ok(None) };
        let mut latest = source.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if *latest == self.bytes {
            *latest = first_line_of(source.setting, &source.line).map_err(|error| {
                error.reworded(|why| format!("the profile's password was rejected, and {why}"))
            })?;
        }
        let renewed = Self { bytes: latest.clone(), source: self.source.clone() };
        Ok((renewed.bytes != self.bytes).then_some(renewed))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("***")
    }
}

/// Password managers put the password on the first line and notes after it.
fn first_line_of(setting: &str, command: &str) -> Result<Bytes> {
    // Stdin may hold the user's script, which the command must not read.
    let mut shell = Command::new("sh");
    let output = shell.args(["-c", command]).stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| Error::local(format_args!("run its {setting}"), &error))?;
    match output.stdout.split(|byte| b"\r\n".contains(byte)).next() {
        _ if !output.status.success() => {
            Err(Error::unreachable(format!("its {setting} failed ({})", output.status)))
        }
        None | Some([]) => Err(Error::unreachable(format!("its {setting} printed no password"))),
        Some(line) => Ok(line.to_vec()),
    }
}
