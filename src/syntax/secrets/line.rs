//! Finds secrets in a line as it was typed, which need not be a command or even parse.

use super::{WRAPPERS, holds_secret, resembles};
use crate::syntax::tokens;

/// How far into a line that is not understood a command is looked for.
const LATEST_START: usize = 24;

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

#[cfg(test)]
mod tests {
    use super::*;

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
}
