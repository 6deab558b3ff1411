//! Finds out whether bubblewrap works on this machine, and if not, why.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
};

use reasonix_base::programs::find_program;
use serde::{Deserialize, Serialize};

use crate::obstacle::BubblewrapObstacle;

pub(super) const ISOLATION: &[&str] =
    &["--unshare-all", "--cap-drop", "ALL", "--new-session", "--as-pid-1", "--chdir", "/"];
/// A read-only view of the whole machine, which later mounts then change.
pub(super) const READ_ONLY_ROOT: &[&str] = &["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];
/// Makes the next folder one that cannot be listed.
pub(super) const UNLISTABLE: &[&str] = &["--perms", "0111"];

/// A `bwrap` program that works on this kernel.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Bubblewrap {
    pub program: PathBuf,
    /// False before version 0.5, which is what RHEL 9 began with. A hidden folder then looks empty.
    pub can_make_folders_unlistable: bool,
}

static FOUND: LazyLock<Result<Bubblewrap, BubblewrapObstacle>> = LazyLock::new(|| {
    let program = find_program("bwrap", std::env::var_os("PATH").as_deref())
        .or_else(|| find_program("bwrap", Some("/usr/bin".as_ref())));
    let restriction = fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
    Bubblewrap::try_out(program, restriction.is_ok_and(|value| value.trim() == "1")).inspect_err(|obstacle| {
        if cfg!(target_os = "linux") {
            tracing::info!("{obstacle}");
        }
    })
});

/// What keeps bubblewrap from working, on a system where it could.
pub fn bubblewrap_obstacle() -> Option<&'static BubblewrapObstacle> {
    if cfg!(target_os = "linux") { FOUND.as_ref().err() } else { None }
}

impl Bubblewrap {
    /// This machine's bubblewrap, if it is installed and works.
    pub fn find() -> Option<&'static Self> {
        FOUND.as_ref().ok()
    }

    fn try_out(program: Option<PathBuf>, is_restricted_by_apparmor: bool) -> Result<Self, BubblewrapObstacle> {
        let program = program.ok_or(BubblewrapObstacle::NotInstalled { is_restricted_by_apparmor })?;
        if run_trial(&program, UNLISTABLE).is_ok() {
            return Ok(Self { program, can_make_folders_unlistable: true });
        }
        match run_trial(&program, &[]) {
            Ok(()) => Ok(Self { program, can_make_folders_unlistable: false }),
            Err(_) if is_restricted_by_apparmor => {
                Err(BubblewrapObstacle::BlockedByAppArmor { program: fs::canonicalize(&program).unwrap_or(program) })
            }
            Err(obstacle) => Err(obstacle),
        }
    }
}

fn run_trial(program: &Path, options: &[&str]) -> Result<(), BubblewrapObstacle> {
    let mut trial = Command::new(program);
    trial.args(ISOLATION).args(READ_ONLY_ROOT).args(options).args(["--tmpfs", "/tmp", "/bin/sh", "-c", ":"]);
    let stderr = match trial.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().into(),
        Err(error) => error.to_string(),
    };
    Err(BubblewrapObstacle::Failed { stderr })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn apparmor_is_blamed_only_where_it_restricts_and_bubblewrap_fails() {
        let program = |name| fs::canonicalize(find_program(name, Some("/usr/bin:/bin".as_ref())).unwrap()).unwrap();
        let remedy = |program, is_restricted| Bubblewrap::try_out(program, is_restricted).unwrap_err().remedy();
        let allows =
            |path: &Path| format!("'abi <abi/4.0>, profile reasonixd-bwrap {path:?} flags=(unconfined) {{ userns, }}'");
        assert!(Bubblewrap::try_out(Some(program("true")), true).is_ok());
        assert!(remedy(Some(program("false")), true).contains(&allows(&program("false"))));
        assert!(remedy(None, true).contains(&format!("bubblewrap && echo {}", allows("/usr/bin/bwrap".as_ref()))));
        assert!(
            !remedy(Some(program("false")), false).contains("apparmor") && !remedy(None, false).contains("apparmor")
        );
    }
}
