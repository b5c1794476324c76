//! Recognises the commands and URLs that carry a password.

use super::tokens;

const WRAPPERS: [&str; 5] = ["call", "every", "sandbox", "cachectl", "redis-cli"];
/// How far into a line that is not understood a command is looked for.
const LATEST_START: usize = 24;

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

/// Whether a typed line may hold a secret, however badly it is quoted. Unless it
/// `starts_with_command`, it may be a comment, a shell's line or a copy with a prompt before it.
pub fn line_holds_secret(line: &str, starts_with_command: bool) -> bool {
    let line = line.to_lowercase();
    let in_pieces = |part: &str| {
        let is_gap = |next: char| next.is_whitespace() || "\"'`(),\u{feff}".contains(next);
        let pieces = part.split(is_gap).map(|piece| piece.trim_start_matches(['#', '$', '/', ':']));
        let pieces: Vec<_> = pieces.filter(|piece| !piece.is_empty()).collect();
        let is_plain =
            starts_with_command && pieces.first().is_some_and(|first| !WRAPPERS.contains(first));
        let starts = pieces.len().min(if is_plain { 1 } else { LATEST_START });
        let mut flags = pieces.iter().skip_while(|piece| is_plain && !is_client(piece));
        (0..starts).any(|start| holds_secret(&pieces[start..]))
            || flags.any(|flag| is_password_flag(flag))
    };
    let is_followed =
        |setting| line.split_once(setting).is_some_and(|(_, value)| !value.trim().is_empty());
    holds_secret(&tokens(line.as_bytes()).map(|token| token.word.bytes).collect::<Vec<_>>())
        || line.split(';').any(in_pieces)
        || ["requirepass", "masterauth", "primaryauth", "password=", "_auth="]
            .into_iter()
            .any(is_followed)
        || line.split("://").skip(1).any(starts_with_login)
        || line.split_once(char::is_whitespace).is_some_and(|(name, target)| {
            resembles(name, "connect")
                && target.split_once(':').is_some_and(|(_, after)| after.contains('@'))
        })
}

/// Whether redis-cli's flags may follow the word.
fn is_client(word: &str) -> bool {
    resembles(word, "connect")
        || ["-cli", "redis", "-benchmark", "cachectl"].iter().any(|name| word.ends_with(name))
}

/// `-a` with its value attached, or behind flags that take none, as in `-ca`.
fn is_password_flag(word: &str) -> bool {
    word.strip_prefix('-')
        .is_some_and(|letters| letters.trim_start_matches(['c', 'x', '0']).starts_with('a'))
}

/// Whether what follows `://` has a colon that no port follows, as in a URL that was cut short.
fn starts_with_login(text: &str) -> bool {
    let place = text.split(['/', ' ', '"', '\'', '?', ',']).next().unwrap_or_default();
    !place.starts_with('[')
        && place.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err())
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

/// The text with the login of any URL in it hidden.
pub fn without_password(text: &str) -> String {
    let start = text.find(":/").map(|at| text.len() - text[at + 1..].trim_start_matches('/').len());
    match (start, text.rfind('@')) {
        (Some(start), Some(end)) if start < end => format!("{}***{}", &text[..start], &text[end..]),
        (None, Some(end)) if text[..end].contains(':') && text[end..].contains(':') => {
            format!("***{}", &text[end..])
        }
        _ => match text.split_once("password=").filter(|_| start.is_some()) {
            Some((before, _)) => format!("{before}password=***"),
            None => text.into(),
        },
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

    #[test]
    fn secrets_are_found_in_lines_that_do_not_parse() {
        for line in [
            "config set requirepass=s3",
            "config set \"tls-key-file-pass s3",
            "set requirepass s3",
            "acl \"setuser u >s3",
            "get k; auth s3",
            "every soon auth s3",
            "connect u:s3@host",
            "connect -as3",
            "fetch k -- valkey-cli -as3 get k",
            "connect redis://u:s3",
            "transfer redis://u:s 3@host",
        ] {
            assert!(line_holds_secret(line, true), "{line}");
        }
        for line in [
            "# auth s3",
            "redis-cli -as3",
            "cachectl -cas3 ping",
            "$ docker exec cache redis-cli -h host '-as3' ping",
            "#auth s3",
            "\"config set masterauth s3",
            "127.0.0.1:6379> AUTH s3",
            "$ redis-cli -h host auth s3",
            "export CACHECTL_PASSWORD=s3",
        ] {
            assert!(line_holds_secret(line, false), "{line}");
        }
        for line in [
            "hset user:1 auth oauth",
            "set k -abc",
            "set link https://example.org:8080/a?b=c:d",
            "connect memcached://[::1]:11211",
            "connect memcached://a:1,b:2",
            "connect @production",
            "config get requirepass",
            "set k \"hello big world\"",
        ] {
            assert!(!line_holds_secret(line, true), "{line}");
        }
    }

    #[test]
    fn urls_lose_their_login() {
        assert_eq!(without_password("redis://u:p@ss/x@host:1/0"), "redis://***@host:1/0");
    }
}
