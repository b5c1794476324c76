//! What a rule has found, and what could not be checked.

use crate::model::Error;
use crate::target::Address;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, strum::IntoStaticStr,
)]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Severity {
    #[value(skip)]
    Info,
    Warning,
    Critical,
}

impl Severity {
    pub fn warning_if(is_harmful: bool) -> Self {
        if is_harmful { Self::Warning } else { Self::Info }
    }
}

pub struct Finding {
    /// A name for scripts to test.
    pub kind: &'static str,
    pub severity: Severity,
    /// `None` if it concerns every node.
    pub node: Option<Address>,
    pub message: String,
    fix: Option<Fix>,
}

/// The words of a cachectl command.
enum Fix {
    OnNode(String),
    OnTarget(String),
}

impl Finding {
    pub fn new(severity: Severity, kind: &'static str, message: impl Into<String>) -> Self {
        Self { kind, severity, node: None, message: message.into(), fix: None }
    }

    pub fn at(self, node: &Address) -> Self {
        Self { node: Some(node.clone()), ..self }
    }

    /// A command for the finding's own node.
    pub fn fixed_by<'a>(self, command: impl Into<Option<&'a str>>) -> Self {
        Self { fix: command.into().map(|words| Fix::OnNode(words.into())), ..self }
    }

    pub fn fixed_on_target_by<'a>(self, command: impl Into<Option<&'a str>>) -> Self {
        Self { fix: command.into().map(|words| Fix::OnTarget(words.into())), ..self }
    }

    /// The words to put after `cachectl TARGET`.
    pub fn fix(&self, has_several_nodes: bool) -> Option<String> {
        let command = match (self.fix.as_ref()?, &self.node) {
            (Fix::OnNode(words), Some(node)) if has_several_nodes => {
                format!("--node {node} {words}")
            }
            (Fix::OnNode(words) | Fix::OnTarget(words), _) => words.clone(),
        };
        // Servers announce the addresses, and users paste this into a shell.
        let is_plain = |next: char| next.is_ascii_alphanumeric() || " -_.:/[]".contains(next);
        command.chars().all(is_plain).then_some(command)
    }
}

pub struct Unchecked {
    /// The kinds of finding that cannot be ruled out, or `all`.
    pub check: &'static str,
    pub node: Address,
    pub reason: Error,
}
