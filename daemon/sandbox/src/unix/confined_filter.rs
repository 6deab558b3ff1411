//! Confines the filters that the host's own git starts, such as Git LFS or a repository's script.
//!
//! Git is told to run our own program in each filter's place. That process confines itself, and becomes the filter.

use std::{
    error::Error,
    io,
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Command, ExitCode},
};

use reasonix_proto::{Environment, authority::Confinement};
use serde::{Deserialize, Serialize};

use super::{available, bubblewrap, bubblewrap_program::Bubblewrap, seatbelt};
use crate::{launch::LaunchError, policy::SandboxPolicy};

/// The variable that makes our program a filter. Its value is JSON: the [`ConfinedFilters`], and the sandbox and the `bwrap` that the daemon has found.
const VARIABLE: &str = "REASONIXD_FILTERS";

/// The filters of one run of git, and what they run with.
#[derive(Serialize, Deserialize)]
pub struct ConfinedFilters {
    /// Each filter's command line, as git's config has it.
    pub lines: Vec<String>,
    /// What confines them.
    pub policy: SandboxPolicy,
    /// Their working folder.
    pub folder: PathBuf,
    /// Their whole environment.
    pub env: Environment,
}

impl ConfinedFilters {
    /// Gives `git` what the filters' stand-ins need. Returns the command line of a stand-in, to which the filter's
    /// index must be added, and then the file's name if the filter takes one.
    pub fn prepare(&self, git: &mut Command) -> io::Result<String> {
        git.env(VARIABLE, serde_json::to_string(&(self, available(), Bubblewrap::find()))?);
        // On Linux, this path leads to the running program even after an upgrade has replaced its file.
        let program = if cfg!(target_os = "linux") {
            format!("/proc/{}/exe", std::process::id()).into()
        } else {
            std::env::current_exe()?
        };
        Ok(shell_words::quote(&program.to_string_lossy()).into())
    }
}

/// Becomes a filter if this process was started to be one, and then returns only if that fails.
pub fn run_if_asked() -> Option<ExitCode> {
    let Err(error) = become_filter(&std::env::var(VARIABLE).ok()?);
    eprintln!("the filter could not be confined: {error}");
    Some(ExitCode::FAILURE)
}

fn become_filter(setup: &str) -> Result<std::convert::Infallible, Box<dyn Error>> {
    let (ConfinedFilters { lines, policy, folder, env }, sandbox, bwrap): (_, Confinement, Option<Bubblewrap>) =
        serde_json::from_str(setup)?;
    let mut arguments = std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned());
    let line = arguments.next().and_then(|index| lines.get(index.parse::<usize>().ok()?)).ok_or("no such filter")?;
    let line = arguments.next().map_or_else(|| line.clone(), |file| with_file_name(line, &file));
    let mut command = match (sandbox, bwrap) {
        (Confinement::Bubblewrap, Some(bwrap)) => {
            let mut command = Command::new(&bwrap.program);
            command.args(bubblewrap::arguments(&bwrap, &policy)?).arg("--die-with-parent");
            command.args(["/bin/sh", "-c", r#"cd "$0" && exec "$@""#]).arg(&folder).arg("/bin/sh");
            #[cfg(target_os = "linux")]
            super::landlock::close_abstract_sockets();
            command
        }
        #[cfg(target_os = "linux")]
        (Confinement::Landlock, _) => {
            super::landlock::confine(&policy)?;
            Command::new("/bin/sh")
        }
        (Confinement::Seatbelt, _) => {
            let mut command = Command::new(seatbelt::PROGRAM);
            command.args(seatbelt::arguments(&policy, None)).arg("/bin/sh");
            command
        }
        _ => return Err(LaunchError::NoSandbox.into()),
    };
    Err(command.args(["-c", &line]).current_dir(folder).env_clear().envs(env).exec().into())
}

/// Fills in `%f` and `%%` as git does.
fn with_file_name(line: &str, file: &str) -> String {
    let quoted = format!("'{}'", file.replace('\'', r"'\''"));
    line.split("%%").map(|part| part.replace("%f", &quoted)).collect::<Vec<_>>().join("%")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_files_name_stays_one_word() {
        assert_eq!(super::with_file_name("f %f 100%%f", "it's $(a)"), r"f 'it'\''s $(a)' 100%f");
    }
}
