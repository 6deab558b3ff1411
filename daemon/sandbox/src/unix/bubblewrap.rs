//! Walls as bubblewrap's mounts.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
};

use reasonix_base::programs::find_program;

use crate::{PathAccess, SandboxPolicy};

const ISOLATE: &[&str] = &["--unshare-all", "--cap-drop", "ALL", "--new-session", "--as-pid-1", "--chdir", "/"];
/// What `/run` holds that programs cannot do without: name resolution, and NixOS's programs.
const KEPT_IN_RUN: &[&str] = &["/run/current-system", "/run/opengl-driver", "/run/systemd/resolve/io.systemd.Resolve"];

/// The program, if it is installed and this kernel lets it work.
pub static PROGRAM: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let program = find_program("bwrap", std::env::var_os("PATH").as_deref())
        .or_else(|| find_program("bwrap", Some("/usr/bin".as_ref())))?;
    let trial = [
        "--ro-bind",
        "/",
        "/",
        "--dev",
        "/dev",
        "--proc",
        "/proc",
        "--perms",
        "0111",
        "--tmpfs",
        "/tmp",
        "/bin/sh",
        "-c",
        ":",
    ];
    let output = Command::new(&program).args(ISOLATE).args(trial).stdin(Stdio::null()).output().ok()?;
    if !output.status.success() {
        tracing::warn!("bubblewrap does not work here: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    output.status.success().then_some(program)
});

pub fn arguments(walls: &SandboxPolicy) -> Vec<OsString> {
    let mut arguments: Vec<OsString> =
        ISOLATE.iter().chain(walls.network.then_some(&"--share-net")).map(Into::into).collect();
    let mut add = |words: &[&dyn AsRef<Path>]| arguments.extend(words.iter().map(|word| word.as_ref().into()));
    add(&[&"--ro-bind", &"/", &"/", &"--dev", &"/dev", &"--proc", &"/proc", &"--bind", &walls.temp, &"/tmp"]);
    // A read-only mount leaves a socket connectable, so the folder of sockets is covered instead.
    let mut sealed = Vec::from_iter(Some(Path::new("/run")).filter(|run| run.is_dir()));
    for run in &sealed {
        add(&[&"--tmpfs", run]);
    }
    let resolver = fs::canonicalize("/etc/resolv.conf").ok().filter(|path| path.starts_with("/run"));
    for path in resolver.iter().map(PathBuf::as_path).chain(KEPT_IN_RUN.iter().map(Path::new)) {
        if walls.network || !path.ends_with("io.systemd.Resolve") {
            add(&[&"--ro-bind-try", &path, &path]);
        }
    }

    let mut mounted: Vec<&Path> = Vec::new();
    for (nth, layer) in walls.layers.iter().enumerate() {
        let path = layer.path.as_path();
        let outer = walls.layers[..nth].iter().rfind(|outer| path.starts_with(&outer.path));
        // A mount cannot be renamed, but a folder above it can, and a new one put in its place.
        if let Some(outer) = outer.filter(|outer| outer.access <= PathAccess::Cache && layer.access > PathAccess::Cache)
        {
            let between: Vec<&Path> = path.ancestors().skip(1).take_while(|folder| *folder != outer.path).collect();
            for folder in between.into_iter().rev() {
                if !mounted.contains(&folder) {
                    mounted.push(folder);
                    add(&[&"--bind", &folder, &folder]);
                }
            }
        }
        match layer.access {
            PathAccess::Work | PathAccess::Cache => add(&[&"--bind", &path, &path]),
            PathAccess::Read => add(&[&"--ro-bind", &path, &path]),
            // Covered already, and making a place for it there would give it away.
            PathAccess::Hidden if outer.is_none() && (path.starts_with("/run") || path.starts_with("/tmp")) => {}
            PathAccess::Hidden if layer.is_folder => {
                add(&[&"--perms", &"0111", &"--tmpfs", &path]);
                sealed.push(path);
            }
            // Mounted without device access, it cannot be opened.
            PathAccess::Hidden => add(&[&"--ro-bind", &"/dev/null", &path]),
        }
    }
    for folder in sealed {
        add(&[&"--remount-ro", &folder]);
    }
    arguments
}
