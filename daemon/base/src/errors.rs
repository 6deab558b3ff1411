//! Turns errors of the system and of libraries into words for people.

use std::{
    io::{self, ErrorKind},
    path::Path,
};

use reasonix_proto::{Code, Problem};

/// The message of the last error in the chain of sources, which is usually the most specific.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}

/// Whether a write failed for lack of room: a full disk, a spent quota or a limit on file size.
pub fn is_disk_full(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge)
}

/// The error for a file of ours that could not be read or written.
pub fn storage_problem(path: &Path, error: io::Error) -> Problem {
    let path = path.display();
    if is_disk_full(&error) {
        Problem::new(Code::Storage, format!("the disk is full: cannot write to {path}"), "Free some space there.")
    } else {
        Problem::new(Code::Storage, format!("cannot use {path}: {error}"), "Check that file and its disk.")
    }
}
