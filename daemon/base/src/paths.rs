//! Small questions about paths.

use std::path::Path;

use crate::files;

/// A path as the model, git and rules write it.
pub fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

pub fn from_home(word: &str, home: Option<&Path>) -> String {
    word.strip_prefix("~/").zip(home).map_or(word.into(), |(rest, home)| home.join(rest).to_string_lossy().into())
}

/// How many folders a write to `path` would have to make.
pub fn missing_folders(path: &Path) -> usize {
    path.ancestors().skip(1).take_while(|folder| !folder.exists()).count()
}

/// `None` if nothing is there.
pub fn stamp_at(path: &Path) -> Option<u64> {
    std::fs::metadata(path).ok().as_ref().map(files::stamp)
}
