//! The compact encodings that a dump holds as the server has them in memory, each as one string.

use crate::model::{Bytes, parse};

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Packing {
    Listpack,
    Ziplist,
    Zipmap,
    Intset,
}

#[derive(Clone, Copy)]
pub enum Element<'a> {
    Integer(i64),
    String(&'a [u8]),
}

/// Every method gives `None` where the bytes are not valid.
pub struct Elements<'a> {
    rest: &'a [u8],
    cursor: Cursor,
}

#[derive(Clone, Copy)]
enum Cursor {
    Listpack,
    Ziplist,
    ZipmapField,
    ZipmapValue,
    Intset { width: usize },
}

const END: u8 = 0xff;
/// In a ziplist or zipmap, four bytes of length follow.
const LONG: u8 = 0xfe;

impl Element<'_> {
    #[inline]
    pub fn to_bytes(self) -> Bytes {
        match self {
            Self::Integer(number) => itoa::Buffer::new().format(number).into(),
            Self::String(bytes) => bytes.into(),
        }
    }

    pub fn to_score(self) -> Option<f64> {
        match self {
            Self::Integer(number) => Some(number as f64),
            Self::String(bytes) => parse(bytes).filter(|score: &f64| !score.is_nan()),
        }
    }
}

impl<'a> Elements<'a> {
    pub fn new(bytes: &'a [u8], packing: Packing) -> Option<Self> {
        let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
        let after = |header: usize| bytes.get(header..)?.strip_suffix(&[END]);
        let (rest, cursor) = match packing {
            Packing::Listpack if word(0)? == bytes.len() => (after(6)?, Cursor::Listpack),
            Packing::Ziplist if word(0)? == bytes.len() => (after(10)?, Cursor::Ziplist),
            Packing::Zipmap => (after(1)?, Cursor::ZipmapField),
            Packing::Intset => {
                let (width, count) = (word(0)?, word(4)?);
                let is_valid = matches!(width, 2 | 4 | 8) && bytes.len() - 8 == width * count;
                is_valid.then_some((&bytes[8..], Cursor::Intset { width }))?
            }
            _ => return None,
        };
        Some(Self { rest, cursor })
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline]
    pub fn element(&mut self) -> Option<Element<'a>> {
        match self.cursor {
            Cursor::Listpack => self.listpack_entry(),
            Cursor::Ziplist => self.ziplist_entry(),
            Cursor::Intset { width } => self.signed(width),
            Cursor::ZipmapField => {
                self.cursor = Cursor::ZipmapValue;
                let length = self.short_or_long()?;
                self.string(length)
            }
            Cursor::ZipmapValue => {
                self.cursor = Cursor::ZipmapField;
                let (length, unused) = (self.short_or_long()?, self.byte()?);
                let value = self.string(length)?;
                self.take(unused.into()).map(|_| value)
            }
        }
    }

    pub fn integer(&mut self) -> Option<i64> {
        match self.element()? {
            Element::Integer(number) => Some(number),
            Element::String(digits) => parse(digits),
        }
    }

    #[inline]
    fn listpack_entry(&mut self) -> Option<Element<'a>> {
        let before = self.rest.len();
        let element = match self.byte()? {
            first @ 0x00..0x80 => Element::Integer(first.into()),
            first @ 0x80..0xc0 => self.string((first & 0x3f).into())?,
            first @ 0xc0..0xe0 => {
                Element::Integer((i16::from_be_bytes([first, self.byte()?]) << 3 >> 3).into())
            }
            first @ 0xe0..0xf0 => {
                let length = u16::from_be_bytes([first & 0x0f, self.byte()?]);
                self.string(length.into())?
            }
            0xf0 => {
                let length = u32::from_le_bytes(self.array()?);
                self.string(length as usize)?
            }
            first @ 0xf1..=0xf3 => self.signed(usize::from(first - 0xef))?,
            0xf4 => self.signed(8)?,
            _ => return None,
        };
        // The entry's size follows, 7 bits to a byte. Servers pad a few sizes with a leading zero.
        let size = before - self.rest.len();
        let padding = usize::from(*self.rest.first()? == 0);
        self.take(size.ilog2() as usize / 7 + 1 + padding).map(|_| element)
    }

    fn ziplist_entry(&mut self) -> Option<Element<'a>> {
        let _previous_size = self.short_or_long()?;
        let length = match self.byte()? {
            first @ 0x00..0x40 => first.into(),
            first @ 0x40..0x80 => u16::from_be_bytes([first & 0x3f, self.byte()?]).into(),
            0x80 => u32::from_be_bytes(self.array()?) as usize,
            0xc0 => return self.signed(2),
            0xd0 => return self.signed(4),
            0xe0 => return self.signed(8),
            0xf0 => return self.signed(3),
            0xfe => return self.signed(1),
            first @ 0xf1..=0xfd => return Some(Element::Integer((first - 0xf1).into())),
            _ => return None,
        };
        self.string(length)
    }

    fn short_or_long(&mut self) -> Option<usize> {
        match self.byte()? {
            END => None,
            LONG => Some(u32::from_le_bytes(self.array()?) as usize),
            short => Some(short.into()),
        }
    }

    /// A little-endian integer of `width` bytes.
    fn signed(&mut self, width: usize) -> Option<Element<'a>> {
        let mut bytes = [0; 8];
        bytes[8 - width..].copy_from_slice(self.take(width)?);
        Some(Element::Integer(i64::from_le_bytes(bytes) >> (64 - 8 * width)))
    }

    fn string(&mut self, length: usize) -> Option<Element<'a>> {
        self.take(length).map(Element::String)
    }

    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }
}
