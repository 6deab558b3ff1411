//! Names bytes by their hash.

use reasonix_proto::BlobId;

/// The first 128 bits of the BLAKE3 hash of `bytes`.
pub fn content_id(bytes: &[u8]) -> BlobId {
    let mut first = [0; 16];
    blake3::Hasher::new().update(bytes).finalize_xof().fill(&mut first);
    BlobId(u128::from_be_bytes(first))
}
