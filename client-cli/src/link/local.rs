//! Finds this machine's daemon, and starts it when none runs.

use std::{
    fs,
    fs::{File, TryLockError},
    io,
    io::{ErrorKind, Read},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use reasonix_proto::{
    Code, Problem,
    socket::{Pipe, Places, connect, create_private_dir},
};
use tokio::time::{sleep, timeout};

use super::greeting::{GreetedPipe, StartPolicy, no_answer, stopped};
use crate::{platform, service::UserService, view};

const START_TIMEOUT: Duration = Duration::from_secs(30);

pub async fn dial(places: &Places, when: StartPolicy) -> Result<GreetedPipe, Problem> {
    let has_stopped = || fs::metadata(places.lock_file()).is_ok_and(|lock| lock.len() == 0) && !is_running(places);
    let stays_down = || match when {
        StartPolicy::Always => false,
        StartPolicy::AfterCrash => has_stopped() || !places.lock_file().exists(),
        StartPolicy::Never => !is_running(places),
    };
    // Checked before connecting, since a connection to a service's socket starts its daemon.
    if stays_down() {
        return Err(stopped());
    }
    // A daemon that is shutting down still takes the connection, and then closes it without an answer.
    if let Some(pipe) = find(places).await? {
        match ask_status(pipe).await? {
            Some(line) => return Ok(line),
            None => sleep(Duration::from_millis(20)).await,
        }
    }
    if when == StartPolicy::Never || stays_down() {
        return Err(stopped());
    }
    // A daemon holds the lock and does not answer, so it is starting or stopping. The caller tries again later.
    if when == StartPolicy::AfterCrash && is_running(places) {
        return Err(stopped());
    }
    let ended = || Problem::new(Code::Unreachable, "the daemon ended as it started", "See `rx daemon logs`.");
    ask_status(start(places).await?).await?.ok_or_else(ended)
}

pub fn is_running(places: &Places) -> bool {
    File::open(places.lock_file()).is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

async fn ask_status(pipe: Box<dyn Pipe>) -> Result<Option<GreetedPipe>, Problem> {
    timeout(START_TIMEOUT, GreetedPipe::greet(pipe)).await.map_err(|_| no_answer())
}

/// The running daemon, if there is one.
async fn find(places: &Places) -> Result<Option<Box<dyn Pipe>>, Problem> {
    loop {
        match connect(&places.socket).await {
            Ok(stream) => return Ok(Some(Box::new(stream))),
            Err(error) => match error.kind() {
                ErrorKind::NotFound
                | ErrorKind::NotADirectory
                | ErrorKind::ConnectionRefused
                | ErrorKind::ConnectionReset => {
                    return Ok(None);
                }
                // Its backlog is full.
                ErrorKind::WouldBlock => sleep(Duration::from_millis(10)).await,
                _ => {
                    let message = format!("cannot connect to {}: {error}", places.socket.display());
                    return Err(Problem::new(
                        Code::Unreachable,
                        message,
                        "Each user needs a REASONIX_HOME of their own.",
                    ));
                }
            },
        }
    }
}

async fn start(places: &Places) -> Result<Box<dyn Pipe>, Problem> {
    let failed = |error: io::Error| {
        let message = format!("cannot start the daemon in {}: {error}", places.data.display());
        Problem::new(Code::Unreachable, message, "Fix that folder, or set REASONIX_HOME to one that you can write to.")
    };
    create_private_dir(&places.data).map_err(failed)?;
    // The daemon's own lock ensures that only one runs. This lock only saves racing clients from each starting one.
    let turn = File::create(places.data.join("start.lock")).map_err(failed)?;
    let service = UserService::of(places);
    let by_service = service.is_installed()
        && service
            .start()
            .inspect_err(|problem| view::warn(&format!("{problem}; the daemon starts without its service")))
            .is_ok();
    let (began, mut daemon) = (Instant::now(), None::<Child>);
    while began.elapsed() < START_TIMEOUT {
        let our_turn = !by_service && daemon.is_none() && !matches!(turn.try_lock(), Err(TryLockError::WouldBlock));
        let ended = daemon.as_mut().is_some_and(|daemon| matches!(daemon.try_wait(), Ok(Some(_))));
        if let Some(pipe) = find(places).await? {
            // Reaps the daemon when it ends. Under a long-lived client it would otherwise stay a zombie, and seem to
            // run.
            if let Some(mut daemon) = daemon {
                drop(std::thread::spawn(move || daemon.wait()));
            }
            return Ok(pipe);
        }
        if ended && let Some(daemon) = daemon.take() {
            return Err(startup_failure(daemon));
        }
        if our_turn {
            daemon = Some(spawn(places).map_err(failed)?);
        }
        sleep(Duration::from_millis(2).max(began.elapsed() / 50)).await;
    }
    let message = format!("the daemon did not answer within {} s", START_TIMEOUT.as_secs());
    Err(Problem::new(Code::Unreachable, message, "See `rx daemon logs`, or watch it start with `rx daemon run`."))
}

fn spawn(places: &Places) -> io::Result<Child> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["daemon", "run"]).envs(places.home.iter().map(|home| ("REASONIX_HOME", home)));
    // The daemon changes its working folder, so relative paths to certificates are made absolute.
    command.envs(
        ["SSL_CERT_FILE", "SSL_CERT_DIR"]
            .into_iter()
            .filter_map(|name| Some((name, std::path::absolute(std::env::var_os(name)?).ok()?))),
    );
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    platform::spawn_detached(&mut command)
}

/// The error that a daemon wrote to stderr before it ended.
fn startup_failure(daemon: Child) -> Problem {
    let mut said = String::new();
    let _ = daemon.stderr.map(|mut stderr| stderr.read_to_string(&mut said));
    let line = |label| said.lines().find_map(|line| line.strip_prefix(label));
    let message = line("error: ").unwrap_or("the daemon ended as it started");
    Problem::new(Code::Unreachable, message, line("hint: ").unwrap_or("See `rx daemon logs`."))
}
