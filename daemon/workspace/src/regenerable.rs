//! Tells what installing or building a project makes, and can make again, from what would be lost with its files.

use std::path::Path;

/// Folders of dependencies, besides those that a file of their own gives away.
const DEPENDENCY_FOLDERS: &[&str] = &[
    "node_modules",
    "bower_components",
    "__pypackages__",
    "vendor",
    "target",
    "deps",
    "_build",
    "Pods",
    ".build",
    ".bundle",
    ".dart_tool",
    ".gradle",
    ".nox",
    ".pixi",
    ".tox",
    ".yarn",
];
/// What a build writes. Scripts often remove such a folder first, which they could not if it were a mount.
pub(crate) const BUILD_FOLDERS: &[&str] =
    &["build", "dist", "lib", "obj", "out", "bin", ".next", ".nuxt", ".svelte-kit"];
/// Single files, and small folders, that installing a project writes among its source.
pub(crate) const GENERATED_NAME_ENDS: &[&str] = &[
    ".egg-info",
    ".so",
    ".pyd",
    ".dylib",
    ".node",
    "_version.py",
    ".pnp.cjs",
    ".pnp.loader.mjs",
    "go.work",
    "go.work.sum",
];
/// What tools make again without being asked. Nobody is told that it is absent.
pub(crate) const CACHES: &[&str] = &[
    "__pycache__",
    ".DS_Store",
    ".coverage",
    ".eslintcache",
    ".hypothesis",
    ".idea",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".turbo",
    ".vscode",
];

/// Other folders that tools write, which a worktree is better off without.
const OUTPUT_FOLDERS: &[&str] = &[
    ".cache",
    "cache",
    "coverage",
    "htmlcov",
    ".angular",
    ".eggs",
    ".nyc_output",
    ".output",
    ".parcel-cache",
    ".pnpm-store",
    ".stack-work",
    ".terraform",
    ".zig-cache",
    "zig-out",
    "dist-newstyle",
    "DerivedData",
    "_site",
    "storybook-static",
];
/// A folder with one of these files is a cache, or a build's own.
const SIGNS_OF_OUTPUT: [&str; 3] = ["CACHEDIR.TAG", "CMakeCache.txt", "build.ninja"];
const COMPILED_NAME_ENDS: &[&str] = &[".o", ".a", ".pyc", ".class", ".tsbuildinfo"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IgnoreState {
    Ignored,
    NotIgnored,
}

/// A name such as `vendor` may be that of source that is not committed yet, unless git ignores it.
pub(crate) fn is_dependency_folder(folder: &Path, state: IgnoreState) -> bool {
    let is_named = |names: &[&str]| names.iter().any(|name| folder.ends_with(name));
    let is_evident = is_named(&["node_modules"])
        || ["pyvenv.cfg", "conda-meta", ".rustc_info.json"].iter().any(|sign| folder.join(sign).exists());
    folder.is_dir() && (is_evident || state == IgnoreState::Ignored && is_named(DEPENDENCY_FOLDERS))
}

/// Whether a file or a folder is of dependencies, a build's output or a cache.
pub(crate) fn can_be_made_again(path: &Path, is_folder: bool, state: IgnoreState) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // An editor's settings are no cache, though a worktree does without them.
    let is_cache = CACHES.contains(&&*name) && ![".idea", ".vscode"].contains(&&*name);
    let is_ignored_output = state == IgnoreState::Ignored
        && (is_cache
            || GENERATED_NAME_ENDS.iter().chain(COMPILED_NAME_ENDS).any(|end| name.ends_with(end))
                && !name.starts_with("go.work")
            || is_folder && BUILD_FOLDERS.iter().chain(OUTPUT_FOLDERS).any(|known| name == *known));
    // A source folder that is built in place has the files of a build too.
    let signs = if state == IgnoreState::Ignored { &SIGNS_OF_OUTPUT[..] } else { &SIGNS_OF_OUTPUT[..1] };
    is_ignored_output
        || is_folder
            && (name == "__pycache__"
                || name == ".venv"
                || is_dependency_folder(path, state)
                || signs.iter().any(|sign| path.join(sign).exists()))
}
