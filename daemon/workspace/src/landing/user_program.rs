//! Runs one of the user's programs to its end, such as a hook or `gh`. Like a command, it cannot outlive the daemon.

use std::{io, time::Duration};

use reasonix_base::terminal_output::plain_output;
use reasonix_sandbox::{CommandExit, LaunchRequest, RunningCommand, SandboxPolicy, SessionSandbox};

const TIME_LIMIT: Duration = Duration::from_secs(300);
const MAX_OUTPUT_BYTES: usize = 256 << 10;

/// Why a program of the user's gave no result.
#[derive(Debug, thiserror::Error)]
pub enum ProgramError {
    /// It could not be started, or its files could not be written.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It failed, and printed this.
    #[error("{0}")]
    Failed(String),
    /// It was stopped.
    #[error("it did not end in {} s", TIME_LIMIT.as_secs())]
    TimedOut,
}

/// Gives what the program printed on both of its streams. With no `policy`, it is not confined.
pub(super) async fn run(launch: &LaunchRequest, policy: Option<&SandboxPolicy>) -> Result<String, ProgramError> {
    let sandbox = SessionSandbox::default();
    let RunningCommand { mut output, mut supervisor } = sandbox.start(launch, policy).await?;
    let (mut printed, mut buffer) = (Vec::new(), vec![0; 8 << 10]);
    let follow = async {
        loop {
            tokio::select! {
                biased;
                read @ 1.. = output.read(&mut buffer), if printed.len() < MAX_OUTPUT_BYTES => printed.extend(&buffer[..read]),
                exit = supervisor.report() => return exit,
            }
        }
    };
    let exit = tokio::time::timeout(TIME_LIMIT, follow).await.map_err(|_| ProgramError::TimedOut)?;
    while let read @ 1.. = output.read_what_is_there(&mut buffer)
        && printed.len() < MAX_OUTPUT_BYTES
    {
        printed.extend(&buffer[..read]);
    }
    let text = plain_output(&printed).trim().to_owned();
    match exit {
        Some(CommandExit::Code(0)) => Ok(text),
        Some(CommandExit::Failed(why)) => Err(ProgramError::Failed(why)),
        _ if text.is_empty() => Err(ProgramError::Failed("it failed without a word".into())),
        _ => Err(ProgramError::Failed(reasonix_core::host_text::ending(&text, 1500).into())),
    }
}
