//! Reads and writes the user's files, keeping all that was not asked to change: mode, owner, attributes and links.
//!
//! Pass every path through [`resolve`] first. The other functions do not follow symbolic links, so that the path which
//! the gate judged is the path that is used.

mod common;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

pub use common::MAX_BYTES;
pub use platform::{
    change_mode, discard_draft, free_bytes, give_owner_access, identity, is_fresh, make_link, make_link_like, mode,
    open, read, read_start, remove, remove_empty_folders, rename, resolve, resolve_with, restore_snapshot,
    set_umask_for, snapshot, stamp, sync_file_system, sync_folder, write, write_private, write_unsynced,
};
