//! What is particular to Unix: keeping the socket to one user, and that user's shell.

use std::{
    collections::HashSet,
    env,
    fs::{self, DirBuilder, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use interprocess::local_socket::{tokio::Stream, traits::StreamCommon};
use rustix::process::geteuid;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::Command,
    time::timeout,
};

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

/// This process's `PATH`, with that of the user's login shell before it. A service and a command under `ssh` start with
/// a bare one.
pub async fn widened_path() -> Option<String> {
    const MARK: &str = "the path is ";
    let mut shell = Command::new(env::var_os("SHELL").unwrap_or("/bin/sh".into()));
    // Interactive, since version managers add themselves only to such a shell. `sh` says it alike under fish.
    shell.args(["-i", "-l", "-c", &format!("/bin/sh -c 'echo; echo \"{MARK}$PATH\"'")]);
    shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0).kill_on_drop(true);
    let mut shell = shell.spawn().ok()?;
    let mut lines = BufReader::new(shell.stdout.take()?.take(1 << 20)).split(b'\n');
    let said = async {
        loop {
            if let Some(path) = lines.next_segment().await.ok()??.strip_prefix(MARK.as_bytes()) {
                return String::from_utf8(path.into()).ok();
            }
        }
    };
    let (login, own) = (timeout(Duration::from_secs(5), said).await.ok()??, env::var("PATH").unwrap_or_default());
    let mut seen = HashSet::new();
    let folders = login.split(':').chain(own.split(':')).filter(|folder| !folder.is_empty() && seen.insert(*folder));
    Some(folders.collect::<Vec<_>>().join(":"))
}
