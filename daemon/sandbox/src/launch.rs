//! What to start, and how it ended.

use std::{
    io,
    path::{Path, PathBuf},
};

use reasonix_base::programs::find_program;
use reasonix_proto::Environment;
use serde::{Deserialize, Serialize};

use crate::worktree_view::WorktreeView;

/// All that is needed to start a program.
#[derive(Debug, Serialize, Deserialize)]
pub struct LaunchRequest {
    /// What to run.
    pub program: Program,
    /// The working folder.
    pub folder: PathBuf,
    /// The program's whole environment. It inherits nothing from the daemon.
    pub env: Environment,
}

/// The two ways to say what to run.
#[derive(Debug, Serialize, Deserialize)]
pub enum Program {
    /// A command line for the shell.
    Shell(String),
    /// A program and its arguments, which no shell sees.
    Exec(String, Vec<String>),
}

impl LaunchRequest {
    /// The same program, outside the sandbox, with a goal's worktree where its commands see it.
    pub fn with_worktree_mounted(self, view: &WorktreeView) -> io::Result<Self> {
        let wrapper = crate::with_worktree_mounted(view, &self.folder)?;
        let mut words = wrapper.into_iter().map(|word| word.to_string_lossy().into_owned());
        let Some(name) = words.next() else { return Ok(self) };
        let wrapped = match self.program {
            Program::Shell(line) => vec![shell_for(&self.env).to_string_lossy().into(), "-c".into(), line],
            Program::Exec(name, arguments) => [vec![name], arguments].concat(),
        };
        Ok(Self { program: Program::Exec(name, words.chain(wrapped).collect()), ..self })
    }
}

/// The shell that runs a [`Program::Shell`] on Unix.
pub(crate) fn shell_for(env: &Environment) -> PathBuf {
    let bash = find_program("bash", env.get("PATH").map(AsRef::as_ref));
    bash.or_else(|| find_program("bash", Some("/bin".as_ref()))).unwrap_or_else(|| "/bin/sh".into())
}

/// How a command's first process ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum CommandExit {
    /// It exited with this code.
    Code(i32),
    /// This signal ended it.
    Signal(i32),
    /// It never started, or its supervisor was killed. The text says why, for people.
    Failed(String),
}

/// A limit that a session's commands have gone past. The message is for the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ExceededLimit {
    /// The limit on memory, in bytes.
    #[error("this session's commands used over {} MiB of memory, which is its max_memory", .0 >> 20)]
    Memory(u64),
    /// The limit on processes.
    #[error("this session had over {0} processes, which is its max_processes")]
    Processes(u32),
    /// The free space that must be left on the disk, in bytes.
    #[error("it was filling the disk, on which under {} MiB are free", .0 >> 20)]
    Disk(u64),
}

/// Why a program could not be started, where the system has no error of its own for that.
#[derive(Debug, thiserror::Error)]
#[cfg_attr(windows, expect(dead_code, reason = "Windows has no runner"))]
pub(crate) enum LaunchError {
    #[error("there is no program {name:?}{}", hint_for(.name))]
    NoSuchProgram { name: String },
    #[error("{name:?} is not executable")]
    NotExecutable { name: String },
    #[error("the folder {} is gone", .0.display())]
    FolderGone(PathBuf),
    #[error("this machine has no sandbox")]
    NoSandbox,
    #[error("its sandbox did not start: {stderr}")]
    RunnerFailed { stderr: String },
}

/// A program's name with a space in it is most likely a whole command line.
fn hint_for(name: &str) -> &'static str {
    if name.contains(' ') { "; arguments go in a list of their own" } else { "" }
}

impl From<LaunchError> for io::Error {
    fn from(error: LaunchError) -> Self {
        Self::other(error)
    }
}

/// The file that a [`Program::Exec`] names: by a path from `folder`, or by a name on the `PATH` of `env`.
pub(crate) fn locate_program(name: &str, folder: &Path, env: &Environment) -> Result<PathBuf, LaunchError> {
    let missing = || LaunchError::NoSuchProgram { name: name.into() };
    if !name.contains(std::path::is_separator) {
        return find_program(name, env.get("PATH").map(AsRef::as_ref)).ok_or_else(missing);
    }
    match which::which_in(name, None::<&str>, folder) {
        Ok(program) => Ok(program),
        // `which` gives the same error for a file that cannot be run as for none at all.
        Err(_) if folder.join(name).exists() => Err(LaunchError::NotExecutable { name: name.into() }),
        Err(_) => Err(missing()),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    use super::*;

    /// `ROOT` is the working folder. It has `bin/tool` on the `PATH`, `own` and `plain`, which is not executable.
    #[track_caller]
    fn check(name: &str, expected: Result<&str, &str>) {
        let root = tempfile::tempdir().unwrap();
        let root_name = root.path().to_str().unwrap();
        fs::create_dir(root.path().join("bin")).unwrap();
        for (file, mode) in [("bin/tool", 0o755), ("own", 0o755), ("plain", 0o644)] {
            fs::write(root.path().join(file), "").unwrap();
            fs::set_permissions(root.path().join(file), fs::Permissions::from_mode(mode)).unwrap();
        }
        let env = Environment::from([("PATH".into(), format!(".::{root_name}/bin"))]);
        let found = locate_program(&name.replace("ROOT", root_name), root.path(), &env);
        let expected = expected.map(|file| root.path().join(file)).map_err(String::from);
        assert_eq!(found.map_err(|error| error.to_string()), expected);
    }

    #[test]
    fn a_name_is_looked_up_on_the_path_and_a_path_from_the_folder() {
        check("tool", Ok("bin/tool"));
        check("./own", Ok("own"));
        check("bin/tool", Ok("bin/tool"));
        check("ROOT/own", Ok("own"));
        check("own", Err(r#"there is no program "own""#));
        check("./tool", Err(r#"there is no program "./tool""#));
    }

    #[test]
    fn the_error_names_the_likely_mistake() {
        check("./plain", Err(r#""./plain" is not executable"#));
        check("./bin", Err(r#""./bin" is not executable"#));
        check("tool -v", Err(r#"there is no program "tool -v"; arguments go in a list of their own"#));
    }
}
