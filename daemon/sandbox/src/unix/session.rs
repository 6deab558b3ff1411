//! The daemon's end of a session's runner and of its commands' supervisors.

use std::{
    io,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    sync::Arc,
};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines},
    net::{
        UnixStream,
        unix::{OwnedReadHalf, OwnedWriteHalf, pipe},
    },
    sync::Mutex,
};

use super::{
    handles,
    handles::RunnerRequest,
    loopback::Loopback,
    start_runner::{Runner, start_runner},
    usage::SessionUsage,
};
use crate::{
    launch::{CommandExit, ExceededLimit, LaunchRequest},
    policy::SandboxPolicy,
    settings::ResourceLimits,
};

/// Starts one session's commands. Its runner is started with the first command, and again when the policy changes.
#[derive(Default)]
pub struct SessionSandbox {
    runner: Mutex<Option<ConfinedRunner>>,
    usage: SessionUsage,
}

struct ConfinedRunner {
    policy: SandboxPolicy,
    runner: Arc<Runner>,
}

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

    /// The loopback that commands under `policy` will have, if the sandbox gives them one of their own.
    pub async fn loopback(&self, policy: &SandboxPolicy) -> io::Result<Loopback> {
        let runner = self.runner_under(Some(policy)).await?;
        Ok(Loopback { runner: Arc::downgrade(&runner), ended: runner.ended.clone() })
    }

    /// Sets the most that all commands may use together.
    pub fn set_limits(&self, limits: ResourceLimits) {
        self.usage.set_limits(limits);
    }

    /// The limit that the commands are past, if any. It reads many files, so call it on a blocking thread.
    pub fn exceeded_limit(&self) -> Option<ExceededLimit> {
        self.usage.exceeded_limit()
    }

    /// The limit that the kernel has killed a process for since this was last asked, if any.
    pub fn limit_enforced_by_kernel(&self) -> Option<ExceededLimit> {
        self.usage.limit_enforced_by_kernel()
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
    ) -> io::Result<Arc<Runner>> {
        let runner = self.runner_under(policy).await?;
        self.usage.add_runner(&runner);
        handles::send(&runner.socket, RunnerRequest::Command, handles).map(|()| runner)
    }

    async fn runner_under(&self, policy: Option<&SandboxPolicy>) -> io::Result<Arc<Runner>> {
        let mut current = self.runner.lock().await;
        // A runner sends nothing, so a socket that can be read is one whose runner a command has killed.
        let is_alive = |runner: &Runner| rustix::io::read(&runner.socket, &mut [0]) == Err(rustix::io::Errno::AGAIN);
        if let Some(confined) = &*current
            && Some(&confined.policy) == policy
            && is_alive(&confined.runner)
        {
            return Ok(confined.runner.clone());
        }
        let runner = Arc::new(start_runner(policy).await?);
        if let Some(policy) = policy {
            *current = Some(ConfinedRunner { policy: policy.clone(), runner: runner.clone() });
        }
        Ok(runner)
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
    _runner: Arc<Runner>,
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
