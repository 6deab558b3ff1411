//! Small questions about paths.

use std::path::Path;

use crate::files;

/// A path with `/` between its parts on every platform, as the model, git and rules write it.
pub fn with_forward_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Replaces a leading `~/` with the home folder, if that is known.
pub fn expand_home(path: &str, home: Option<&Path>) -> String {
    match (path.strip_prefix("~/"), home) {
        (Some(rest), Some(home)) => home.join(rest).to_string_lossy().into(),
        _ => path.into(),
    }
}

/// How many folders a write to `path` would have to make.
pub fn count_missing_folders(path: &Path) -> usize {
    path.ancestors().skip(1).take_while(|folder| !folder.exists()).count()
}

/// The [stamp](files::stamp) of the file that `path` leads to, or `None` if there is none.
pub fn stamp_at(path: &Path) -> Option<u64> {
    std::fs::metadata(path).ok().as_ref().map(files::stamp)
}
