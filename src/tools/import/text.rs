//! Converts a file in another character set to UTF-8 as it is read.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

type Content = Box<dyn Read + Send>;

/// A byte order mark decides the character set, or else `charset`. With neither, or in UTF-8, the
/// bytes stay as they are, since a value may be binary.
pub fn as_utf8(mut content: Content, charset: Option<&'static Encoding>) -> io::Result<Content> {
    let mut start = Vec::new();
    content.by_ref().take(3).read_to_end(&mut start)?;
    let (charset, mark) = Encoding::for_bom(&start).unwrap_or((charset.unwrap_or(UTF_8), 0));
    let content = Box::new(Cursor::new(start.split_off(mark)).chain(content));
    if charset == UTF_8 {
        return Ok(content);
    }
    let decoder = Some(charset.new_decoder_without_bom_handling());
    Ok(Box::new(Converted { input: BufReader::new(content), decoder, ready: Cursor::default() }))
}

struct Converted {
    input: BufReader<Content>,
    /// `None` after the end.
    decoder: Option<Decoder>,
    ready: Cursor<String>,
}

impl Read for Converted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.fill_buf()?.is_empty()
            && let Some(decoder) = &mut self.decoder
        {
            let bytes = self.input.fill_buf()?;
            let (mut text, is_last) = (String::with_capacity(32 << 10), bytes.is_empty());
            let (result, used) =
                decoder.decode_to_string_without_replacement(bytes, &mut text, is_last);
            if let DecoderResult::Malformed(..) = result {
                return Err(io::Error::other(format!("it is not {}", decoder.encoding().name())));
            }
            self.input.consume(used);
            self.ready = Cursor::new(text);
            self.decoder.take_if(|_| is_last);
        }
        self.ready.read(buffer)
    }
}
