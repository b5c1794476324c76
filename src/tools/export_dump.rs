//! `export FILE.rdb`: saves the server's own dump.

use std::io::Write;
use std::path::Path;

use crate::archive::{Compression, Encoder};
use crate::backend::Client;
use crate::model::{Error, Result};
use crate::render::Progress;

/// How a file is to be compressed, if its name is that of a dump.
pub fn compression_for(path: &Path) -> Option<Compression> {
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    match name.rsplit_once(".rdb")?.1 {
        "" => Some(Compression::None),
        ".gz" => Some(Compression::Gzip),
        ".zst" | ".zstd" => Some(Compression::Zstd),
        _ => None,
    }
}

/// Returns the number of keys.
pub fn save(
    client: &mut Client,
    path: &Path,
    compression: Compression,
    out: impl Write,
) -> Result<u64> {
    let failed = |error| Error::local(format_args!("write {}", path.display()), &error);
    let mut out = Encoder::new(out, compression).map_err(failed)?;
    let mut progress = Progress::new("exporting", None);
    let keys = client.copy_dump(|bytes, keys| {
        progress.advance(keys - progress.done());
        out.write_all(bytes).map_err(failed)
    })?;
    out.finish().map_err(failed).map(|()| keys)
}
