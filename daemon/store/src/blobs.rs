//! Compressed content, stored once under its hash.

use std::{
    collections::{HashMap, HashSet},
    fs,
    fs::File,
    io,
    io::{ErrorKind, Write},
    path::PathBuf,
    sync::{Arc, RwLock},
    time::SystemTime,
};

use reasonix_base::{content_id, errors::storage_problem, files::sync_folder};
use reasonix_proto::{BlobId, Problem};
use tempfile::{NamedTempFile, TempPath};

/// Past this many files, one sync of the whole file system is quicker than one for each.
#[cfg(target_os = "linux")]
const MANY_FILES: usize = 64;

/// A folder of blobs. Clones share it.
#[derive(Debug, Clone)]
pub struct Blobs {
    folder: PathBuf,
    /// Keeps a blob from being swept between the look at its time and its removal.
    sweeping: Arc<RwLock<()>>,
}

/// Blobs that are stored together. A blob gets its name only once its content is on disk.
pub struct BlobBatch {
    blobs: Blobs,
    drafts: HashMap<BlobId, TempPath>,
}

impl Blobs {
    /// The blobs in `folder`, which must exist.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, sweeping: Arc::default() }
    }

    /// Begins to store several blobs that share their syncs.
    pub fn batch(&self) -> BlobBatch {
        BlobBatch { blobs: self.clone(), drafts: HashMap::new() }
    }

    /// Stores one blob. On return its content is on disk, so an event may name it.
    pub fn put(&self, bytes: &[u8]) -> Result<BlobId, Problem> {
        let mut batch = self.batch();
        let id = batch.put(bytes)?;
        batch.finish().map(|()| id)
    }

    /// Whether a blob is stored. Asking counts as a use, since the asker is about to name the blob in a log.
    pub fn has(&self, id: BlobId) -> bool {
        let _unswept = self.sweeping.read();
        File::options().write(true).open(self.path(id)).and_then(|file| file.set_modified(SystemTime::now())).is_ok()
    }

    /// Removes what is neither wanted nor used since `since`, and returns the files and bytes freed.
    pub fn sweep(&self, wanted: &HashSet<BlobId>, since: SystemTime) -> (u64, u64) {
        let is_wanted = |entry: &fs::DirEntry| {
            BlobId::try_from(entry.file_name().to_string_lossy().into_owned()).is_ok_and(|id| wanted.contains(&id))
        };
        let remove = |entry: fs::DirEntry| {
            let _alone = self.sweeping.write();
            let file = entry.metadata().ok().filter(|file| file.modified().is_ok_and(|time| time < since))?;
            fs::remove_file(entry.path()).ok().map(|()| file.len())
        };
        let unwanted = fs::read_dir(&self.folder).into_iter().flatten().flatten().filter(|entry| !is_wanted(entry));
        unwanted.filter_map(remove).fold((0, 0), |(files, bytes), len| (files + 1, bytes + len))
    }

    /// A blob's content, which is checked against its hash.
    pub fn get(&self, id: BlobId) -> Result<Vec<u8>, Problem> {
        let path = self.path(id);
        let checked = |bytes: Vec<u8>| {
            if content_id(&bytes) == id {
                Ok(bytes)
            } else {
                Err(io::Error::new(ErrorKind::InvalidData, "its content is damaged"))
            }
        };
        File::open(&path).and_then(zstd::decode_all).and_then(checked).map_err(|error| storage_problem(&path, error))
    }

    fn path(&self, id: BlobId) -> PathBuf {
        self.folder.join(id.to_string())
    }
}

impl BlobBatch {
    /// Adds content to the batch. No event may name it before [`Self::finish`] has returned.
    pub fn put(&mut self, bytes: &[u8]) -> Result<BlobId, Problem> {
        let (id, folder) = (content_id(bytes), &self.blobs.folder);
        if !self.drafts.contains_key(&id) && !self.blobs.has(id) {
            let draft = NamedTempFile::new_in(folder).and_then(|mut draft| {
                draft.as_file_mut().write_all(&zstd::bulk::compress(bytes, 1)?)?;
                Ok(draft.into_temp_path())
            });
            self.drafts.insert(id, draft.map_err(|error| storage_problem(folder, error))?);
        }
        Ok(id)
    }

    /// Puts the whole batch on disk.
    pub fn finish(self) -> Result<(), Problem> {
        let Self { blobs, drafts } = self;
        let store = || {
            match drafts.len() {
                0 => return Ok(()),
                #[cfg(target_os = "linux")]
                MANY_FILES.. => rustix::fs::syncfs(File::open(&blobs.folder)?)?,
                _ => drafts.values().try_for_each(|draft| File::options().write(true).open(draft)?.sync_data())?,
            }
            drafts.into_iter().try_for_each(|(id, draft)| draft.persist(blobs.path(id)))?;
            sync_folder(&blobs.folder)
        };
        store().map_err(|error| storage_problem(&blobs.folder, error))
    }
}
