//! Named targets, kept in a TOML file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use etcetera::BaseStrategy;
use serde::Deserialize;
use toml::Spanned;

use super::{AddressMapping, Origin, Route, Secret, Servers, SshDestination, Target, Tls, url};
use crate::model::{Error, Result};
use crate::syntax::{did_you_mean, without_password};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    #[serde(default)]
    profiles: BTreeMap<String, Profile>,
}

/// Unknown settings are errors: a typo in `read_only` must not leave a server writable.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [profiles.NAME], with a `url` in it")]
pub struct Profile {
    url: Spanned<String>,
    password_env: Option<String>,
    password_command: Option<String>,
    sentinel_password_env: Option<String>,
    sentinel_password_command: Option<String>,
    ssh: Option<SshDestination>,
    #[serde(default)]
    map_address: Vec<AddressMapping>,
    cacert: Option<PathBuf>,
    cert: Option<PathBuf>,
    key: Option<PathBuf>,
    sni: Option<String>,
    #[serde(default)]
    insecure: bool,
    pub prefix: Option<String>,
    #[serde(default)]
    pub read_only: bool,
    #[serde(alias = "colour")]
    color: Option<PromptColor>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct PromptColor(colored::Color);

impl TryFrom<String> for PromptColor {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
            .map(Self)
            .map_err(|()| format!("`{name}` is not a colour such as red, yellow or green"))
    }
}

fn config_path() -> Result<PathBuf> {
    if let Some(path) = env::var_os("CACHECTL_CONFIG").filter(|path| !path.is_empty()) {
        return Ok(path.into());
    }
    let folders = etcetera::choose_base_strategy()
        .map_err(|error| Error::usage(format!("{error}; set CACHECTL_CONFIG")))?;
    Ok(folders.config_dir().join("cachectl/config.toml"))
}

/// The path of the config file, and its profiles: none if there is no such file.
pub fn profiles() -> Result<(PathBuf, BTreeMap<String, Profile>)> {
    let path = config_path()?;
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        read => read.map_err(|error| Error::read_failed(path.display(), &error))?,
    };
    let mistake = |offset: usize, why: &str| {
        let line = 1 + bytes.iter().take(offset).filter(|byte| **byte == b'\n').count();
        Error::usage(format!("{}, line {line}: {why}", path.display()))
    };
    // UTF-16 with no byte-order mark is valid UTF-8, full of NULs.
    let invalid_at = str::from_utf8(&bytes).err().map(|error| error.valid_up_to());
    if let Some(offset) = invalid_at.or_else(|| memchr::memchr(0, &bytes)) {
        return Err(mistake(offset, "this is not UTF-8 text").try_this("save the file as UTF-8"));
    }
    // The parser's own display would quote the line, which may hold a password.
    let config: Config = toml::from_slice(&bytes).map_err(|error| {
        mistake(error.span().map_or(0, |span| span.start), &without_password(error.message()))
            .with_hint(lookalike_hint(&String::from_utf8_lossy(&bytes)))
    })?;
    for Profile { url, .. } in config.profiles.values() {
        url::parse(url.get_ref()).map_err(|error| {
            mistake(url.span().start, error.message()).with_hint(error.hint().map(String::from))
        })?;
    }
    Ok((path, config.profiles))
}

/// Text pasted from a page or a chat may have characters that only look like TOML's.
fn lookalike_hint(text: &str) -> Option<String> {
    let is_lookalike =
        |found: &char| !found.is_ascii() && found.is_whitespace() || "“”‘’".contains(*found);
    let mut lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim_start().starts_with('#'));
    lines.find_map(|(number, line)| {
        let code = u32::from(line.chars().find(is_lookalike)?);
        Some(format!(
            "line {number} has U+{code:04X}, a typographic space or quote; type a plain one"
        ))
    })
}

/// The target of a profile. Its password is only fetched if `needs_password`.
pub fn load(name: &str, needs_password: bool) -> Result<Target> {
    let (path, profiles) = profiles()?;
    let profile = profiles.get(name).ok_or_else(|| {
        let (shown, path) = (without_password(name), path.display());
        Error::usage(format!("there is no profile `{shown}` in {path}"))
            .try_this("`cachectl profiles` lists them")
            .with_hint(did_you_mean(name, profiles.keys().map(String::as_str)))
    })?;
    let target = profile.target(name, path.parent().unwrap_or(&path), needs_password);
    target.map_err(|error| error.reworded(|why| format!("profile `{name}`: {why}")))
}

impl Profile {
    /// Its URL, with any login hidden.
    pub fn shown_url(&self) -> String {
        without_password(self.url.get_ref())
    }

    fn target(&self, name: &str, folder: &Path, needs_password: bool) -> Result<Target> {
        let mut target = url::parse(self.url.get_ref())?;
        let resolve = |file: &PathBuf| match (file.strip_prefix("~"), env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => folder.join(file),
        };
        if let Servers::File(path) = &mut target.servers {
            *path = resolve(path);
        }
        let ours = Tls {
            ca_file: self.cacert.clone(),
            cert_file: self.cert.clone(),
            key_file: self.key.clone(),
            server_name: self.sni.clone(),
            insecure: self.insecure,
            seed_name: None,
        };
        if let Some(tls) = &mut target.tls {
            *tls = ours.or(tls.clone());
            let files = [&mut tls.ca_file, &mut tls.cert_file, &mut tls.key_file];
            files.into_iter().flatten().for_each(|file| *file = resolve(file));
        } else if ours != Tls::default() {
            return Err(Error::usage(
                "it has TLS settings, but its URL is not rediss:// or memcached+tls://",
            ));
        }
        if needs_password {
            let own = password(&self.password_env, "password_command", &self.password_command)?;
            target.login.password = own.or(target.login.password);
        }
        let (variable, command) = (&self.sentinel_password_env, &self.sentinel_password_command);
        if let Some(own) = password(variable, "sentinel_password_command", command)? {
            target.sentinel_login.password = Some(own);
        }
        target.route = Route { ssh: self.ssh.clone(), mappings: self.map_address.clone() };
        target.prefix = self.prefix.clone().unwrap_or_default().into();
        target.read_only = self.read_only;
        target.origin = Origin::Profile {
            name: name.into(),
            has_prefix: !target.prefix.is_empty(),
            color: self.color.as_ref().map(|color| color.0),
        };
        Ok(target)
    }
}

/// The password from a variable, or from the command of `setting`.
fn password(
    variable: &Option<String>,
    setting: &'static str,
    command: &Option<String>,
) -> Result<Option<Secret>> {
    match (variable, command) {
        (None, None) => Ok(None),
        (Some(_), Some(_)) => {
            let other = setting.replace("_command", "_env");
            Err(Error::usage(format!("it has both {other} and {setting}")))
        }
        (Some(variable), None) => match env::var_os(variable).filter(|value| !value.is_empty()) {
            Some(value) => Ok(Some(Secret::new(value.into_encoded_bytes()))),
            None => Err(Error::unreachable(format!(
                "its password should be in ${variable}, which is not set"
            ))),
        },
        (None, Some(command)) => Secret::from_command(setting, command).map(Some),
    }
}
