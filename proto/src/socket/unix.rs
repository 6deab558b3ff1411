//! Keeps the socket to one user on Unix: folder modes and peer credentials.

use std::{
    fs::{self, DirBuilder, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use interprocess::local_socket::{tokio::Stream, traits::StreamCommon};
use rustix::process::geteuid;

/// `sun_path` holds 104 bytes on macOS, the least of any platform.
const LONGEST_SOCKET_PATH: usize = 100;

pub(super) fn socket_path(data: &Path) -> PathBuf {
    let usual = data.join("reasonixd.sock");
    if usual.as_os_str().len() <= LONGEST_SOCKET_PATH {
        return usual;
    }
    // Not `TMPDIR`: every client must arrive at the same path, whatever its environment.
    let hash = blake3::hash(data.as_os_str().as_encoded_bytes()).to_hex();
    format!("/tmp/reasonixd-{}/{}.sock", geteuid().as_raw(), &hash[..24]).into()
}

/// Makes a folder that only this user can enter. One that someone else made is refused.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let user = geteuid().as_raw();
    let folder = fs::metadata(path)?;
    if fs::symlink_metadata(path)?.uid() != user || folder.uid() != user {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it belongs to another user"));
    }
    if folder.mode() & 0o077 != 0 {
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
    }
    Ok(())
}

/// Whether the process at the other end runs as this user.
pub fn is_our_user(stream: &Stream) -> bool {
    stream.peer_creds().is_ok_and(|peer| peer.euid() == Some(geteuid().as_raw()))
}
