//! The daemon's end of the runner, on Unix.

mod bubblewrap;
mod group;
mod keeper;
#[cfg(target_os = "linux")]
mod landlock;
mod launch;
pub mod runner;
mod seatbelt;
mod tree;

use std::{
    io,
    io::IoSlice,
    mem::MaybeUninit,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::net::UnixStream as StdStream,
    },
    sync::Arc,
};

pub use group::{ProcessGroup, script};
pub use launch::available;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines},
    net::{
        UnixStream,
        unix::{OwnedReadHalf, OwnedWriteHalf, pipe},
    },
    sync::Mutex,
};

use crate::{CommandExit, LaunchRequest, SandboxPolicy};

/// The name of the shell that commands get, if that is not bash.
pub fn other_shell() -> Option<&'static str> {
    None
}

/// A session's runner, started with its first command and again whenever its walls change.
#[derive(Default)]
pub struct SessionSandbox {
    runner: Mutex<Option<(SandboxPolicy, RunnerLink)>>,
}

/// A runner ends when the last of these is dropped.
type RunnerLink = Arc<StdStream>;

/// A running command. Dropping it ends its whole process tree.
pub struct RunningCommand {
    pub output: CommandOutput,
    pub keeper: CommandSupervisor,
}

/// A command's stdout and stderr, as one stream. A read gives 0 at its end.
pub struct CommandOutput(pipe::Receiver);

impl CommandOutput {
    pub async fn read(&mut self, buffer: &mut [u8]) -> usize {
        self.0.read(buffer).await.unwrap_or(0)
    }

    /// Asks the kernel, since tokio may not have heard yet that there is any.
    pub fn read_what_is_there(&mut self, buffer: &mut [u8]) -> usize {
        rustix::io::read(&self.0, buffer).unwrap_or(0)
    }
}

/// A running program that is talked to.
pub struct PipedProgram {
    pub stdin: pipe::Sender,
    pub stdout: pipe::Receiver,
    pub stderr: pipe::Receiver,
    pub keeper: CommandSupervisor,
}

pub struct CommandSupervisor {
    reports: Lines<BufReader<OwnedReadHalf>>,
    leash: OwnedWriteHalf,
    _runner: RunnerLink,
}

impl SessionSandbox {
    /// Lets the runner go. It stays for as long as it has commands.
    pub async fn release(&self) {
        *self.runner.lock().await = None;
    }

    /// With no walls, the command gets an unconfined runner of its own.
    pub async fn start(&self, launch: &LaunchRequest, walls: Option<&SandboxPolicy>) -> io::Result<RunningCommand> {
        let (sink, output) = pipe::pipe()?;
        Ok(RunningCommand {
            output: CommandOutput(output),
            keeper: self.keep(launch, walls, vec![sink.into_blocking_fd()?]).await?,
        })
    }

    /// `streams` is the one for all output, or else stderr, stdout and stdin.
    async fn keep(
        &self,
        launch: &LaunchRequest,
        walls: Option<&SandboxPolicy>,
        streams: Vec<OwnedFd>,
    ) -> io::Result<CommandSupervisor> {
        let (ours, theirs) = UnixStream::pair()?;
        let theirs = theirs.into_std()?;
        theirs.set_nonblocking(false)?;
        let handles: Vec<_> = [theirs.as_fd()].into_iter().chain(streams.iter().map(AsFd::as_fd)).collect();
        let mut kept = self.runner.lock().await;
        // A command may have killed the last runner.
        let runner = match kept.as_ref().filter(|(old, link)| Some(old) == walls && hand_over(link, &handles).is_ok()) {
            Some((_, link)) => link.clone(),
            None => {
                let link = Arc::new(launch::start_runner(walls).await?);
                hand_over(&link, &handles)?;
                *kept = walls.map(|walls| (walls.clone(), link.clone())).or(kept.take());
                link
            }
        };
        drop((theirs, streams));
        let (reports, mut leash) = ours.into_split();
        leash.write_all((serde_json::to_string(launch)? + "\n").as_bytes()).await?;
        Ok(CommandSupervisor { reports: BufReader::new(reports).lines(), leash, _runner: runner })
    }
}

/// Starts a program outside the sandbox. Like a command, it cannot outlive the daemon.
pub async fn start_piped(launch: &LaunchRequest) -> io::Result<PipedProgram> {
    let ((stdin, input), (output, stdout), (errors, stderr)) = (pipe::pipe()?, pipe::pipe()?, pipe::pipe()?);
    let streams = vec![errors.into_blocking_fd()?, output.into_blocking_fd()?, input.into_blocking_fd()?];
    Ok(PipedProgram { stdin, stdout, stderr, keeper: SessionSandbox::default().keep(launch, None, streams).await? })
}

impl CommandSupervisor {
    /// How the shell ended, then `None` once every process that it started is gone too.
    pub async fn report(&mut self) -> Option<CommandExit> {
        serde_json::from_str(&self.reports.next_line().await.ok()??).ok()
    }

    /// Starts ending the process tree.
    pub async fn kill(&mut self) {
        let _ = self.leash.shutdown().await;
    }
}

fn hand_over(link: &StdStream, handles: &[BorrowedFd]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(handles));
    sendmsg(link, &[IoSlice::new(b"!")], &mut attached, SendFlags::DONTWAIT)?;
    Ok(())
}
