//! JSON pointers (RFC 6901).

/// Adds one step to a pointer.
pub fn push_step(pointer: &mut String, name: &str) {
    pointer.push('/');
    if name.contains(['~', '/']) {
        pointer.push_str(&name.replace('~', "~0").replace('/', "~1"));
    } else {
        pointer.push_str(name);
    }
}

/// The names in a pointer, or `None` if it is not one.
pub fn steps(pointer: &str) -> Option<Vec<String>> {
    let mut steps = pointer.split('/').map(|step| step.replace("~1", "/").replace("~0", "~"));
    steps.next()?.is_empty().then(|| steps.collect())
}
