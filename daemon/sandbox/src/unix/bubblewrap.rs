//! A sandbox policy as bubblewrap's mounts.

use std::{
    ffi::OsString,
    fs, io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::OnceLock,
};

use reasonix_base::{files, paths::moved, trees};

use super::bubblewrap_program::{Bubblewrap, ISOLATION, READ_ONLY_ROOT, UNLISTABLE};
use crate::{
    home_folders::HomeFolders,
    path_rule::{PathAccess, PathRule},
    policy::SandboxPolicy,
    settings::NetworkAccess,
    worktree_view::WorktreeView,
};

/// NixOS keeps its programs and drivers in `/run`, which is otherwise hidden.
const NIXOS_FOLDERS: [&str; 2] = ["/run/current-system", "/run/opengl-driver"];
const RESOLVER_SOCKET: &str = "/run/systemd/resolve/io.systemd.Resolve";

/// Whether overlays can be mounted with their layers in `folder`. That takes bubblewrap 0.11, Linux 5.11, and a file
/// system that is neither remote nor an overlay itself. A daemon has one such folder, so the answer is kept.
pub fn can_overlay(folder: &Path) -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    let try_overlay = || {
        let scratch = tempfile::tempdir_in(folder).ok()?;
        let [lower, upper, work] = ["lower", "upper", "work"].map(|name| scratch.path().join(name));
        [&lower, &upper, &work].into_iter().try_for_each(fs::create_dir).ok()?;
        let mut trial = Command::new(&Bubblewrap::find()?.program);
        trial.args(ISOLATION).args(READ_ONLY_ROOT).arg("--overlay-src").arg(&lower).arg("--overlay");
        trial.args([&upper, &work, &lower]).args(["/bin/sh", "-c", r#": > "$0/file""#]).arg(&lower);
        let status = trial.stdin(Stdio::null()).stderr(Stdio::null()).status();
        let _ = trees::remove(scratch.path());
        Some(status.ok()?.success())
    };
    *ANSWER.get_or_init(|| try_overlay() == Some(true))
}

/// The program and the arguments that run another program in `folder` with the worktree mounted, and with no other
/// confinement. They are empty if the worktree is not one that is mounted.
pub fn with_worktree_mounted(view: &WorktreeView, folder: &Path) -> io::Result<Vec<OsString>> {
    let Some(Bubblewrap { program, .. }) = Bubblewrap::find().filter(|_| view.is_mounted) else {
        return Ok(Vec::new());
    };
    let mut mounts = Mounts { arguments: vec![program.into()], ..Mounts::default() };
    mounts.add(&["--dev-bind", "/", "/"], &[]);
    mounts.add(&["--bind"], &[&view.worktree, &view.checkout]);
    // The worktree's own path stays valid, for a `$PWD` that is handed to a program such as Docker's daemon.
    mounts.add(&["--tmpfs"], &[view.worktree.parent().unwrap_or(&view.worktree)]);
    mounts.add(&["--symlink"], &[&view.checkout, &view.worktree]);
    for folder in &view.linked_folders {
        mounts.add(&["--bind"], &[&folder.real, &folder.seen_at]);
    }
    mounts.add_overlays(view)?;
    mounts.add(&["--chdir"], &[folder]);
    Ok(mounts.finish())
}

/// The arguments for `bwrap` that enforce `policy`, up to the program that it is to run.
pub(super) fn arguments(bubblewrap: &Bubblewrap, policy: &SandboxPolicy) -> io::Result<Vec<OsString>> {
    let view = policy.worktree.as_ref();
    let mut mounts = Mounts { arguments: ISOLATION.iter().map(Into::into).collect(), ..Mounts::default() };
    if policy.network == NetworkAccess::Open {
        mounts.add(&["--share-net"], &[]);
    }
    mounts.add(READ_ONLY_ROOT, &[]);
    mounts.add(&["--bind"], &[&policy.temp, Path::new("/tmp")]);
    mounts.cover_run(policy);

    let seen_path = |real: &Path| view.map_or_else(|| real.into(), |view| view.seen_path(real));
    let is_covered_by_worktree =
        |real: &Path| view.is_some_and(|view| view.is_mounted && real.starts_with(&view.checkout));
    let rules = policy.rules.iter().filter(|rule| !is_covered_by_worktree(&rule.path));
    let mut rules: Vec<(PathBuf, &PathRule)> = rules.map(|rule| (seen_path(&rule.path), rule)).collect();
    rules.sort();
    for (nth, (seen, rule)) in rules.iter().enumerate() {
        let outer = rules[..nth].iter().rfind(|(outer, _)| seen.starts_with(outer)).map(|(_, outer)| *outer);
        if let Some(outer) = outer
            && outer.access <= PathAccess::Cache
            && rule.access > PathAccess::Cache
        {
            mounts.pin_folders_between(&outer.path, &rule.path, seen_path);
        }
        // These folders are covered already, and a mount point made in one would give the path's name away.
        let is_covered = outer
            .map_or(seen.starts_with("/run") || seen.starts_with("/tmp"), |outer| outer.access == PathAccess::Hidden);
        match (&policy.home, rule.access) {
            (Some(home), _) if policy.is_rule_of_home(rule) => {
                fs::create_dir_all(home.own())?;
                mounts.add(&["--bind"], &[&home.own(), seen]);
            }
            (Some(home), PathAccess::CopyOnWrite) => mounts.add_cache(home, seen)?,
            (_, PathAccess::Hidden) if is_covered => {}
            _ => mounts.add_rule(bubblewrap, rule, seen),
        }
    }
    if let Some(home) = &policy.home {
        let linked = view.iter().flat_map(|view| &view.linked_folders).map(|folder| &folder.seen_at);
        rules.iter().map(|(seen, _)| seen).chain(linked).try_for_each(|seen| clear_way_to_mount_point(home, seen))?;
    }
    if let Some(view) = view {
        for folder in &view.linked_folders {
            let option = if folder.access == PathAccess::Read { "--ro-bind-try" } else { "--bind-try" };
            mounts.add(&[option], &[&folder.real, &folder.seen_at]);
        }
        mounts.add_overlays(view)?;
    }
    Ok(mounts.finish())
}

/// Removes a link that a command has put on the way to a mount point in its home folder, which bubblewrap would follow.
fn clear_way_to_mount_point(home: &HomeFolders, seen: &Path) -> io::Result<()> {
    let own = home.own();
    let Some(mount_point) = moved(seen, &home.users, &own) else { return Ok(()) };
    let on_the_way: Vec<&Path> = mount_point.ancestors().take_while(|path| *path != own).collect();
    on_the_way.into_iter().rev().find(|path| path.is_symlink()).map_or(Ok(()), files::remove)
}

#[derive(Default)]
struct Mounts {
    arguments: Vec<OsString>,
    /// The folders that an empty one is mounted over. They stay writable until all mounts inside them are made.
    covered: Vec<PathBuf>,
    /// The folders that have been mounted on themselves.
    pinned: Vec<PathBuf>,
}

impl Mounts {
    fn add(&mut self, options: &[&str], paths: &[&Path]) {
        self.arguments.extend(options.iter().map(OsString::from).chain(paths.iter().map(OsString::from)));
    }

    fn add_rule(&mut self, bubblewrap: &Bubblewrap, rule: &PathRule, seen: &Path) {
        match rule.access {
            PathAccess::Work | PathAccess::Cache => self.add(&["--bind"], &[&rule.path, seen]),
            PathAccess::Read | PathAccess::CopyOnWrite => self.add(&["--ro-bind"], &[&rule.path, seen]),
            PathAccess::Hidden if rule.is_folder => {
                if bubblewrap.can_make_folders_unlistable {
                    self.add(UNLISTABLE, &[]);
                }
                self.add(&["--tmpfs"], &[seen]);
                self.covered.push(seen.into());
            }
            // `/dev/null` cannot be opened when it is mounted without access to devices.
            PathAccess::Hidden => self.add(&["--ro-bind", "/dev/null"], &[seen]),
        }
    }

    /// The user's own builds may add to the cache meanwhile. A command then sees some of the new files, or none.
    fn add_cache(&mut self, home: &HomeFolders, cache: &Path) -> io::Result<()> {
        let (layer, work) = (home.layer_of(cache), home.storage.join("work"));
        [&layer, &work].into_iter().try_for_each(fs::create_dir_all)?;
        self.add(&["--overlay-src"], &[cache]);
        self.add(&["--overlay"], &[&layer, &tempfile::tempdir_in(work)?.keep(), cache]);
        Ok(())
    }

    fn add_overlays(&mut self, view: &WorktreeView) -> io::Result<()> {
        for overlay in &view.overlays {
            for layer in &overlay.shared_layers {
                self.add(&["--overlay-src"], &[layer]);
            }
            let seen = view.seen_path(&overlay.mount_point);
            if let Some(work) = &view.overlay_work {
                // A mount empties its work folder, and a background job may keep an earlier mount in use.
                fs::create_dir_all(work)?;
                self.add(&["--overlay"], &[&overlay.own_layer, &tempfile::tempdir_in(work)?.keep(), &seen]);
            } else {
                self.add(&["--overlay-src"], &[&overlay.own_layer]);
                self.add(&["--tmp-overlay"], &[&seen]);
            }
        }
        Ok(())
    }

    /// Hides `/run`, because a socket on a read-only mount can still be connected to. What programs cannot do without
    /// is mounted again.
    fn cover_run(&mut self, policy: &SandboxPolicy) {
        let run = Path::new("/run");
        if run.is_dir() {
            self.add(&["--tmpfs"], &[run]);
            self.covered.push(run.into());
        }
        let resolver_config = fs::canonicalize("/etc/resolv.conf").ok().filter(|path| path.starts_with(run));
        let mut needed: Vec<&Path> =
            resolver_config.as_deref().into_iter().chain(NIXOS_FOLDERS.map(Path::new)).collect();
        if policy.network == NetworkAccess::Open {
            needed.push(Path::new(RESOLVER_SOCKET));
        }
        for path in needed {
            self.add(&["--ro-bind-try"], &[path, path]);
        }
    }

    /// Mounts each folder between `writable` and `protected` on itself, since a mount cannot be renamed. A command
    /// could otherwise move one of those folders away, and put its own version of `protected` in a new one.
    fn pin_folders_between(&mut self, writable: &Path, protected: &Path, seen_path: impl Fn(&Path) -> PathBuf) {
        let between: Vec<&Path> = protected.ancestors().skip(1).take_while(|folder| *folder != writable).collect();
        for folder in between.into_iter().rev() {
            if !self.pinned.iter().any(|pinned| pinned == folder) {
                self.pinned.push(folder.into());
                self.add(&["--bind"], &[folder, &seen_path(folder)]);
            }
        }
    }

    fn finish(mut self) -> Vec<OsString> {
        for folder in std::mem::take(&mut self.covered) {
            self.add(&["--remount-ro"], &[&folder]);
        }
        self.arguments
    }
}
