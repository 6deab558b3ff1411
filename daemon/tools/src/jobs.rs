//! A session's running commands. A foreground command is a job that its call waits for.

use std::{
    collections::BTreeMap,
    future::pending,
    io,
    path::PathBuf,
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};

use reasonix_base::lock;
use reasonix_proto::Environment;
use reasonix_sandbox::{CommandExit, LaunchRequest, RunningCommand, SandboxPolicy, SessionSandbox, caches};
use reasonix_workspace::GitLoan;
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::capture::CapturedOutput;

/// The most jobs that a session may have running.
pub(crate) const MAX_JOBS: usize = 16;
/// Past this much output, reading slows down, so that `yes` cannot take a core from the daemon.
const FLOOD_BYTES: u64 = 16 << 20;

/// A session's sandbox, and the jobs that run in it.
#[derive(Default)]
pub struct SessionShell {
    /// Starts the session's commands.
    pub sandbox: SessionSandbox,
    caches: OnceLock<Vec<PathBuf>>,
    jobs: Mutex<BTreeMap<u32, Arc<Job>>>,
}

/// A command that has been started. Dropping this ends the command.
pub(crate) struct Job {
    /// What it has printed since that was last taken.
    pub(crate) output: Arc<Mutex<CapturedOutput>>,
    pub(crate) started: Instant,
    status: watch::Receiver<JobStatus>,
    kill: CancellationToken,
    _kill_on_drop: DropGuard,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct JobStatus {
    /// How the shell ended. Processes that it started may still run.
    pub(crate) exit: Option<CommandExit>,
    pub(crate) timed_out: bool,
    /// Whether every process is gone and all output has been read.
    pub(crate) is_over: bool,
}

impl SessionShell {
    /// The build caches that commands may write. They are found and made at the first call.
    pub fn caches(&self, env: &Environment) -> &[PathBuf] {
        self.caches.get_or_init(|| caches::prepare(env))
    }

    /// Starts a command, with no sandbox if there is no `sandbox_policy`. `limit` bounds the shell, and not what that
    /// leaves running. `git_loan` is kept until every process of the command has gone.
    pub(crate) async fn start(
        &self,
        launch: &LaunchRequest,
        sandbox_policy: Option<&SandboxPolicy>,
        limit: Option<Duration>,
        git_loan: Option<GitLoan>,
    ) -> io::Result<Job> {
        let process = self.sandbox.start(launch, sandbox_policy).await?;
        let (status_sender, status) = watch::channel(JobStatus::default());
        let output = Arc::default();
        let kill = CancellationToken::new();
        let started = Instant::now();
        let deadline = limit.and_then(|limit| started.checked_add(limit));
        tokio::spawn(follow_to_end(process, git_loan, deadline, kill.clone(), Arc::clone(&output), status_sender));
        Ok(Job { output, started, status, _kill_on_drop: kill.clone().drop_guard(), kill })
    }

    /// Keeps a job going after its call has ended.
    pub(crate) fn keep(&self, number: u32, job: Job) {
        let mut jobs = lock(&self.jobs);
        // A job that has ended is kept for its output, until its place is needed.
        if jobs.len() >= MAX_JOBS
            && let Some(oldest) = jobs.iter().find(|(_, job)| job.status().is_over).map(|(number, _)| *number)
        {
            jobs.remove(&oldest);
        }
        jobs.insert(number, Arc::new(job));
    }

    pub(crate) fn job(&self, number: u32) -> Option<Arc<Job>> {
        lock(&self.jobs).get(&number).cloned()
    }

    /// How many jobs are still running.
    pub fn running(&self) -> usize {
        lock(&self.jobs).values().filter(|job| !job.status().is_over).count()
    }

    /// Ends every job and waits until they are gone. It says whether there were any.
    pub async fn end_jobs(&self) -> bool {
        let jobs = std::mem::take(&mut *lock(&self.jobs));
        // All are told first, so that they end side by side.
        for job in jobs.values() {
            job.kill.cancel();
        }
        for job in jobs.values() {
            job.kill().await;
        }
        !jobs.is_empty()
    }
}

impl Job {
    pub(crate) fn status(&self) -> JobStatus {
        self.status.borrow().clone()
    }

    /// Waits until the job's status has `reached` some point.
    pub(crate) async fn until(&self, reached: impl FnMut(&JobStatus) -> bool) {
        // An error means that the job is over, which is as far as it will get.
        let _ = self.status.clone().wait_for(reached).await;
    }

    pub(crate) async fn kill(&self) {
        self.kill.cancel();
        // A process stuck in the kernel cannot be killed, and must not hold up its session.
        let _ = timeout(Duration::from_secs(2), self.until(|status| status.is_over)).await;
    }
}

/// Drains a command's output and follows it to its end.
async fn follow_to_end(
    RunningCommand { mut output, mut supervisor }: RunningCommand,
    git_loan: Option<GitLoan>,
    mut deadline: Option<Instant>,
    kill: CancellationToken,
    capture: Arc<Mutex<CapturedOutput>>,
    status: watch::Sender<JobStatus>,
) {
    let mut buffer = vec![0; 64 << 10];
    let mut is_output_open = true;
    let mut killed = false;
    let mut total = 0;
    loop {
        let time_is_up = async {
            match deadline {
                Some(deadline) => sleep_until(deadline).await,
                None => pending().await,
            }
        };
        tokio::select! {
            biased;
            () = kill.cancelled(), if !killed => {
                killed = true;
                supervisor.kill().await;
            }
            () = time_is_up, if !killed => {
                status.send_modify(|status| status.timed_out = true);
                kill.cancel();
            }
            report = supervisor.report() => {
                // What was written before the exit is in the pipe by now, and belongs ahead of it.
                for _ in 0..16 {
                    let read @ 1.. = output.read_what_is_there(&mut buffer) else { break };
                    lock(&capture).push(&buffer[..read]);
                }
                let Some(exit) = report else { break };
                deadline = None;
                status.send_modify(|status| status.exit = Some(exit));
            }
            read = output.read(&mut buffer), if is_output_open => {
                is_output_open = read > 0;
                lock(&capture).push(&buffer[..read]);
                total += read as u64;
                if total > FLOOD_BYTES {
                    sleep(Duration::from_millis(2)).await;
                }
            }
        }
    }
    drop(git_loan);
    status.send_modify(|status| {
        status.exit.get_or_insert(CommandExit::Failed("the process that watched it was killed".into()));
        status.is_over = true;
    });
}
