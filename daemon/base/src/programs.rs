//! Finds programs: the user's, and our own.

use std::{env, ffi::OsStr, io, path::PathBuf};

/// The executable of this name on `search_path`, which has the form of `PATH`.
///
/// It looks only in absolute folders, since a model could fill a relative one with programs of its own.
pub fn find_program(name: &str, search_path: Option<&OsStr>) -> Option<PathBuf> {
    let absolute_folders =
        env::join_paths(env::split_paths(search_path?).filter(|folder| folder.is_absolute())).ok()?;
    if absolute_folders.is_empty() {
        return None;
    }
    which::which_in_global(name, Some(absolute_folders)).ok()?.next()
}

/// On Linux it still leads to the running program after an upgrade has replaced its file.
pub fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { env::current_exe() }
}
