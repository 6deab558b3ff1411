//! Stores the logs of many new sessions, all or none.
//!
//! The logs are written into a draft folder, whose rename is the moment that they all exist. They are then moved to
//! their places, and a start after a crash finishes that move.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use reasonix_base::{errors::storage_problem, files::sync_folder};
use reasonix_proto::{Problem, SessionId};

use crate::format::LogHeader;

const DRAFT_FOLDER: &str = "batch.draft";
const WHOLE_FOLDER: &str = "batch";

/// The logs of new sessions, none of which exists until [`Self::commit`].
pub struct LogBatch<'a> {
    root: &'a Path,
    /// Only one batch is written at a time.
    _turn: std::sync::MutexGuard<'a, ()>,
}

impl<'a> LogBatch<'a> {
    pub(crate) fn begin(root: &'a Path, turn: std::sync::MutexGuard<'a, ()>) -> Result<Self, Problem> {
        let begun = finish(root).and_then(|()| fs::create_dir(root.join(DRAFT_FOLDER)));
        begun.map(|()| Self { root, _turn: turn }).map_err(|error| storage_problem(root, error))
    }

    /// Writes one log, which begins with `lines`, and gives its size.
    pub fn write(&self, id: SessionId, lines: &[u8]) -> Result<u64, Problem> {
        let path = self.root.join(format!("{DRAFT_FOLDER}/{id}.jsonl"));
        let content = [&LogHeader::line(Vec::new())[..], lines].concat();
        let write = || {
            let mut file = File::create(&path)?;
            file.write_all(&content)?;
            // Linux can sync them all at once.
            if cfg!(target_os = "linux") { Ok(()) } else { file.sync_data() }
        };
        write().map(|()| content.len() as u64).map_err(|error| storage_problem(&path, error))
    }

    /// Makes all the sessions exist. They have no marks, so the caller must put them in the catalogue.
    pub fn commit(self) -> Result<(), Problem> {
        let commit = || {
            reasonix_base::files::sync_file_system(self.root)?;
            fs::rename(self.root.join(DRAFT_FOLDER), self.root.join(WHOLE_FOLDER))?;
            sync_folder(self.root)?;
            finish(self.root)
        };
        commit().map_err(|error| storage_problem(self.root, error))
    }
}

impl Drop for LogBatch<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.root.join(DRAFT_FOLDER));
    }
}

/// Moves the logs of a whole batch to their places, and drops a batch that is not whole.
pub(crate) fn finish(root: &Path) -> io::Result<()> {
    let _ = fs::remove_dir_all(root.join(DRAFT_FOLDER));
    let (whole, sessions) = (root.join(WHOLE_FOLDER), root.join("sessions"));
    let Ok(logs) = fs::read_dir(&whole) else { return Ok(()) };
    for log in logs.collect::<io::Result<Vec<_>>>()? {
        fs::rename(log.path(), sessions.join(log.file_name()))?;
    }
    sync_folder(&sessions)?;
    fs::remove_dir(whole)
}
