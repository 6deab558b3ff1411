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
/// Those of the [`BUILD_FOLDERS`] that people also keep results and data in, so that their content must decide.
const AMBIGUOUS_FOLDERS: [&str; 3] = ["bin", "lib", "out"];
/// How many files of such a folder are looked at.
const SAMPLED_FILES: usize = 200;
/// What the names of a build's files end in, after the last dot.
const BUILT_EXTENSIONS: &[&str] = &[
    "a", "cjs", "class", "css", "d", "dll", "dylib", "exe", "html", "jar", "js", "map", "mjs", "o", "pdb", "py", "pyc",
    "so", "ts", "wasm",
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
            || is_folder
                && BUILD_FOLDERS.iter().chain(OUTPUT_FOLDERS).any(|known| name == *known)
                && (!AMBIGUOUS_FOLDERS.contains(&&*name) || is_mostly_built(path)));
    // A source folder that is built in place has the files of a build too.
    let signs = if state == IgnoreState::Ignored { &SIGNS_OF_OUTPUT[..] } else { &SIGNS_OF_OUTPUT[..1] };
    is_ignored_output
        || is_folder
            && (name == "__pycache__"
                || name == ".venv"
                || is_dependency_folder(path, state)
                || signs.iter().any(|sign| path.join(sign).exists()))
}

/// Whether at least half of a folder's files are programs, or code of a kind that builds write.
fn is_mostly_built(folder: &Path) -> bool {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    let is_built = |file: &Path| match file.extension() {
        Some(extension) => BUILT_EXTENSIONS.iter().any(|known| extension == *known),
        None => reasonix_base::files::mode(file).is_some_and(|mode| mode & 0o100 != 0),
    };
    let verdicts: Vec<bool> =
        walk.filter(|entry| !entry.path().is_dir()).take(SAMPLED_FILES).map(|entry| is_built(entry.path())).collect();
    !verdicts.is_empty() && verdicts.iter().filter(|is_built| **is_built).count() * 2 >= verdicts.len()
}
