//! Why bubblewrap is not in use on a Linux machine, and what the user can do about that.

use std::path::PathBuf;

/// What keeps bubblewrap from working.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BubblewrapObstacle {
    /// There is no `bwrap` program.
    #[error("bubblewrap is not installed")]
    NotInstalled {
        /// Whether AppArmor would block it if it were.
        is_restricted_by_apparmor: bool,
    },
    /// AppArmor gives user namespaces only to programs whose profile allows them, as Ubuntu has since 23.10.
    #[error("AppArmor blocks bubblewrap")]
    BlockedByAppArmor {
        /// The program, with its links resolved.
        program: PathBuf,
    },
    /// It failed for some other reason.
    #[error("bubblewrap does not work here ({stderr})")]
    Failed {
        /// What it said.
        stderr: String,
    },
}

impl BubblewrapObstacle {
    /// The next step, as a sentence. Where one command is enough, the sentence ends with that command.
    pub fn remedy(&self) -> String {
        match self {
            Self::NotInstalled { is_restricted_by_apparmor: false } => {
                "Install the bubblewrap package, and run `rx daemon restart`.".into()
            }
            Self::NotInstalled { is_restricted_by_apparmor: true } => format!(
                "This command installs it, and has AppArmor allow it: sudo apt install bubblewrap && {}",
                command_that_allows("/usr/bin/bwrap")
            ),
            Self::BlockedByAppArmor { program } => {
                format!("This command allows it: {}", command_that_allows(&program.to_string_lossy()))
            }
            Self::Failed { .. } => "Allow unprivileged user namespaces, and run `rx daemon restart`.".into(),
        }
    }
}

/// Saves and loads an AppArmor profile that gives user namespaces to this one program.
fn command_that_allows(program: &str) -> String {
    let profile = format!("abi <abi/4.0>, profile reasonixd-bwrap {program:?} flags=(unconfined) {{ userns, }}");
    format!(
        "echo {} | sudo tee /etc/apparmor.d/reasonixd-bwrap | sudo apparmor_parser --replace && rx daemon restart",
        shell_words::quote(&profile)
    )
}
