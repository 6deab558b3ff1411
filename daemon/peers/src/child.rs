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

use crate::{PeerError, diary::PeerLog};

/// How long it gets to end by itself, once its stdin is closed.
const GRACE: Duration = Duration::from_millis(750);
const LAST_WORDS: usize = 2000;

/// Dropping it ends the process and all that it started.
pub struct PeerProcess {
    /// How it ended, in words that follow its name.
    end: watch::Receiver<Option<String>>,
    _leash: DropGuard,
}

impl PeerProcess {
    /// With its stdout and stdin. Its stderr goes to the diary as it comes, and `ended` is cancelled when it exits.
    pub async fn start(
        launch: &LaunchRequest,
        diary: PeerLog,
        ended: CancellationToken,
    ) -> Result<(Self, impl AsyncRead + Unpin + Send + use<>, impl AsyncWrite + Unpin + Send + use<>), PeerError> {
        let started = reasonix_sandbox::start_piped(launch).await;
        let PipedProgram { stdin, stdout, mut stderr, mut keeper } =
            started.map_err(|error| PeerError::failed(format!("could not start: {error}")))?;
        let (leash, (tell_end, end)) = (CancellationToken::new(), watch::channel(None));
        let last_words = Arc::new(Mutex::new(Vec::new()));
        let (pages, words) = (diary.clone(), last_words.clone());
        let drain = tokio::spawn(async move {
            let mut buffer = vec![0; 8192];
            while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
                pages.write(&buffer[..count]);
                let mut words = lock(&words);
                words.extend_from_slice(&buffer[..count]);
                let extra = words.len().saturating_sub(LAST_WORDS);
                words.drain(..extra);
            }
        });
        let child = Self { end, _leash: leash.clone().drop_guard() };
        tokio::spawn(async move {
            let how = match leash.run_until_cancelled(keeper.report()).await.flatten() {
                Some(CommandExit::Code(code)) => format!("exited with code {code}"),
                Some(CommandExit::Signal(signal)) => format!("was killed by signal {signal}"),
                Some(CommandExit::Failed(why)) => format!("could not start: {why}"),
                None => "was stopped".into(),
            };
            // What it left running may hold its pipes open.
            drop(keeper);
            let _ = timeout(GRACE, drain).await;
            diary.note(&how);
            let said = plain_output(&lock(&last_words));
            let lines = || said.lines().map(str::trim).filter(|line| !line.is_empty());
            // A stack trace ends in lines that say less than its message.
            let telling = lines()
                .rfind(|line| line.to_lowercase().contains("error") && !line.starts_with("at "))
                .or(lines().next_back());
            let said = telling.map(|line| format!(", saying: {}", abridge(&diary.clean(line.into()), 300)));
            tell_end.send_replace(Some(how + &said.unwrap_or_default()));
            ended.cancel();
        });
        Ok((child, stdout, stdin))
    }

    /// Gives it a moment to end, and says how it did.
    pub async fn end(&self) -> Option<String> {
        let mut end = self.end.clone();
        timeout(GRACE, end.wait_for(Option::is_some)).await.ok()?.ok()?.clone()
    }
}
