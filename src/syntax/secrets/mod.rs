//! Recognises the commands and URLs that carry a password.

mod line;
mod mask;

pub use line::line_holds_secret;
pub use mask::{mask_passwords, without_password};

/// Words that may stand before the command that they run.
const WRAPPERS: [&str; 5] = ["call", "every", "sandbox", "cachectl", "redis-cli"];

/// Whether the words may hold a secret. It errs towards yes, and allows for a mistyped name,
/// since a line that fails still contains what was typed.
pub fn holds_secret(words: &[impl AsRef<[u8]>]) -> bool {
    let words = lower_case(words);
    words.iter().any(|word| without_password(word) != *word || word.starts_with("--pass"))
        || words.iter().rev().skip(1).any(|word| word == "-a")
        || takes_secret(&words)
        || examined_commands(&words).any(takes_secret)
}

/// `acl dryrun USER` and `command getkeys` are given a whole command, perhaps with the user forgotten.
fn examined_commands(words: &[String]) -> impl Iterator<Item = &[String]> {
    let verb = words.windows(2).position(|pair| {
        resembles(&pair[0], "acl") && resembles(&pair[1], "dryrun")
            || resembles(&pair[0], "command") && pair[1].starts_with("getkeys")
    });
    verb.into_iter().flat_map(|at| [at + 2, at + 3]).filter_map(|start| words.get(start..))
}

fn takes_secret(words: &[String]) -> bool {
    // A repeat count, `call` or `every 1s` may come first.
    let wrappers = words.iter().take_while(|word| {
        word.starts_with(|first: char| first.is_ascii_digit() || first == '-')
            || WRAPPERS.contains(&word.as_str())
    });
    let Some((name, arguments)) = words[wrappers.count()..].split_first() else { return false };
    let is = |wanted: &str| resembles(name, wanted);
    let sets_user = |word: &String| resembles(word, "setuser") || word.starts_with(['>', '<', '#']);
    let only_asks = matches!(arguments, [verb, _] if verb == "get");
    is("auth")
        || name.starts_with("auth")
        || is("migrate")
        || is("hello") && arguments.len() > 1
        || is("acl") && arguments.iter().any(sets_user)
        || is("setuser")
        || (is("config") || is("sentinel")) && !only_asks && names_secret(arguments)
}

/// Whether the server's answer to the words may hold a secret.
pub fn reveals_secret(words: &[impl AsRef<[u8]>]) -> bool {
    match lower_case(words).split_first() {
        Some((name, arguments)) if name == "config" => {
            names_secret(arguments) || arguments.iter().any(|word| word.contains(['*', '?', '[']))
        }
        Some((name, _)) => name == "acl",
        None => false,
    }
}

fn lower_case(words: &[impl AsRef<[u8]>]) -> Vec<String> {
    // Long words are values, and their start is enough to tell.
    let start = |word: &[u8]| String::from_utf8_lossy(&word[..word.len().min(4096)]).to_lowercase();
    words.iter().map(|word| start(word.as_ref())).collect()
}

fn resembles(word: &str, name: &str) -> bool {
    word.len() <= name.len() + 1 && strsim::osa_distance(word, name) <= 1
}

fn names_secret(words: &[String]) -> bool {
    words
        .iter()
        .any(|word| ["pas", "auth", "secret", "requir"].iter().any(|part| word.contains(part)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(line: &str) -> bool {
        holds_secret(&line.split(' ').collect::<Vec<_>>())
    }

    #[test]
    fn lines_with_secrets_are_recognised() {
        for line in [
            "AUTH s3",
            "auht s3",
            "auths3",
            "3 call auth u s3",
            "every 1s auth s3",
            "hello 3 auth u s3",
            "acl setuser u >s3",
            "config set maxmemory 1 requirepass s3",
            "config set masterauth s3",
            "migrate h 1 k 0 5 auth s3",
            "connect redis://u:s3@host",
            "connect redis:/u:s3@host",
            "acl dryrun user auth s3",
            "acl dryrun auth s3",
            "call acl dryrun user config set requirepass s3",
            "command getkeys migrate h 1 k 0 5 auth s3",
            "redis-cli --pass=s3",
        ] {
            assert!(secret(line), "{line}");
        }
    }

    #[test]
    fn ordinary_lines_are_not() {
        for line in [
            "get auth",
            "set k hello",
            "hello 3",
            "config get requirepass",
            "config set maxmemory 1",
            "get user:a@example.org",
            "connect redis://host",
            "acl dryrun user get auth",
        ] {
            assert!(!secret(line), "{line}");
        }
    }
}
