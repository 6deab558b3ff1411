//! The connection to the daemon, which is started when none runs.

#[cfg(unix)]
#[path = "unix.rs"]
pub mod platform;

use std::{
    fs::File,
    io::{self, ErrorKind, Read},
    ops::Deref,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use reasonix_proto::{
    Code, Problem, VERSION,
    method::{DaemonStatus, Status},
    socket::{Client, Places, create_private_dir},
};
use tokio::time::sleep;

use crate::view;

const START_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a daemon that was stopped gets to come back, in case it is being restarted.
const RESTART_WINDOW: Duration = Duration::from_secs(5);

pub struct Link {
    client: Client,
    places: Places,
}

impl Deref for Link {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Link {
    pub async fn open() -> Result<Self, Problem> {
        let places = Places::find()?;
        let (client, status) = reach(&places).await?;
        if status.version != VERSION {
            view::warn(&version_mismatch(&status.version));
        }
        Ok(Self { client, places })
    }

    /// Runs a request that is safe to repeat, until it gets through. A daemon that crashes is started
    /// again; one that a person stopped is not.
    pub async fn persist<T>(
        &mut self,
        mut request: impl AsyncFnMut(&Client) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        loop {
            match request(&self.client).await {
                Err(problem) if matches!(problem.code, Code::Unreachable | Code::Stopping) => {
                    self.reconnect(problem).await?
                }
                result => return result,
            }
        }
    }

    async fn reconnect(&mut self, problem: Problem) -> Result<(), Problem> {
        if problem.code == Code::Stopping {
            self.client.closed().await;
        }
        let began = Instant::now();
        self.client = loop {
            sleep(Duration::from_millis(50)).await;
            match find(&self.places).await? {
                Some(client) => break client,
                // Only a crash leaves the socket behind.
                None if self.places.socket.exists() => break start(&self.places).await?,
                None if began.elapsed() > RESTART_WINDOW => return Err(problem),
                None => {}
            }
        };
        Ok(())
    }
}

/// A daemon that answers, started if need be.
pub async fn reach(places: &Places) -> Result<(Client, Status), Problem> {
    // One that is on its way out still takes the connection.
    if let Some(client) = find(places).await? {
        match status(&client).await {
            Err(problem) if problem.code == Code::Unreachable => sleep(Duration::from_millis(20)).await,
            result => return Ok((client, result?)),
        }
    }
    let client = start(places).await?;
    status(&client).await.map(|status| (client, status))
}

pub async fn status(client: &Client) -> Result<Status, Problem> {
    tokio::time::timeout(START_TIMEOUT, client.call(DaemonStatus {})).await.map_err(|_| no_answer())?
}

pub fn no_answer() -> Problem {
    let hint = "Its pid is in reasonixd.lock in the data folder. `kill -9` loses no stored work.";
    Problem::new(Code::Internal, "the daemon does not answer", hint)
}

pub fn version_mismatch(running: &str) -> String {
    format!("the daemon is version {running} and rx is {VERSION}. `rx daemon restart` replaces it, and no work is lost")
}

/// The running daemon, if there is one.
pub async fn find(places: &Places) -> Result<Option<Client>, Problem> {
    loop {
        match Client::connect(&places.socket).await {
            Ok(client) => return Ok(Some(client)),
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

async fn start(places: &Places) -> Result<Client, Problem> {
    let failed = |error: io::Error| {
        let message = format!("cannot start the daemon in {}: {error}", places.data.display());
        Problem::new(Code::Unreachable, message, "Fix that folder, or set REASONIX_HOME to one that you can write to.")
    };
    create_private_dir(&places.data).map_err(failed)?;
    // The daemon's own lock is what makes it the only one. This one spares racing clients from each starting a loser.
    let turn = File::create(places.data.join("start.lock")).map_err(failed)?;
    let (began, mut daemon) = (Instant::now(), None::<Child>);
    while began.elapsed() < START_TIMEOUT {
        let our_turn = daemon.is_none() && !matches!(turn.try_lock(), Err(std::fs::TryLockError::WouldBlock));
        let ended = daemon.as_mut().is_some_and(|daemon| matches!(daemon.try_wait(), Ok(Some(_))));
        if let Some(client) = find(places).await? {
            // Under a client that stays, a daemon that has ended would otherwise still seem to exist.
            daemon.into_iter().for_each(|mut daemon| drop(std::thread::spawn(move || daemon.wait())));
            return Ok(client);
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
    platform::detach(&mut command);
    command.spawn()
}

fn last_words(daemon: Child) -> Problem {
    let mut said = String::new();
    let _ = daemon.stderr.map(|mut stderr| stderr.read_to_string(&mut said));
    let line = |label| said.lines().find_map(|line| line.strip_prefix(label));
    let message = line("error: ").unwrap_or("the daemon ended as it started");
    Problem::new(Code::Unreachable, message, line("hint: ").unwrap_or("See `rx daemon logs`."))
}
