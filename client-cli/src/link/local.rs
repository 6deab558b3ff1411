//! Finds this machine's daemon, and starts it when none runs.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind, Read},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use reasonix_proto::{
    Code, Problem,
    socket::{Pipe, Places, connect, create_private_dir},
};
use tokio::time::{sleep, timeout};

use super::{Line, Start, platform};
use crate::{service::Service, view};

const START_TIMEOUT: Duration = Duration::from_secs(30);

pub async fn dial(places: &Places, when: Start) -> Result<Line, Problem> {
    let has_stopped = || fs::metadata(places.lock_file()).is_ok_and(|lock| lock.len() == 0) && !is_running(places);
    let stays_down = || match when {
        Start::Always => false,
        Start::AfterCrash => has_stopped() || !places.lock_file().exists(),
        Start::Never => !is_running(places),
    };
    // To connect to a service's socket is to start its daemon.
    if stays_down() {
        return Err(super::stopped());
    }
    // One that is on its way out still takes the connection.
    if let Some(pipe) = find(places).await? {
        match greet(pipe).await? {
            Some(line) => return Ok(line),
            None => sleep(Duration::from_millis(20)).await,
        }
    }
    if when == Start::Never || stays_down() {
        return Err(super::stopped());
    }
    // It is starting or stopping, and only its end will tell which.
    if when == Start::AfterCrash && is_running(places) {
        return Err(super::stopped());
    }
    let ended = || Problem::new(Code::Unreachable, "the daemon ended as it started", "See `rx daemon logs`.");
    greet(start(places).await?).await?.ok_or_else(ended)
}

pub fn is_running(places: &Places) -> bool {
    File::open(places.lock_file()).is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

async fn greet(pipe: Box<dyn Pipe>) -> Result<Option<Line>, Problem> {
    timeout(START_TIMEOUT, Line::greet(pipe)).await.map_err(|_| super::no_answer())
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
    // The daemon's own lock is what makes it the only one. This one spares racing clients from each starting a loser.
    let turn = File::create(places.data.join("start.lock")).map_err(failed)?;
    let service = Service::of(places);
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
            // Under a client that stays, a daemon that has ended would otherwise still seem to exist.
            daemon.into_iter().for_each(|mut daemon| drop(std::thread::spawn(move || daemon.wait())));
            return Ok(pipe);
        }
        match daemon.take_if(|_| ended) {
            Some(daemon) => return Err(last_words(daemon)),
            None if our_turn => daemon = Some(spawn(places).map_err(failed)?),
            None => {}
        }
        sleep(Duration::from_millis(2).max(began.elapsed() / 50)).await;
    }
    let message = format!("the daemon did not answer within {} s", START_TIMEOUT.as_secs());
    Err(Problem::new(Code::Unreachable, message, "See `rx daemon logs`, or watch it start with `rx daemon run`."))
}

fn spawn(places: &Places) -> io::Result<Child> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["daemon", "run"]).envs(places.home.iter().map(|home| ("REASONIX_HOME", home)));
    // The daemon does not stay in this folder.
    command.envs(
        ["SSL_CERT_FILE", "SSL_CERT_DIR"]
            .into_iter()
            .filter_map(|name| Some((name, std::path::absolute(std::env::var_os(name)?).ok()?))),
    );
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    platform::spawn_detached(&mut command)
}

fn last_words(daemon: Child) -> Problem {
    let mut said = String::new();
    let _ = daemon.stderr.map(|mut stderr| stderr.read_to_string(&mut said));
    let line = |label| said.lines().find_map(|line| line.strip_prefix(label));
    let message = line("error: ").unwrap_or("the daemon ended as it started");
    Problem::new(Code::Unreachable, message, line("hint: ").unwrap_or("See `rx daemon logs`."))
}
