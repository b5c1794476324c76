//! gzip and zstd around an archive: chosen by the file's name, recognised by its first bytes.

use std::io::{self, Read, Write};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;

use crate::model::{Error, Result};

/// Within a tenth of gzip's default in size, at twice its speed.
const GZIP_LEVEL: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compression {
    None,
    Gzip,
    Zstd,
}

impl Compression {
    /// A name that promises another kind is refused, since the file would not be what it says.
    pub fn for_name(path: &Path) -> Result<Self> {
        let ending_of = |path: &Path| {
            path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
        };
        let (compression, ending) = match &*ending_of(path) {
            "gz" => (Self::Gzip, ending_of(&path.with_extension(""))),
            "zst" | "zstd" => (Self::Zstd, ending_of(&path.with_extension(""))),
            ending => (Self::None, ending.into()),
        };
        let hint = match &*ending {
            "csv" | "tsv" | "xls" | "xlsx" => {
                "end its name in .jsonl; `keys --long --csv` makes a table of the keys"
            }
            "xz" | "bz2" | "lz4" | "zip" | "7z" | "tar" | "tgz" | "rdb" | "aof" | "sql" | "xml"
            | "yaml" | "yml" => "end its name in .jsonl, .jsonl.gz or .jsonl.zst",
            _ => return Ok(compression),
        };
        Err(Error::usage(format!("an archive cannot be written as .{ending}")).try_this(hint))
    }
}

pub enum Encoder<W: Write> {
    Plain(W),
    Gzip(Box<GzEncoder<W>>),
    Zstd(zstd::Encoder<'static, W>),
}

impl<W: Write> Encoder<W> {
    pub fn new(out: W, compression: Compression) -> io::Result<Self> {
        Ok(match compression {
            Compression::None => Self::Plain(out),
            Compression::Gzip => {
                Self::Gzip(Box::new(GzEncoder::new(out, flate2::Compression::new(GZIP_LEVEL))))
            }
            Compression::Zstd => {
                let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Self::Zstd(encoder)
            }
        })
    }

    pub fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Plain(out) => out.write_all(bytes),
            Self::Gzip(out) => out.write_all(bytes),
            Self::Zstd(out) => out.write_all(bytes),
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Plain(_) => Ok(()),
            Self::Gzip(encoder) => encoder.finish().map(drop),
            Self::Zstd(encoder) => encoder.finish().map(drop),
        }
    }
}

pub fn decompressed(mut input: impl Read + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
    let mut magic = Vec::new();
    input.by_ref().take(4).read_to_end(&mut magic)?;
    let whole = io::Cursor::new(magic.clone()).chain(input);
    Ok(match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(whole)),
        [0x28, 0xb5, 0x2f, 0xfd] => Box::new(zstd::Decoder::new(whole)?),
        _ => Box::new(whole),
    })
}
