//! A sandbox policy as bubblewrap's mounts.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
};

use reasonix_base::programs::find_program;

use crate::policy::{PathAccess, SandboxPolicy};

const ISOLATION: &[&str] = &["--unshare-all", "--cap-drop", "ALL", "--new-session", "--as-pid-1", "--chdir", "/"];
/// A read-only view of the whole machine, which later mounts then change.
const READ_ONLY_ROOT: &[&str] = &["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];
/// NixOS keeps its programs and drivers in `/run`, which is otherwise hidden.
const NIXOS_FOLDERS: [&str; 2] = ["/run/current-system", "/run/opengl-driver"];
const RESOLVER_SOCKET: &str = "/run/systemd/resolve/io.systemd.Resolve";

/// The `bwrap` program, if it is installed and works on this kernel.
pub(super) static PROGRAM: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let program = find_program("bwrap", std::env::var_os("PATH").as_deref())
        .or_else(|| find_program("bwrap", Some("/usr/bin".as_ref())))?;
    let mut trial = Command::new(&program);
    trial.args(ISOLATION).args(READ_ONLY_ROOT).args(["--perms", "0111", "--tmpfs", "/tmp", "/bin/sh", "-c", ":"]);
    let output = trial.stdin(Stdio::null()).output().ok()?;
    if !output.status.success() {
        tracing::warn!("bubblewrap does not work here: {}", String::from_utf8_lossy(&output.stderr).trim());
        return None;
    }
    Some(program)
});

/// The arguments for `bwrap` that enforce `policy`, up to the program that it is to run.
pub(super) fn arguments(policy: &SandboxPolicy) -> Vec<OsString> {
    let mut mounts = Mounts { arguments: ISOLATION.iter().map(Into::into).collect(), ..Mounts::default() };
    if policy.network {
        mounts.add(&["--share-net"], &[]);
    }
    mounts.add(READ_ONLY_ROOT, &[]);
    mounts.add(&["--bind"], &[&policy.temp, Path::new("/tmp")]);
    mounts.cover_run(policy);

    for (nth, rule) in policy.rules.iter().enumerate() {
        let path = rule.path.as_path();
        let outer = policy.rules[..nth].iter().rfind(|outer| path.starts_with(&outer.path));
        if let Some(outer) = outer
            && outer.access <= PathAccess::Cache
            && rule.access > PathAccess::Cache
        {
            mounts.pin_folders_between(&outer.path, path);
        }
        match rule.access {
            PathAccess::Work | PathAccess::Cache => mounts.add(&["--bind"], &[path, path]),
            PathAccess::Read => mounts.add(&["--ro-bind"], &[path, path]),
            // These folders are covered already, and a mount point made in one would give the path's name away.
            PathAccess::Hidden if outer.is_none() && (path.starts_with("/run") || path.starts_with("/tmp")) => {}
            PathAccess::Hidden if rule.is_folder => {
                mounts.add(&["--perms", "0111", "--tmpfs"], &[path]);
                mounts.covered.push(path);
            }
            // `/dev/null` cannot be opened when it is mounted without access to devices.
            PathAccess::Hidden => mounts.add(&["--ro-bind", "/dev/null"], &[path]),
        }
    }
    mounts.finish()
}

#[derive(Default)]
struct Mounts<'a> {
    arguments: Vec<OsString>,
    /// The folders that an empty one is mounted over. They stay writable until all mounts inside them are made.
    covered: Vec<&'a Path>,
    /// The folders that have been mounted on themselves.
    pinned: Vec<&'a Path>,
}

impl<'a> Mounts<'a> {
    fn add(&mut self, options: &[&str], paths: &[&Path]) {
        self.arguments.extend(options.iter().map(OsString::from).chain(paths.iter().map(OsString::from)));
    }

    /// Hides `/run`, because a socket on a read-only mount can still be connected to. What programs cannot do without
    /// is mounted again.
    fn cover_run(&mut self, policy: &SandboxPolicy) {
        let run = Path::new("/run");
        if run.is_dir() {
            self.add(&["--tmpfs"], &[run]);
            self.covered.push(run);
        }
        let resolver_config = fs::canonicalize("/etc/resolv.conf").ok().filter(|path| path.starts_with(run));
        let mut needed: Vec<&Path> =
            resolver_config.as_deref().into_iter().chain(NIXOS_FOLDERS.map(Path::new)).collect();
        if policy.network {
            needed.push(Path::new(RESOLVER_SOCKET));
        }
        for path in needed {
            self.add(&["--ro-bind-try"], &[path, path]);
        }
    }

    /// Mounts each folder between `writable` and `protected` on itself, since a mount cannot be renamed. A command
    /// could otherwise move one of those folders away, and put its own version of `protected` in a new one.
    fn pin_folders_between(&mut self, writable: &Path, protected: &'a Path) {
        let between: Vec<&Path> = protected.ancestors().skip(1).take_while(|folder| *folder != writable).collect();
        for folder in between.into_iter().rev() {
            if !self.pinned.contains(&folder) {
                self.pinned.push(folder);
                self.add(&["--bind"], &[folder, folder]);
            }
        }
    }

    fn finish(mut self) -> Vec<OsString> {
        for folder in std::mem::take(&mut self.covered) {
            self.add(&["--remount-ro"], &[folder]);
        }
        self.arguments
    }
}
