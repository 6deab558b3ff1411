//! The daemon's end of a session's runner and of its commands' supervisors.

use std::{
    io,
    io::IoSlice,
    mem::MaybeUninit,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::net::UnixStream as BlockingStream,
    },
    sync::Arc,
};

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines},
    net::{
        UnixStream,
        unix::{OwnedReadHalf, OwnedWriteHalf, pipe},
    },
    sync::Mutex,
};

use super::start_runner::start_runner;
use crate::{
    launch::{CommandExit, LaunchRequest},
    policy::SandboxPolicy,
};

/// Starts one session's commands. Its runner is started with the first command, and again when the policy changes.
#[derive(Default)]
pub struct SessionSandbox {
    runner: Mutex<Option<ConfinedRunner>>,
}

struct ConfinedRunner {
    policy: SandboxPolicy,
    socket: RunnerSocket,
}

/// The socket to a runner. The runner ends when the last clone is dropped.
type RunnerSocket = Arc<BlockingStream>;

/// A running command. Dropping it ends its whole process tree.
pub struct RunningCommand {
    /// What the command prints.
    pub output: CommandOutput,
    /// Tells when the command has ended, and can end it.
    pub supervisor: CommandSupervisor,
}

/// A running program that the daemon talks to through pipes. Dropping it ends its whole process tree.
pub struct PipedProgram {
    /// The program's standard input.
    pub stdin: pipe::Sender,
    /// The program's standard output.
    pub stdout: pipe::Receiver,
    /// The program's standard error.
    pub stderr: pipe::Receiver,
    /// Tells when the program has ended, and can end it.
    pub supervisor: CommandSupervisor,
}

impl SessionSandbox {
    /// Starts a command under `policy`. With no policy, the command gets an unconfined runner of its own.
    pub async fn start(&self, launch: &LaunchRequest, policy: Option<&SandboxPolicy>) -> io::Result<RunningCommand> {
        let (childs_output, output) = pipe::pipe()?;
        let supervisor = self.start_supervisor(launch, policy, vec![childs_output.into_blocking_fd()?]).await?;
        Ok(RunningCommand { output: CommandOutput(output), supervisor })
    }

    /// Lets the runner end, which it does once its last command has.
    pub async fn release(&self) {
        *self.runner.lock().await = None;
    }

    /// `streams` is either one pipe for all output, or three: stderr, stdout and stdin.
    async fn start_supervisor(
        &self,
        launch: &LaunchRequest,
        policy: Option<&SandboxPolicy>,
        streams: Vec<OwnedFd>,
    ) -> io::Result<CommandSupervisor> {
        let (our_end, supervisors_end) = UnixStream::pair()?;
        let supervisors_end = supervisors_end.into_std()?;
        supervisors_end.set_nonblocking(false)?;
        let handles: Vec<_> = [supervisors_end.as_fd()].into_iter().chain(streams.iter().map(AsFd::as_fd)).collect();
        let runner = self.send_to_runner(&handles, policy).await?;
        drop(supervisors_end);
        drop(streams);
        let (reports, mut control) = our_end.into_split();
        control.write_all((serde_json::to_string(launch)? + "\n").as_bytes()).await?;
        Ok(CommandSupervisor { reports: BufReader::new(reports).lines(), control, _runner: runner })
    }

    /// Gives a command's handles to a runner that is under `policy`, which then forks the command's supervisor.
    async fn send_to_runner(
        &self,
        handles: &[BorrowedFd<'_>],
        policy: Option<&SandboxPolicy>,
    ) -> io::Result<RunnerSocket> {
        let mut current = self.runner.lock().await;
        // Sending fails if a command has killed the runner.
        if let Some(runner) = &*current
            && Some(&runner.policy) == policy
            && send_handles(&runner.socket, handles).is_ok()
        {
            return Ok(runner.socket.clone());
        }
        let socket = Arc::new(start_runner(policy).await?);
        send_handles(&socket, handles)?;
        if let Some(policy) = policy {
            *current = Some(ConfinedRunner { policy: policy.clone(), socket: socket.clone() });
        }
        Ok(socket)
    }
}

/// Starts a program outside the sandbox. Like a command, it cannot outlive the daemon.
pub async fn start_piped(launch: &LaunchRequest) -> io::Result<PipedProgram> {
    let (stdin, childs_stdin) = pipe::pipe()?;
    let (childs_stdout, stdout) = pipe::pipe()?;
    let (childs_stderr, stderr) = pipe::pipe()?;
    let streams =
        vec![childs_stderr.into_blocking_fd()?, childs_stdout.into_blocking_fd()?, childs_stdin.into_blocking_fd()?];
    let supervisor = SessionSandbox::default().start_supervisor(launch, None, streams).await?;
    Ok(PipedProgram { stdin, stdout, stderr, supervisor })
}

fn send_handles(socket: &BlockingStream, handles: &[BorrowedFd]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(handles));
    sendmsg(socket, &[IoSlice::new(b"!")], &mut attached, SendFlags::DONTWAIT)?;
    Ok(())
}

/// A command's stdout and stderr, as one stream.
pub struct CommandOutput(pipe::Receiver);

impl CommandOutput {
    /// Waits for output, and returns how many bytes were read. That is 0 at the end of the stream.
    pub async fn read(&mut self, buffer: &mut [u8]) -> usize {
        self.0.read(buffer).await.unwrap_or(0)
    }

    /// Reads the output that is there already, without waiting. It asks the kernel, which may know more than tokio.
    pub fn read_what_is_there(&mut self, buffer: &mut [u8]) -> usize {
        rustix::io::read(&self.0, buffer).unwrap_or(0)
    }
}

/// The daemon's handle on the process that supervises one command. Dropping it ends the command's process tree.
pub struct CommandSupervisor {
    reports: Lines<BufReader<OwnedReadHalf>>,
    /// Closing this tells the supervisor to end the command.
    control: OwnedWriteHalf,
    _runner: RunnerSocket,
}

impl CommandSupervisor {
    /// The first call waits for the command's first process, and says how it ended. The next waits until every process
    /// that the command started is gone too, and returns `None`.
    pub async fn report(&mut self) -> Option<CommandExit> {
        let line = self.reports.next_line().await.ok().flatten()?;
        serde_json::from_str(&line).ok()
    }

    /// Starts ending the process tree. [`Self::report`] tells when it has ended.
    pub async fn kill(&mut self) {
        let _ = self.control.shutdown().await;
    }
}
