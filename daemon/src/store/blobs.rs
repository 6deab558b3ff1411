//! Compressed content, stored once under its hash.

use std::{
    fs::File,
    io::{self, ErrorKind},
    path::PathBuf,
};

use reasonix_proto::{BlobId, Problem};

use super::{problem, write_whole};

pub fn content_id(bytes: &[u8]) -> BlobId {
    let mut first = [0; 16];
    blake3::Hasher::new().update(bytes).finalize_xof().fill(&mut first);
    BlobId(u128::from_be_bytes(first))
}

#[derive(Debug, Clone)]
pub struct Blobs {
    folder: PathBuf,
}

impl Blobs {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// On return the content is on disk, so an event may name it.
    pub fn put(&self, bytes: &[u8]) -> Result<BlobId, Problem> {
        let id = content_id(bytes);
        let path = self.path(id);
        if !path.exists() {
            let packed = zstd::bulk::compress(bytes, 1);
            packed.and_then(|packed| write_whole(&path, &packed)).map_err(|error| problem(&self.folder, error))?;
        }
        Ok(id)
    }

    pub fn get(&self, id: BlobId) -> Result<Vec<u8>, Problem> {
        let path = self.path(id);
        let checked = |bytes: Vec<u8>| match content_id(&bytes) == id {
            true => Ok(bytes),
            false => Err(io::Error::new(ErrorKind::InvalidData, "its content is damaged")),
        };
        File::open(&path).and_then(zstd::decode_all).and_then(checked).map_err(|error| problem(&path, error))
    }

    fn path(&self, id: BlobId) -> PathBuf {
        self.folder.join(id.to_string())
    }
}
