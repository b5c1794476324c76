//! `export FILE.rdb`: saves the server's own dump.

use std::io::Write;
use std::path::Path;

use crate::archive::{Compression, Encoder};
use crate::backend::Client;
use crate::model::{Error, Result};
use crate::render::Progress;

/// How a file is to be compressed, if its name is that of a dump.
pub fn compression_for(path: &Path) -> Option<Compression> {
    let is_dump = |path: &Path| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("rdb"));
    match Compression::for_name(path) {
        Ok(Compression::None) | Err(_) => is_dump(path).then_some(Compression::None),
        Ok(compression) => is_dump(&path.with_extension("")).then_some(compression),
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
