//! How users write things: words and their quoting, durations, sizes and patterns.

mod glob;
pub mod json;
mod quote;
mod secrets;
mod units;
mod words;

pub use glob::Glob;
pub use quote::{
    as_argument, escape, escape_controls, is_unsafe, needs_quotes, quote, quote_if_needed,
};
pub use secrets::{
    holds_secret, line_holds_secret, mask_passwords, reveals_secret, without_password,
};
pub use units::{
    format_count, format_duration, format_keys, format_size, parse_duration,
    parse_positive_duration, parse_size,
};
pub use words::{Word, option_name, split, tokens, unquoted};

/// The candidate that `typo` most likely stands for.
pub fn closest<'a>(typo: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typo: String = typo.chars().take(64).flat_map(char::to_lowercase).collect();
    let allowed = (typo.len() / 3).clamp(1, 3);
    let rated = candidates.into_iter().map(|name| (strsim::osa_distance(&typo, name), name));
    rated.min_by_key(|rated| rated.0).filter(|rated| rated.0 <= allowed).map(|rated| rated.1)
}

/// The hint for a mistyped name, if any candidate is close.
pub fn did_you_mean<'a>(
    typo: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    closest(typo, candidates).map(|name| format!("did you mean `{name}`?"))
}
