//! Adding to a log that others may be reading.

use std::io::{self, Write};

/// Adds a whole record or, on a full disk, nothing.
pub fn append(file: &mut fs_err::File, record: &[u8]) -> io::Result<()> {
    let length = file.metadata()?.len();
    file.write_all(record).inspect_err(|_| drop(file.set_len(length)))
}
