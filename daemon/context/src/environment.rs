//! A bounded look at the workspace, taken once, which saves the model its first few steps.

use std::{collections::VecDeque, path::Path, process::Stdio, time::Duration};

use ignore::WalkBuilder;
use reasonix_workspace::git;

/// A repository in which git is slower goes without its status.
const GIT_PATIENCE: Duration = Duration::from_secs(2);
const NAMES_PER_FOLDER: usize = 40;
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

/// Of about `room` bytes. `shows` says which files the model may know of.
pub fn summary(root: &Path, status: Option<&str>, room: usize, shows: &dyn Fn(&Path) -> bool) -> String {
    let mut lines = vec![
        format!("Workspace: {}", root.display()),
        format!("Platform: {} {}", std::env::consts::OS, std::env::consts::ARCH),
    ];
    lines.extend(reasonix_sandbox::other_shell().map(|shell| format!("Shell: {shell}, also for the bash tool")));
    let found = BUILD_FILES.iter().filter(|(name, _)| root.join(name).is_file());
    let tools: Vec<String> = found.map(|(name, tool)| format!("{tool} ({name})")).collect();
    lines.extend((!tools.is_empty()).then(|| format!("Build: {}", tools.join(", "))));
    if let Some((branch, changes)) = status.and_then(|status| status.strip_prefix("## ")?.split_once('\n')) {
        let is_shown = |line: &&str| {
            line.get(3..).unwrap_or_default().split(" -> ").all(|name| shows(&root.join(name.trim_matches('"'))))
        };
        let changes: Vec<String> = changes.lines().filter(is_shown).map(|line| line.trim().into()).collect();
        let state = if changes.is_empty() { "clean".into() } else { listed(&changes, room / 4) };
        lines.push(format!("Git: {branch}; {state}"));
    }
    lines.extend(tree(root, room.saturating_sub(lines[2..].concat().len()), shows));
    format!("<environment note=\"as it was when this session began\">\n{}\n</environment>", lines.join("\n"))
}

pub async fn git_status(root: &Path) -> Option<String> {
    let root = root.join(".git").exists().then(|| root.to_owned())?;
    let mut status = reasonix_base::blocking(move || git::filtered(&root)).await;
    status.args([
        "-c",
        "core.quotePath=false",
        "status",
        "--porcelain",
        "--branch",
        "--no-ahead-behind",
        "--ignore-submodules=all",
    ]);
    let output = tokio::process::Command::from(status).stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(GIT_PATIENCE, output).await.ok()?.ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into())
}

/// A line for each folder, the nearest first, for as long as there is room.
fn tree(root: &Path, mut room: usize, shows: &dyn Fn(&Path) -> bool) -> Vec<String> {
    let (mut lines, mut unvisited) = (Vec::new(), VecDeque::from([root.to_owned()]));
    while let Some(folder) = unvisited.pop_front().filter(|_| room > 40) {
        let walk = WalkBuilder::new(&folder).max_depth(Some(1)).hidden(false).require_git(false).build();
        let entries = walk.flatten().filter(|entry| entry.depth() == 1 && entry.file_name() != ".git").take(10_000);
        let mut entries: Vec<_> = entries
            .map(|entry| (!entry.file_type().is_some_and(|kind| kind.is_dir()), entry.into_path()))
            .filter(|(_, path)| shows(path))
            .collect();
        entries.sort();
        let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().escape_debug().to_string();
        let names: Vec<String> =
            entries.iter().map(|(is_file, path)| name(path) + if *is_file { "" } else { "/" }).collect();
        let label = folder
            .strip_prefix(root)
            .ok()
            .filter(|_| folder != root)
            .map_or("Files".into(), |inner| format!("{}/", inner.to_string_lossy().escape_debug()));
        let line = format!("{label}: {}", listed(&names, if folder == root { room / 2 } else { room / 3 }));
        room = room.saturating_sub(line.len());
        lines.extend((!names.is_empty()).then_some(line));
        let is_worth_it = |path: &Path| !name(path).starts_with('.') && !path.ends_with("node_modules");
        unvisited.extend(
            entries
                .into_iter()
                .filter(|(is_file, path)| !is_file && is_worth_it(path))
                .map(|(_, path)| path)
                .take(NAMES_PER_FOLDER),
        );
    }
    lines
}

fn listed(names: &[String], room: usize) -> String {
    let mut used = 0;
    let fits = |name: &&String| {
        used += name.len() + 2;
        used <= room
    };
    let mut shown: Vec<String> = names.iter().take(NAMES_PER_FOLDER).take_while(fits).cloned().collect();
    shown.extend((shown.len() < names.len()).then(|| format!("{} more", names.len() - shown.len())));
    shown.join(", ")
}
