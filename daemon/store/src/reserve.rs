//! Space that is set aside, so that a session can still record a call's result when the disk fills.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use reasonix_base::{
    durable::write_whole,
    errors::{is_disk_full, storage_problem},
};
use reasonix_proto::Problem;

const RESERVE_BYTES: usize = 1 << 20;

/// A file that is deleted to make room when the disk is full, and written again when there is room.
pub struct DiskReserve {
    folder: PathBuf,
    is_spent: AtomicBool,
}

impl DiskReserve {
    pub(crate) fn in_folder(folder: &Path) -> Self {
        let is_whole = fs::metadata(folder.join("reserve")).is_ok_and(|file| file.len() == RESERVE_BYTES as u64);
        Self { folder: folder.into(), is_spent: AtomicBool::new(!is_whole) }
    }

    /// While it is spent, no new work may start.
    pub fn is_spent(&self) -> bool {
        self.is_spent.load(Ordering::Relaxed)
    }

    /// Frees the space. Returns false if it had been freed already.
    pub(crate) fn spend(&self) -> bool {
        let was_there = !self.is_spent.swap(true, Ordering::Relaxed);
        if was_there {
            let _ = fs::remove_file(self.folder.join("reserve"));
        }
        was_there
    }

    /// Sets the space aside again if it was spent, which fails while the disk is still full.
    pub fn restore(&self) -> Result<(), Problem> {
        if self.is_spent() {
            // The bytes are random, or a file system that compresses would set nothing aside.
            let mut filler = vec![0; RESERVE_BYTES];
            fastrand::fill(&mut filler);
            write_whole(&self.folder.join("reserve"), &filler).map_err(|error| storage_problem(&self.folder, error))?;
            self.is_spent.store(false, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Tries a write as large as the reserve. It tells whether another program, such as git, failed for lack of space,
    /// which such programs do not report in a way that can be relied on.
    pub fn is_disk_nearly_full(&self) -> bool {
        tempfile::tempfile_in(&self.folder)
            .and_then(|mut probe| probe.write_all(&vec![1; RESERVE_BYTES]))
            .is_err_and(|error| is_disk_full(&error))
    }
}
