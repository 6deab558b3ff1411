//! Reads a folder that is shared copy-on-write as its overlay shows it, without mounting that.

use std::{
    fs::Metadata,
    path::{Path, PathBuf},
};

use reasonix_sandbox::Overlay;

/// What the overlay shows at `inner`, in each layer that has a part in it, the top one first. A file is in one layer,
/// and a folder may be in several. It is empty if the overlay shows nothing there.
pub(crate) fn visible_at(overlay: &Overlay, inner: &Path) -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> = overlay.shared_layers.iter().chain([&overlay.own_layer]).rev().cloned().collect();
    for name in inner {
        let mut visible = Vec::new();
        for path in folders.iter().filter(|folder| !folder.is_symlink()).map(|folder| folder.join(name)) {
            let Ok(metadata) = path.symlink_metadata() else { continue };
            let hides_lower_layers = !metadata.is_dir() || is_opaque(&path);
            if metadata.is_dir() || visible.is_empty() && !is_whiteout(&metadata) {
                visible.push(path);
            }
            if hides_lower_layers {
                break;
            }
        }
        folders = visible;
    }
    folders
}

/// The kernel marks a file that was removed with a device in its place.
fn is_whiteout(metadata: &Metadata) -> bool {
    !metadata.is_file() && !metadata.is_symlink()
}

/// The kernel marks a folder that was removed and made again with an attribute.
#[cfg(target_os = "linux")]
fn is_opaque(folder: &Path) -> bool {
    let mut value = [0];
    rustix::fs::lgetxattr(folder, "user.overlay.opaque", &mut value[..]).is_ok() && value == *b"y"
}

#[cfg(not(target_os = "linux"))]
fn is_opaque(_: &Path) -> bool {
    false
}
