//! Masks the logins of URLs, also of mistyped ones.

/// How hints spell a login.
const PLACEHOLDER: &str = "://user:password@";

/// One URL, or one word that may be a URL, with its login masked. When in doubt it masks too much.
pub fn without_password(text: &str) -> String {
    match (text.split_once("password="), after_scheme(text), text.rfind('@')) {
        // The `@` may end a login, or be a part of the parameter's value.
        (Some((before, value)), Some(start), _) if value.contains('@') => {
            format!("{}***", &text[..start.min(before.len())])
        }
        (Some((before, _)), Some(_), _) => format!("{}password=***", without_password(before)),
        (_, Some(start), Some(end)) if start < end => {
            format!("{}***{}", &text[..start], &text[end..])
        }
        (_, None, Some(end)) if text[..end].contains(':') && text[end..].contains(':') => {
            format!("***{}", &text[end..])
        }
        _ => text.into(),
    }
}

/// Running text, such as a message or a trace, with the login of each URL in it masked.
pub fn mask_passwords(text: &str) -> String {
    let mut masked = String::with_capacity(text.len());
    for mut rest in text.split_inclusive('\n') {
        if !rest.contains('@') && !rest.contains("password=") {
            masked += rest;
            continue;
        }
        while let Some(start) =
            rest.find(|next: char| !next.is_whitespace() && !"`'\"".contains(next))
        {
            let (gap, from_word) = rest.split_at(start);
            let (word, after) = from_word.split_at(word_length(from_word));
            masked += gap;
            masked += &if has_login(word) { without_password(word) } else { word.into() };
            rest = after;
        }
        masked += rest;
    }
    masked
}

/// Where the login or host starts, however many slashes were typed.
fn after_scheme(text: &str) -> Option<usize> {
    text.find(":/").map(|at| text.len() - text[at + 1..].trim_start_matches('/').len())
}

/// A word ends at a space, unless that space is inside a password.
fn word_length(text: &str) -> usize {
    let end_after =
        |at: usize| text[at..].find(char::is_whitespace).map_or(text.len(), |end| at + end);
    let word = &text[..end_after(0)];
    let is_inside_password = !word.contains('@')
        && after_scheme(word).and_then(|start| word[start..].split_once(':')).is_some_and(
            |(user, password)| {
                !user.contains(['/', '['])
                    && !password.starts_with(|first: char| first.is_ascii_digit())
            },
        );
    match is_inside_password.then(|| text.find('@')).flatten() {
        Some(at) if !text[..at].ends_with(' ') => end_after(at),
        _ => word.len(),
    }
}

/// Stricter than `without_password`, since messages also quote keys such as `user:ann@example.org`.
fn has_login(word: &str) -> bool {
    match (after_scheme(word), word.rsplit_once('@')) {
        _ if word.contains(PLACEHOLDER) => false,
        (Some(_), _) if word.contains("password=") => true,
        (Some(start), Some((before, _))) => before
            .get(start..)
            .is_some_and(|login| login.split(':').next().is_some_and(|user| !user.contains('/'))),
        (None, Some((login, host))) => {
            let port = host
                .split(':')
                .skip(1)
                .any(|port| port.starts_with(|first: char| first.is_ascii_digit()));
            login.contains(':') && port
        }
        (_, None) => false,
    }
}
