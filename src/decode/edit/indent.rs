//! The layout of the JSON that is edited.

/// Deeper levels are indented no further, so that the text stays proportional to the value.
const MAX_INDENT: usize = 16;

/// Compact JSON with one item on each line.
pub fn indented(compact: &[u8]) -> String {
    let (mut text, mut depth, mut is_in_string) = (Vec::new(), 0_usize, false);
    let break_line = |text: &mut Vec<u8>, depth: usize| {
        text.push(b'\n');
        text.resize(text.len() + 2 * depth.min(MAX_INDENT), b' ');
    };
    let mut bytes = compact.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        if !is_in_string && matches!(byte, b']' | b'}') {
            depth -= 1;
            break_line(&mut text, depth);
        }
        text.push(byte);
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => text.extend(bytes.next()),
            _ if is_in_string => {}
            b':' => text.push(b' '),
            b',' => break_line(&mut text, depth),
            b'[' | b'{' => match bytes.next_if(|next| matches!(next, b']' | b'}')) {
                Some(close) => text.push(close),
                None => {
                    depth += 1;
                    break_line(&mut text, depth);
                }
            },
            _ => {}
        }
    }
    text.push(b'\n');
    String::from_utf8_lossy(&text).into_owned()
}
