//! `--help` and the files that are generated from the registry.

use super::arguments::global_command;
use crate::model::{Error, Result};

/// The text of `cachectl --help`.
pub fn overview() -> String {
    global_command().render_help().to_string()
}

pub fn completions(shell: &str) -> Result<String> {
    let shell: clap_complete::Shell = shell.parse().map_err(Error::usage)?;
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut global_command(), "cachectl", &mut script);
    Ok(String::from_utf8_lossy(&script).into())
}
