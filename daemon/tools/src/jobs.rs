//! A session's running commands. A foreground command is a job that its call waits for.

use std::{
    collections::BTreeMap,
    future::pending,
    io,
    path::PathBuf,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use reasonix_base::{blocking, files, lock};
use reasonix_sandbox::{CommandExit, ExceededLimit, LaunchRequest, RunningCommand, SandboxPolicy, SessionSandbox};
use reasonix_workspace::GitLoan;
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    capture::CapturedOutput,
    network::{HostAdmission, SessionPorts},
};

/// The most jobs that a session may have running.
pub(crate) const MAX_JOBS: usize = 16;
/// Past this much output, reading slows down, so that `yes` cannot take a core from the daemon.
const FLOOD_BYTES: u64 = 16 << 20;
/// How often a running command is held against the session's limits.
const WATCH_INTERVAL: Duration = Duration::from_millis(250);
/// A command that goes on using up a disk with less than this free is stopped.
const FREE_DISK_FLOOR: u64 = 1 << 30;
/// How much it may use up first, so that a command which frees space, or writes little, still runs.
const DISK_ALLOWANCE: u64 = 64 << 20;

/// A session's sandbox, and the jobs that run in it.
pub struct SessionShell {
    /// Starts the session's commands.
    pub sandbox: SessionSandbox,
    /// Decides which hosts they reach.
    pub admission: Arc<HostAdmission>,
    pub(crate) ports: SessionPorts,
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

/// What a command is started with, besides its program and its sandbox.
pub(crate) struct JobTerms {
    /// It bounds the shell, and not what that leaves running.
    pub time_limit: Option<Duration>,
    /// It is kept until every process of the command has gone.
    pub git_loan: Option<GitLoan>,
    /// A folder on each disk that the command can fill.
    pub written_folders: Vec<PathBuf>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct JobStatus {
    /// How the shell ended. Processes that it started may still run.
    pub(crate) exit: Option<CommandExit>,
    pub(crate) timed_out: bool,
    /// The limit that it was stopped for.
    pub(crate) exceeded: Option<ExceededLimit>,
    /// Whether every process is gone and all output has been read.
    pub(crate) is_over: bool,
}

impl SessionShell {
    /// Starts nothing yet.
    pub fn new(admission: HostAdmission) -> Self {
        Self {
            sandbox: SessionSandbox::default(),
            admission: admission.into(),
            ports: SessionPorts::default(),
            jobs: Mutex::default(),
        }
    }

    /// Starts a command, with no sandbox if there is no `sandbox_policy`.
    pub(crate) async fn start(
        self: &Arc<Self>,
        launch: &LaunchRequest,
        sandbox_policy: Option<&SandboxPolicy>,
        terms: JobTerms,
    ) -> io::Result<Job> {
        let process = self.sandbox.start(launch, sandbox_policy).await?;
        let (status_sender, status) = watch::channel(JobStatus::default());
        let output = Arc::default();
        let kill = CancellationToken::new();
        let started = Instant::now();
        let deadline = terms.time_limit.and_then(|limit| started.checked_add(limit));
        let watching = watch_limits(Arc::downgrade(self), terms.written_folders);
        let (for_task, captured, shell) = (kill.clone(), Arc::clone(&output), Arc::downgrade(self));
        tokio::spawn(async move {
            let stop_at_limit = async {
                let exceeded = watching.await;
                status_sender.send_modify(|status| status.exceeded = exceeded);
                for_task.cancel();
                pending().await
            };
            tokio::select! {
                () = follow_to_end(process, deadline, for_task.clone(), captured, &status_sender) => {}
                () = stop_at_limit => {}
            }
            drop(terms.git_loan);
            let enforced = shell.upgrade().and_then(|shell| shell.sandbox.limit_enforced_by_kernel());
            status_sender.send_modify(|status| {
                status.exit.get_or_insert(CommandExit::Failed("the process that watched it was killed".into()));
                status.exceeded = status.exceeded.or(enforced);
                status.is_over = true;
            });
        });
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
        self.admission.withdraw_questions();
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

/// Returns once the session's commands are past a limit. Meanwhile it keeps the servers of jobs within the user's reach.
async fn watch_limits(shell: Weak<SessionShell>, folders: Vec<PathBuf>) -> Option<ExceededLimit> {
    let free_space =
        move || folders.iter().map(|folder| files::free_bytes(folder).unwrap_or(u64::MAX)).collect::<Vec<u64>>();
    let at_start = free_space();
    loop {
        sleep(WATCH_INTERVAL).await;
        let shell = shell.upgrade()?;
        if shell.running() > 0 {
            shell.ports.publish_servers().await;
        }
        let look = free_space.clone();
        let (exceeded, now) = blocking(move || (shell.sandbox.exceeded_limit(), look())).await;
        let is_filling =
            at_start.iter().zip(now).any(|(before, now)| now < FREE_DISK_FLOOR && now + DISK_ALLOWANCE < *before);
        if exceeded.is_some() || is_filling {
            return exceeded.or(Some(ExceededLimit::Disk(FREE_DISK_FLOOR)));
        }
    }
}

/// Drains a command's output and follows it to its end.
async fn follow_to_end(
    RunningCommand { mut output, mut supervisor }: RunningCommand,
    mut deadline: Option<Instant>,
    kill: CancellationToken,
    capture: Arc<Mutex<CapturedOutput>>,
    status: &watch::Sender<JobStatus>,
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
}
