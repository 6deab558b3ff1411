//! A bounded look at the workspace, taken once, which saves the model its first few steps.

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use ignore::WalkBuilder;
use reasonix_workspace::git::{GitStatus, RepositoryAccess};

/// If `git status` takes longer than this, the summary goes without it.
const GIT_TIMEOUT: Duration = Duration::from_secs(2);
const NAMES_PER_FOLDER: usize = 40;
/// No more of a folder's entries than this are looked at.
const MAX_ENTRIES_READ: usize = 10_000;
/// With no more bytes than this left, no further folder is listed.
const MIN_LINE_BYTES: usize = 40;
/// The files that give a project's build system away, each with that system's name.
const BUILD_FILES: &[(&str, &str)] = &[
    ("Cargo.toml", "cargo"),
    ("go.mod", "go"),
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("package.json", "node"),
    ("deno.json", "deno"),
    ("uv.lock", "uv"),
    ("poetry.lock", "poetry"),
    ("pyproject.toml", "python"),
    ("requirements.txt", "pip"),
    ("pom.xml", "maven"),
    ("build.gradle", "gradle"),
    ("build.gradle.kts", "gradle"),
    ("CMakeLists.txt", "cmake"),
    ("meson.build", "meson"),
    ("MODULE.bazel", "bazel"),
    ("Gemfile", "bundler"),
    ("composer.json", "composer"),
    ("mix.exs", "mix"),
    ("Package.swift", "swift"),
    ("build.zig", "zig"),
    ("Makefile", "make"),
    ("justfile", "just"),
];

/// The summary for the prefix, of about `room` bytes.
///
/// `location` tells the model where the workspace is, `status` is what [`git_status`] gave, and `may_show` says whether the model may know of a file.
pub fn summary(
    root: &Path,
    location: &str,
    status: Option<&str>,
    room: usize,
    may_show: &dyn Fn(&Path) -> bool,
) -> String {
    let mut lines = vec![
        format!("Workspace: {location}"),
        format!("Platform: {} {}", std::env::consts::OS, std::env::consts::ARCH),
    ];
    if let Some(shell) = reasonix_sandbox::other_shell() {
        lines.push(format!("Shell: {shell}, also for the bash tool"));
    }
    let found = BUILD_FILES.iter().filter(|(name, _)| root.join(name).is_file());
    let tools: Vec<String> = found.map(|(name, tool)| format!("{tool} ({name})")).collect();
    if !tools.is_empty() {
        lines.push(format!("Build: {}", tools.join(", ")));
    }
    if let Some((branch, changes)) = status.and_then(|status| status.strip_prefix("## ")?.split_once('\n')) {
        // Each line reads `XY PATH`, or `XY OLD -> NEW`.
        let is_shown = |line: &&str| {
            line.get(3..).unwrap_or_default().split(" -> ").all(|name| may_show(&root.join(name.trim_matches('"'))))
        };
        let changes: Vec<String> = changes.lines().filter(is_shown).map(|line| line.trim().into()).collect();
        let state = if changes.is_empty() { "clean".into() } else { join_within(&changes, room / 4) };
        lines.push(format!("Git: {branch}; {state}"));
    }
    // The first two lines do not count, so that the length of the workspace's path does not change what is listed.
    let room_left = room.saturating_sub(lines[2..].concat().len());
    lines.extend(folder_lines(root, room_left, may_show));
    format!("<environment note=\"as it was when this session began\">\n{}\n</environment>", lines.join("\n"))
}

/// What `git status --porcelain --branch` prints. `None` if there is no repository, or git fails or is slow.
pub async fn git_status(repository: RepositoryAccess) -> Option<String> {
    if !repository.checkout.join(".git").exists() {
        return None;
    }
    let GitStatus { git: mut status, scratch: _scratch } =
        reasonix_base::blocking(move || GitStatus::of(repository)).await.ok()?;
    status.args(["--branch", "--no-ahead-behind"]);
    let output = tokio::process::Command::from(status).stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(GIT_TIMEOUT, output).await.ok()?.ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into())
}

/// A line for each folder, the nearest to `root` first, for as long as there is room.
fn folder_lines(root: &Path, mut room: usize, may_show: &dyn Fn(&Path) -> bool) -> Vec<String> {
    let mut lines = Vec::new();
    let mut unvisited = VecDeque::from([root.to_owned()]);
    while room > MIN_LINE_BYTES
        && let Some(folder) = unvisited.pop_front()
    {
        let FolderListing { subfolders, files } = FolderListing::of(&folder, may_show);
        let subfolder_names = subfolders.iter().map(|path| escaped_name(path) + "/");
        let names: Vec<String> = subfolder_names.chain(files.iter().map(|path| escaped_name(path))).collect();
        let line = if folder == root {
            format!("Files: {}", join_within(&names, room / 2))
        } else {
            let relative = folder.strip_prefix(root).unwrap_or(&folder);
            format!("{}/: {}", relative.to_string_lossy().escape_debug(), join_within(&names, room / 3))
        };
        room = room.saturating_sub(line.len());
        if !names.is_empty() {
            lines.push(line);
        }
        let is_worth_listing = |path: &PathBuf| !escaped_name(path).starts_with('.') && !path.ends_with("node_modules");
        unvisited.extend(subfolders.into_iter().filter(is_worth_listing).take(NAMES_PER_FOLDER));
    }
    lines
}

/// The entries of one folder that git would not ignore, sorted.
#[derive(Default)]
struct FolderListing {
    subfolders: Vec<PathBuf>,
    files: Vec<PathBuf>,
}

impl FolderListing {
    fn of(folder: &Path, may_show: &dyn Fn(&Path) -> bool) -> Self {
        let walk = WalkBuilder::new(folder).max_depth(Some(1)).hidden(false).require_git(false).build();
        let entries = walk.flatten().filter(|entry| entry.depth() == 1 && entry.file_name() != ".git");
        let mut listing = Self::default();
        for entry in entries.take(MAX_ENTRIES_READ).filter(|entry| may_show(entry.path())) {
            if entry.file_type().is_some_and(|file_type| file_type.is_dir()) {
                listing.subfolders.push(entry.into_path());
            } else {
                listing.files.push(entry.into_path());
            }
        }
        listing.subfolders.sort();
        listing.files.sort();
        listing
    }
}

/// A file's name, escaped so that it cannot start a line of its own.
fn escaped_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().escape_debug().to_string()
}

/// Joins as many names as fit in about `room` bytes, and says how many more there are.
fn join_within(names: &[String], room: usize) -> String {
    let mut used = 0;
    let fits = |name: &&String| {
        used += name.len() + 2;
        used <= room
    };
    let mut shown: Vec<String> = names.iter().take(NAMES_PER_FOLDER).take_while(fits).cloned().collect();
    if shown.len() < names.len() {
        shown.push(format!("{} more", names.len() - shown.len()));
    }
    shown.join(", ")
}
