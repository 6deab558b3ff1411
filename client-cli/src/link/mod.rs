//! The connection to the daemon, here or on another machine, which comes back by itself.

pub mod aim;
mod local;
mod machine;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
pub mod platform;
mod ssh;

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

pub use local::is_running;
pub use machine::{Line, Machine, Start};
use reasonix_proto::{
    Code, Problem, VERSION,
    method::{Access, Method, Status},
    socket::Client,
};
pub use ssh::{Host, Prompts};
use tokio::time::sleep;

use crate::view::{self, DIM, Stream};

/// How long a daemon that was stopped gets to come back, in case it is being restarted.
const RESTART_WINDOW: Duration = Duration::from_secs(5);
/// How long a single request waits for a dropped link. What follows a session waits for as long as it takes.
const DROP_WINDOW: Duration = Duration::from_secs(120);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Where a link may speak.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Voice {
    /// On stderr, and `ssh` on the terminal.
    Aloud,
    Silent,
}

pub struct Link {
    machine: Machine,
    voice: Voice,
    now: Mutex<Connection>,
    /// Held by whoever is making the next connection.
    mending: tokio::sync::Mutex<()>,
}

#[derive(Clone)]
pub struct Connection {
    pub client: Arc<Client>,
    pub status: Status,
}

impl From<Line> for Connection {
    fn from(Line { pipe, status }: Line) -> Self {
        Self { client: Arc::new(Client::over(pipe)), status }
    }
}

impl Link {
    pub async fn open() -> Result<Self, Problem> {
        let machine = Machine::aimed_at()?;
        let line = machine.dial(Start::Always, Prompts::Allowed).await?;
        name_host();
        if line.status.version != VERSION {
            view::warn(&version_mismatch(&line.status.version));
        }
        Ok(Self::over(machine, line.into(), Voice::Aloud))
    }

    pub fn over(machine: Machine, connection: Connection, voice: Voice) -> Self {
        Self { machine, voice, now: Mutex::new(connection), mending: Default::default() }
    }

    pub fn connection(&self) -> Connection {
        self.now.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn client(&self) -> Arc<Client> {
        self.connection().client
    }

    /// A request whose link to another machine drops is sent again, and takes effect once.
    pub async fn call<M: Method>(&self, params: M) -> Result<M::Result, Problem> {
        let mut now = self.connection();
        if !now.client.is_open() {
            now = self.reconnect(&now, Start::Always, DROP_WINDOW).await?;
        }
        let Machine::Remote(host) = &self.machine else {
            return match now.client.call_once(&params, None).await {
                // The daemon may have died a moment before it was asked.
                Err(problem) if problem.code == Code::Unreachable && M::ACCESS == Access::Reads => {
                    self.reconnect(&now, Start::AfterCrash, DROP_WINDOW).await?.client.call_once(&params, None).await
                }
                result => result,
            };
        };
        let once = (M::ACCESS == Access::Changes).then(|| format!("{:032x}", fastrand::u128(..)));
        let in_doubt = |why: &str| {
            let message = format!("the link to {host} dropped and {why}, so this may or may not have been done");
            Problem::new(Code::Unreachable, message, "Look with `rx session list` before you try again.")
        };
        loop {
            match now.client.call_once(&params, once.as_deref()).await {
                Err(problem) if problem.code == Code::Unreachable => {}
                result => return result,
            }
            now = match (self.reconnect(&now, Start::AfterCrash, DROP_WINDOW).await, &once) {
                (Ok(next), Some(_)) if next.status.started != now.status.started => {
                    return Err(in_doubt("its daemon has restarted"));
                }
                (Err(_), Some(_)) => return Err(in_doubt("has not come back")),
                (next, _) => next?,
            };
        }
    }

    /// Runs a request that is safe to repeat, until it gets through. A daemon that crashes is started
    /// again; one that a person stopped is not.
    pub async fn persist<T, Work: Future<Output = Result<T, Problem>>>(
        &self,
        mut request: impl FnMut(Arc<Client>) -> Work,
    ) -> Result<T, Problem> {
        loop {
            let now = self.connection();
            match request(now.client.clone()).await {
                Err(problem) => self.recover(&now, problem).await?,
                result => return result,
            }
        }
    }

    /// Returns when what failed on this connection may be tried again, or else with why not.
    pub async fn recover(&self, used: &Connection, problem: Problem) -> Result<(), Problem> {
        match problem.code {
            Code::Stopping => used.client.closed().await,
            Code::Unreachable => sleep(Duration::from_millis(10)).await,
            _ => return Err(problem),
        }
        // A subscriber that fell behind is dropped by a connection that is still good.
        if used.client.is_open() {
            Ok(())
        } else {
            self.reconnect(used, Start::AfterCrash, Duration::MAX).await.map(drop)
        }
    }

    async fn reconnect(&self, broken: &Connection, when: Start, patience: Duration) -> Result<Connection, Problem> {
        let _turn = self.mending.lock().await;
        let now = self.connection();
        if !Arc::ptr_eq(&now.client, &broken.client) {
            return Ok(now);
        }
        let (host, prompts) = match (&self.machine, self.voice) {
            (Machine::Remote(host), Voice::Aloud) => (Some(host), Prompts::Allowed),
            _ => (None, Prompts::Forbidden),
        };
        host.iter().for_each(|host| view::warn(&format!("{}. Reconnecting…", dropped(host))));
        let (began, is_remote) = (Instant::now(), matches!(self.machine, Machine::Remote(_)));
        let next: Connection = loop {
            sleep((began.elapsed() / 4).clamp(Duration::from_millis(50), LONGEST_PAUSE)).await;
            match self.machine.dial(when, prompts).await {
                Ok(line) => break line.into(),
                Err(problem) if problem.code == Code::Stopping && began.elapsed() < RESTART_WINDOW => {}
                Err(problem) if problem.code == Code::Unreachable && is_remote && began.elapsed() < patience => {}
                Err(problem) => return Err(problem),
            }
        };
        host.iter().for_each(|host| Stream::Err.put(&format!("{DIM}the link to {host} is back{DIM:#}\n")));
        *self.now.lock().unwrap_or_else(PoisonError::into_inner) = next.clone();
        Ok(next)
    }
}

/// Says, once, that what follows is about another machine.
pub fn name_host() {
    static SAID: std::sync::Once = std::sync::Once::new();
    SAID.call_once(|| aim::host().iter().for_each(|host| Stream::Err.put(&format!("{DIM}on {host}{DIM:#}\n"))));
}

pub fn dropped(host: &Host) -> String {
    format!("the link to {host} dropped. Its work goes on")
}

pub fn stopped() -> Problem {
    let hint = "Its work resumes when it next starts, as it does for any `rx` command.";
    Problem::new(Code::Stopping, "the daemon was stopped", hint)
}

pub fn no_answer() -> Problem {
    let hint = "Its pid is in reasonixd.lock in the data folder. `kill -9` loses no stored work.";
    Problem::new(Code::Internal, "the daemon does not answer", hint)
}

pub fn version_mismatch(running: &str) -> String {
    let remedy = match aim::host() {
        Some(host) => format!("Once {host} has this version, `rx daemon restart` replaces it"),
        None => "`rx daemon restart` replaces it".into(),
    };
    format!("the daemon is version {running} and rx is {VERSION}. {remedy}, and no work is lost")
}
