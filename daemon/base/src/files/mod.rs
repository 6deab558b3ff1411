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
    copy_link, discard_draft, identity, is_fresh, mode, open, read, read_start, remove, remove_empty_folders, rename,
    resolve, restore_snapshot, snapshot, stamp, sync_folder, write, write_private,
};
