//! What the Unix and the Windows file functions share.

use std::{
    ffi::OsStr,
    fs::File,
    io,
    io::{ErrorKind, Read},
};

use crate::content_id::content_id;

/// The size of the largest file that is read whole.
pub const MAX_BYTES: u64 = 64 << 20;

/// Turns the error for a file that does not exist into `None`.
pub(super) fn none_if_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Reads a whole file, unless it has more than `max_bytes`.
pub(super) fn read_up_to(file: File, max_bytes: u64) -> io::Result<Vec<u8>> {
    let len = file.metadata()?.len();
    if len > max_bytes {
        return Err(io::Error::other(format!("it is over {} MiB; use grep, or a command, on it", max_bytes >> 20)));
    }
    let mut bytes = Vec::with_capacity(len as usize + 1);
    file.take(max_bytes).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The name under which a file's next version is written, before it takes the file's place.
///
/// The name follows from the file's own, so that a draft which a crash left behind can be found.
pub(super) fn draft_name(file_name: &OsStr) -> String {
    format!(".rx-{}.tmp", content_id(file_name.as_encoded_bytes()))
}

/// Hashes a file's metadata into a stamp, which is never 0 or 1.
pub(super) fn stamp_from<const N: usize>(metadata: [u64; N]) -> u64 {
    content_id(metadata.map(u64::to_le_bytes).as_flattened()).0 as u64 | 2
}
