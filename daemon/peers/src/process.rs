//! A peer's process.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use reasonix_base::{lock, terminal_output::plain_output};
use reasonix_core::host_text::abridge;
use reasonix_sandbox::{CommandExit, LaunchRequest, PipedProgram};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite},
    sync::watch,
    time::timeout,
};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{error::PeerError, log::PeerLog};

/// How long a process gets to end by itself once its stdin is closed.
const EXIT_GRACE: Duration = Duration::from_millis(750);
/// How much of the end of stderr is searched for the cause of an exit.
const STDERR_TAIL_BYTES: usize = 2000;

/// A running program. Dropping this ends the program and all that it started.
pub struct PeerProcess {
    /// How it ended, in words that follow its name.
    exit: watch::Receiver<Option<String>>,
    _stop_on_drop: DropGuard,
}

impl PeerProcess {
    /// Starts a program, and gives its stdout and stdin too. Its stderr goes to `log` as it comes. When it exits,
    /// `ended` is cancelled, and the daemon's own log says so under `name`.
    pub async fn start(
        name: String,
        launch: &LaunchRequest,
        log: PeerLog,
        ended: CancellationToken,
    ) -> Result<(Self, impl AsyncRead + Unpin + Send + use<>, impl AsyncWrite + Unpin + Send + use<>), PeerError> {
        let started = reasonix_sandbox::start_piped(launch).await;
        let PipedProgram { stdin, stdout, stderr, mut supervisor } =
            started.map_err(|error| PeerError::failed(format!("could not start: {error}")))?;
        let stderr_tail = Arc::new(Mutex::new(Vec::new()));
        let draining = tokio::spawn(drain_stderr(stderr, log.clone(), stderr_tail.clone()));
        let stop = CancellationToken::new();
        let (exit_sender, exit) = watch::channel(None);
        let process = Self { exit, _stop_on_drop: stop.clone().drop_guard() };
        tokio::spawn(async move {
            let mut how = match stop.run_until_cancelled(supervisor.report()).await.flatten() {
                Some(CommandExit::Code(code)) => format!("exited with code {code}"),
                Some(CommandExit::Signal(signal)) => format!("was killed by signal {signal}"),
                Some(CommandExit::Failed(why)) => format!("could not start: {why}"),
                None => "was stopped".into(),
            };
            // This ends whatever the program left running, which may hold its pipes open.
            drop(supervisor);
            let _ = timeout(EXIT_GRACE, draining).await;
            log.note(&how);
            tracing::info!("{name} {}", log.redact(how.clone()));
            let stderr = plain_output(&lock(&stderr_tail));
            if let Some(line) = most_telling_line(&stderr) {
                how += &format!(", saying: {}", abridge(&log.redact(line.into()), 300));
            }
            exit_sender.send_replace(Some(how));
            ended.cancel();
        });
        Ok((process, stdout, stdin))
    }

    /// Gives the program a moment to end, and says how it did, in words that follow its name.
    /// It is `None` if the program is still running.
    pub async fn await_exit(&self) -> Option<String> {
        let mut exit = self.exit.clone();
        timeout(EXIT_GRACE, exit.wait_for(Option::is_some)).await.ok()?.ok()?.clone()
    }
}

async fn drain_stderr(mut stderr: impl AsyncRead + Unpin, log: PeerLog, tail: Arc<Mutex<Vec<u8>>>) {
    let mut buffer = vec![0; 8192];
    while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
        log.write(&buffer[..count]);
        let mut tail = lock(&tail);
        tail.extend_from_slice(&buffer[..count]);
        let excess = tail.len().saturating_sub(STDERR_TAIL_BYTES);
        tail.drain(..excess);
    }
}

/// The last line that speaks of an error, or else the last line. A stack trace's frames say less than its message.
fn most_telling_line(stderr: &str) -> Option<&str> {
    let lines = || stderr.lines().map(str::trim).filter(|line| !line.is_empty());
    lines().rfind(|line| line.to_lowercase().contains("error") && !line.starts_with("at ")).or(lines().next_back())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exit_is_explained_by_its_error_and_not_by_the_stack_trace() {
        for (stderr, expected) in [
            ("starting\nError: no token\n    at throwError (a.js:1)\n\nNode.js v22\n", Some("Error: no token")),
            ("starting\n  usage: serve DIR \n\n", Some("usage: serve DIR")),
            (" \n", None),
        ] {
            assert_eq!(most_telling_line(stderr), expected);
        }
    }
}
