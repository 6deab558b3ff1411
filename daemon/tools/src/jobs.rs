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
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::capture::Capture;

pub const MAX_JOBS: usize = 16;
/// Past this much output, reading slows down, so that `yes` cannot take a core from the daemon.
const FLOOD_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub struct SessionShell {
    pub sandbox: SessionSandbox,
    caches: OnceLock<Vec<PathBuf>>,
    jobs: Mutex<BTreeMap<u32, Arc<Job>>>,
}

/// Dropping it ends the command.
pub struct Job {
    pub output: Arc<Mutex<Capture>>,
    pub started: Instant,
    status: watch::Receiver<Status>,
    kill: CancellationToken,
    _kill_on_drop: DropGuard,
}

#[derive(Debug, Clone, Default)]
pub struct Status {
    /// How the shell ended. Processes that it started may still run.
    pub exit: Option<CommandExit>,
    pub timed_out: bool,
    /// Whether every process is gone and all output has been read.
    pub gone: bool,
}

impl SessionShell {
    pub fn caches(&self, env: &Environment) -> &[PathBuf] {
        self.caches.get_or_init(|| caches::prepare(env))
    }

    /// `limit` bounds the shell, not what it leaves running.
    pub async fn start(
        &self,
        launch: &LaunchRequest,
        walls: Option<&SandboxPolicy>,
        limit: Option<Duration>,
    ) -> io::Result<Job> {
        let process = self.sandbox.start(launch, walls).await?;
        let (report, status) = watch::channel(Status::default());
        let (output, kill, started) = (Arc::default(), CancellationToken::new(), Instant::now());
        let deadline = limit.and_then(|limit| started.checked_add(limit));
        tokio::spawn(tend(process, deadline, kill.clone(), Arc::clone(&output), report));
        Ok(Job { output, started, status, _kill_on_drop: kill.clone().drop_guard(), kill })
    }

    pub fn keep(&self, number: u32, job: Job) {
        let mut jobs = lock(&self.jobs);
        // A job that has ended is kept for its output, until its place is needed.
        if jobs.len() >= MAX_JOBS
            && let Some(oldest) = jobs.iter().find(|(_, job)| job.status().gone).map(|(number, _)| *number)
        {
            jobs.remove(&oldest);
        }
        jobs.insert(number, Arc::new(job));
    }

    pub fn job(&self, number: u32) -> Option<Arc<Job>> {
        lock(&self.jobs).get(&number).cloned()
    }

    pub fn running(&self) -> usize {
        lock(&self.jobs).values().filter(|job| !job.status().gone).count()
    }

    /// Ends every job, and returns when they are gone, saying whether there were any.
    pub async fn end_jobs(&self) -> bool {
        let jobs = std::mem::take(&mut *lock(&self.jobs));
        jobs.values().for_each(|job| job.kill.cancel());
        for job in jobs.values() {
            job.kill().await;
        }
        !jobs.is_empty()
    }
}

impl Job {
    pub fn status(&self) -> Status {
        self.status.borrow().clone()
    }

    pub async fn until(&self, reached: impl FnMut(&Status) -> bool) {
        // An error means that the job is over, which is as far as it will get.
        let _ = self.status.clone().wait_for(reached).await;
    }

    pub async fn kill(&self) {
        self.kill.cancel();
        // A process stuck in the kernel cannot be killed, and must not hold up its session.
        let _ = timeout(Duration::from_secs(2), self.until(|status| status.gone)).await;
    }
}

/// Drains a command's output and follows it to its end.
async fn tend(
    RunningCommand { mut output, mut keeper }: RunningCommand,
    mut deadline: Option<Instant>,
    kill: CancellationToken,
    capture: Arc<Mutex<Capture>>,
    status: watch::Sender<Status>,
) {
    let mut buffer = vec![0; 64 << 10];
    let (mut open, mut killed, mut total) = (true, false, 0);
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
                keeper.kill().await;
            }
            () = time_is_up, if !killed => {
                status.send_modify(|status| status.timed_out = true);
                kill.cancel();
            }
            report = keeper.report() => {
                // What was written before the exit is in the pipe by now, and belongs ahead of it.
                for _ in 0..16 {
                    let read @ 1.. = output.read_what_is_there(&mut buffer) else { break };
                    lock(&capture).push(&buffer[..read]);
                }
                let Some(exit) = report else { break };
                deadline = None;
                status.send_modify(|status| status.exit = Some(exit));
            }
            read = output.read(&mut buffer), if open => {
                open = read > 0;
                lock(&capture).push(&buffer[..read]);
                total += read as u64;
                if total > FLOOD_BYTES {
                    sleep(Duration::from_millis(2)).await;
                }
            }
        }
    }
    status.send_modify(|status| {
        status.exit.get_or_insert(CommandExit::Failed("the process that watched it was killed".into()));
        status.gone = true;
    });
}
