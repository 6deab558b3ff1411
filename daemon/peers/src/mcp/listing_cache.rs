//! A server's listing on disk, so that a session need not start the server to learn what it offers.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};

use reasonix_base::{blocking, files, lock};

use super::listing::McpListing;

/// When a listing is older than this, a session starts the server in the background, to see whether it has changed.
const MAX_AGE: Duration = Duration::from_secs(24 * 3600);

/// One cached listing. It can be had again from the server, so a file that is damaged or cannot be written is no error.
pub(super) struct ListingCache {
    file: PathBuf,
    /// The file's content, which is read at its first use.
    listing: OnceLock<Mutex<Option<Arc<McpListing>>>>,
}

impl ListingCache {
    pub(super) fn new(file: PathBuf) -> Self {
        Self { file, listing: OnceLock::new() }
    }

    fn loaded(&self) -> &Mutex<Option<Arc<McpListing>>> {
        self.listing
            .get_or_init(|| Mutex::new(fs::read(&self.file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok())))
    }

    pub(super) fn get(&self) -> Option<Arc<McpListing>> {
        lock(self.loaded()).clone()
    }

    pub(super) fn is_old(&self) -> bool {
        is_older(fs::metadata(&self.file), MAX_AGE)
    }

    /// Saves a listing. If the cached one is equal, that same `Arc` is given back, so that nobody takes it for news.
    pub(super) async fn put(&self, listing: McpListing) -> Arc<McpListing> {
        let known = self.get().filter(|known| **known == listing);
        if known.is_none() || self.is_old() {
            let file = self.file.clone();
            let bytes = serde_json::to_vec(&listing).unwrap_or_default();
            let _ = blocking(move || files::write_private(&file, &bytes)).await;
        }
        lock(self.loaded()).insert(known.unwrap_or_else(|| Arc::new(listing))).clone()
    }
}

pub(super) fn is_older(file: std::io::Result<fs::Metadata>, than: Duration) -> bool {
    file.and_then(|file| file.modified()).is_ok_and(|saved| saved.elapsed().is_ok_and(|age| age > than))
}
