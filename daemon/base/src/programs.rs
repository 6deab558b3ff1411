//! Finds programs: the user's, and our own.

use std::{env, ffi::OsStr, io, path::PathBuf};

/// The first executable file of this name on `search_path`, which has the form of `PATH`.
///
/// Only absolute folders are searched, since a model could fill a relative one with programs of its own. On Windows
/// the name may leave out an ending that the daemon's `PATHEXT` lists, such as `.exe` or `.cmd`.
pub fn find_program(name: &str, search_path: Option<&OsStr>) -> Option<PathBuf> {
    let absolute_folders =
        env::join_paths(env::split_paths(search_path?).filter(|folder| folder.is_absolute())).ok()?;
    // `which` would take an empty search path for the current folder.
    if absolute_folders.is_empty() {
        return None;
    }
    which::which_in_global(name, Some(absolute_folders)).ok()?.next()
}

/// The path by which this process can start its own program again.
///
/// On Linux the path still leads to the running program after an upgrade has replaced its file.
pub fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { env::current_exe() }
}

#[cfg(all(test, unix))]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    use super::*;

    /// Looks for `tool` on `search_path`, in which `ROOT` is a folder of samples and `RELATIVE` a relative path to it.
    #[track_caller]
    fn check(search_path: &str, expected_folder: Option<&str>) {
        let root = tempfile::tempdir().unwrap();
        for (folder, mode) in [("first", 0o755), ("second", 0o755), ("not-executable", 0o644)] {
            let tool = root.path().join(folder).join("tool");
            fs::create_dir(root.path().join(folder)).unwrap();
            fs::write(&tool, "").unwrap();
            fs::set_permissions(tool, fs::Permissions::from_mode(mode)).unwrap();
        }
        fs::create_dir_all(root.path().join("folder/tool")).unwrap();
        let absolute = root.path().to_str().unwrap();
        let relative = "../".repeat(env::current_dir().unwrap().components().count()) + absolute;
        assert!(fs::exists(format!("{relative}/first/tool")).unwrap());

        let search_path = search_path.replace("ROOT", absolute).replace("RELATIVE", &relative);
        let expected = expected_folder.map(|folder| root.path().join(folder).join("tool"));
        assert_eq!(find_program("tool", Some(search_path.as_ref())), expected);
    }

    #[test]
    fn the_first_executable_file_wins() {
        check("ROOT/first:ROOT/second", Some("first"));
        check("ROOT/missing:ROOT/not-executable:ROOT/folder:ROOT/second", Some("second"));
        check("ROOT/not-executable", None);
    }

    #[test]
    fn relative_folders_are_never_searched() {
        check("RELATIVE/first", None);
        check(":.:RELATIVE/first:ROOT/second", Some("second"));
        check("", None);
        assert_eq!(find_program("sh", None), None);
    }
}
