//! Small questions about paths.

use std::path::{Path, PathBuf};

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

/// Replaces the folder `from` with `to` wherever a path in `text` starts with it.
pub fn repoint(text: &str, from: &Path, to: &Path) -> String {
    let (from, to) = (from.to_string_lossy(), to.to_string_lossy());
    let is_part_of_name = |c: char| c.is_alphanumeric() || "._-~".contains(c);
    let mut repointed = String::new();
    let mut copied_up_to = 0;
    for (start, _) in text.match_indices(&*from) {
        let (before, after) = (&text[..start], &text[start + from.len()..]);
        let follows_option = ["-I", "-L"].iter().any(|option| before.ends_with(option));
        let starts_a_path = follows_option || !before.ends_with(is_part_of_name);
        // The new folder may be inside the old one, and a path that leads there already is right.
        if starts_a_path
            && !after.starts_with(is_part_of_name)
            && !(to.len() > from.len() && text[start..].starts_with(&*to))
        {
            repointed.extend([&text[copied_up_to..start], &to]);
            copied_up_to = start + from.len();
        }
    }
    repointed + &text[copied_up_to..]
}

/// `path` with its leading folder `from` replaced by `to`. `None` if it is not inside `from`.
pub fn moved(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(to.iter().chain(path.strip_prefix(from).ok()?).collect())
}

/// Whether each part of `path` is spelled on disk exactly as it is here. On a case-insensitive disk, any
/// spelling leads to the file.
pub fn has_exact_name(root: &Path, path: &str) -> bool {
    let file = root.join(path);
    file.ancestors().take_while(|part| *part != root).all(|part| {
        let mut entries = part.parent().into_iter().flat_map(std::fs::read_dir).flatten().flatten();
        entries.any(|entry| Some(&*entry.file_name()) == part.file_name())
    })
}

/// Whether `path`, which need not exist, is reached through no link.
pub fn is_reached_directly(path: &Path) -> bool {
    files::resolve(path).is_ok_and(|real| real == path)
}

/// How many folders a write to `path` would have to make.
pub fn count_missing_folders(path: &Path) -> usize {
    path.ancestors().skip(1).take_while(|folder| !folder.exists()).count()
}

/// The [stamp](files::stamp) of the file that `path` leads to, or `None` if there is none.
pub fn stamp_at(path: &Path) -> Option<u64> {
    std::fs::metadata(path).ok().as_ref().map(files::stamp)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_that_start_with_the_folder_are_repointed() {
        for (text, expected) in [
            ("/app", "/app/.rx/1"),
            ("#!/app/bin/python", "#!/app/.rx/1/bin/python"),
            ("/app/bin:/usr/app:/app", "/app/.rx/1/bin:/usr/app:/app/.rx/1"),
            ("'file:///app' -I/app/x", "'file:///app/.rx/1' -I/app/.rx/1/x"),
            ("/apple /app-2 /app.d ./app ~/app", "/apple /app-2 /app.d ./app ~/app"),
            ("/app/.rx/1/src", "/app/.rx/1/src"),
        ] {
            assert_eq!(repoint(text, "/app".as_ref(), "/app/.rx/1".as_ref()), expected);
        }
    }
}
