//! Starts git and reads its output.

use std::{
    io,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::OnceLock,
};

use reasonix_base::programs::find_program;

/// The oldest git that worktrees work with. It can merge without working files, and sync all that it writes.
pub const MINIMUM_VERSION: (u32, u32) = (2, 38);
/// Settings that keep git from starting monitors, transports and maintenance.
const START_NO_PROGRAMS: &[&str] =
    &["core.fsmonitor=false", "protocol.allow=never", "gc.auto=0", "maintenance.auto=false"];

/// Why git, or the work around it, gave no result.
#[derive(Debug, thiserror::Error)]
pub enum GitError {
    /// The goals that a goal is to start from conflict in these files.
    #[error("the goals that it follows conflict with each other in {0}")]
    PredecessorsConflict(String),
    /// Git could not be started, or a file could not be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// Git exited with a failure.
    #[error("{stderr}")]
    Failed {
        /// What git said of it, which may be nothing.
        stderr: String,
    },
    /// Git listed a file that we cannot name.
    #[error("a file's name is not UTF-8")]
    NameNotUtf8,
    /// There is no git on the daemon's `PATH`.
    #[error("git is not installed")]
    NotInstalled,
    /// Git is older than the [`MINIMUM_VERSION`].
    #[error("{found} is too old: it must be {}.{} or later", MINIMUM_VERSION.0, MINIMUM_VERSION.1)]
    TooOld {
        /// What `git --version` printed.
        found: String,
    },
    /// The user's checkout is no repository any more.
    #[error("the repository {} is gone, or has been moved", .0.display())]
    RepositoryGone(PathBuf),
}

impl From<GitError> for io::Error {
    fn from(error: GitError) -> Self {
        match error {
            GitError::Io(error) => error,
            other => Self::other(other),
        }
    }
}

/// Whether git needs this variable to find the user's config, or to know who they are.
pub(super) fn is_config_variable(name: &str) -> bool {
    const NAMES: [&str; 8] = [
        "HOME",
        "XDG_CONFIG_HOME",
        "USERPROFILE",
        "EMAIL",
        "GIT_AUTHOR_NAME",
        "GIT_AUTHOR_EMAIL",
        "GIT_COMMITTER_NAME",
        "GIT_COMMITTER_EMAIL",
    ];
    NAMES.contains(&name) || name.starts_with("GIT_CONFIG_")
}

/// Git in `folder`, set to start no other program but the filters that the repository has configured. So it must not
/// be given work that reads or writes working files.
pub fn command(folder: &Path) -> Command {
    let program = find_program("git", std::env::var_os("PATH").as_deref()).unwrap_or("/usr/bin/git".into());
    let is_inherited = |name: &str| is_config_variable(name) || ["PATH", "SYSTEMROOT"].contains(&&*name.to_uppercase());
    let inherited = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_inherited));
    let mut git = Command::new(program);
    git.current_dir(folder).env_clear().envs(inherited).envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_OPTIONAL_LOCKS", "0")]);
    git.args(START_NO_PROGRAMS.iter().flat_map(|setting| ["-c", setting])).args(["-c", &no_hooks_setting()]);
    if cfg!(windows) {
        // A worktree's path is longer than its checkout's, so a project that fits in 260 characters there may not here.
        git.args(["-c", "core.longpaths=true"]);
    }
    git
}

/// The setting under which git runs no hook. It names a file, so that Git LFS cannot make a folder of hooks there. On
/// Windows, Git LFS would take `/dev/null` for a folder in the repository, so the file is our own program.
pub(crate) fn no_hooks_setting() -> String {
    let file = if cfg!(windows) { std::env::current_exe().ok() } else { None };
    format!("core.hooksPath={}", file.unwrap_or("/dev/null".into()).display())
}

/// What `git --version` prints, unless git is missing or too old.
pub fn checked_version() -> Result<&'static str, GitError> {
    // Only a good answer is kept, so that installing a newer git takes effect without a restart.
    static ACCEPTED: OnceLock<String> = OnceLock::new();
    if let Some(accepted) = ACCEPTED.get() {
        return Ok(accepted);
    }
    let found = match run_for_text(command(&std::env::temp_dir()).arg("--version")) {
        Err(GitError::Io(error)) if error.kind() == io::ErrorKind::NotFound => return Err(GitError::NotInstalled),
        found => found?,
    };
    let mut numbers = found.trim_start_matches("git version ").split('.').map(str::parse::<u32>);
    match (numbers.next(), numbers.next()) {
        (Some(Ok(major)), Some(Ok(minor))) if (major, minor) >= MINIMUM_VERSION => {
            Ok(ACCEPTED.get_or_init(|| found.clone()))
        }
        _ => Err(GitError::TooOld { found: found.clone() }),
    }
}

/// Runs git with `input` on its stdin, and returns its stdout.
pub fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, GitError> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let output = std::thread::scope(|scope| {
        // Git may fill its output pipe before it has read all of its input, so another thread writes that.
        if !input.is_empty()
            && let Some(mut stdin) = child.stdin.take()
        {
            scope.spawn(move || stdin.write_all(input));
        }
        child.wait_with_output()
    })?;
    if !output.status.success() {
        return Err(GitError::Failed { stderr: String::from_utf8_lossy(&output.stderr).trim().into() });
    }
    Ok(output.stdout)
}

/// Runs git with no input, and returns its stdout as trimmed text.
pub(crate) fn run_for_text(command: &mut Command) -> Result<String, GitError> {
    Ok(String::from_utf8_lossy(&run(command, b"")?).trim().into())
}

/// Runs git with no input, and returns the names that it lists with `-z`. Any that is not UTF-8 is left out.
pub(crate) fn run_for_names(command: &mut Command) -> Result<Vec<String>, GitError> {
    let listing = run(command, b"")?;
    let names = listing.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    Ok(names.filter_map(|name| str::from_utf8(name).ok()).map(String::from).collect())
}

/// Names as git reads them with `-z --stdin`.
pub(crate) fn zero_ended(names: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    names.into_iter().flat_map(|name| [name.as_ref(), b"\0"].concat()).collect()
}
