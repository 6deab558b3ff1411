//! The connection to the daemon, here or on another machine, which comes back by itself.

mod greeting;
mod local;
mod machine;
mod ssh;

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

pub use greeting::{GreetedPipe, StartPolicy, no_answer};
pub use local::is_running;
pub use machine::Machine;
use reasonix_proto::{
    Code, Problem, VERSION,
    method::{Access, Method, Status},
    socket::Client,
};
pub use ssh::SshPrompts;
use tokio::time::sleep;

use crate::{
    destination::{self, SshHost},
    view,
    view::{DIM, OutputStream},
};

/// How long a daemon that was stopped gets to come back, in case it is being restarted.
const RESTART_WINDOW: Duration = Duration::from_secs(5);
/// How long a single request waits for a dropped link. A command that follows a session has no such limit.
const DROP_WINDOW: Duration = Duration::from_secs(120);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Whether a link may write to the terminal while it reconnects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verbosity {
    /// It reports a dropped link on stderr, and `ssh` may ask for a password.
    Verbose,
    Quiet,
}

/// A connection to the daemon that is made again when it breaks.
pub struct DaemonLink {
    machine: Machine,
    verbosity: Verbosity,
    current: Mutex<DaemonConnection>,
    /// Held by whoever is making the next connection.
    reconnecting: tokio::sync::Mutex<()>,
}

/// One connection, and the daemon's answer to `daemon.status` on it.
#[derive(Clone)]
pub struct DaemonConnection {
    pub client: Arc<Client>,
    pub status: Status,
}

impl From<GreetedPipe> for DaemonConnection {
    fn from(GreetedPipe { pipe, status }: GreetedPipe) -> Self {
        Self { client: Arc::new(Client::over(pipe)), status }
    }
}

impl DaemonLink {
    pub async fn open() -> Result<Self, Problem> {
        let machine = Machine::of_destination()?;
        let line = machine.dial(StartPolicy::Always, SshPrompts::Allowed).await?;
        announce_host();
        if line.status.version != VERSION {
            view::warn(&version_mismatch(&line.status.version));
        }
        Ok(Self::over(machine, line.into(), Verbosity::Verbose))
    }

    pub fn over(machine: Machine, connection: DaemonConnection, verbosity: Verbosity) -> Self {
        Self { machine, verbosity, current: Mutex::new(connection), reconnecting: Default::default() }
    }

    pub fn connection(&self) -> DaemonConnection {
        self.current.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn client(&self) -> Arc<Client> {
        self.connection().client
    }

    /// Calls a method. If the link to another machine drops, the request is sent again, and takes effect once.
    pub async fn call<M: Method>(&self, params: M) -> Result<M::Result, Problem> {
        let mut now = self.connection();
        if !now.client.is_open() {
            now = self.reconnect(&now, StartPolicy::Always, DROP_WINDOW).await?;
        }
        let Machine::Remote(host) = &self.machine else {
            return match now.client.call_once(&params, None).await {
                // The daemon may have died a moment before it was asked.
                Err(problem) if problem.code == Code::Unreachable && M::ACCESS == Access::Reads => {
                    self.reconnect(&now, StartPolicy::AfterCrash, DROP_WINDOW)
                        .await?
                        .client
                        .call_once(&params, None)
                        .await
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
            now = match (self.reconnect(&now, StartPolicy::AfterCrash, DROP_WINDOW).await, &once) {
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
    pub async fn retry_until_answered<T, Work: Future<Output = Result<T, Problem>>>(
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

    /// Waits until a request that failed with `problem` on the connection `used` may be tried again. Fails if it may
    /// not.
    pub async fn recover(&self, used: &DaemonConnection, problem: Problem) -> Result<(), Problem> {
        match problem.code {
            Code::Stopping => used.client.closed().await,
            Code::Unreachable => sleep(Duration::from_millis(10)).await,
            _ => return Err(problem),
        }
        // A subscriber that fell behind is dropped by a connection that is still good.
        if used.client.is_open() {
            Ok(())
        } else {
            self.reconnect(used, StartPolicy::AfterCrash, Duration::MAX).await.map(drop)
        }
    }

    async fn reconnect(
        &self,
        broken: &DaemonConnection,
        when: StartPolicy,
        patience: Duration,
    ) -> Result<DaemonConnection, Problem> {
        let _turn = self.reconnecting.lock().await;
        let now = self.connection();
        if !Arc::ptr_eq(&now.client, &broken.client) {
            return Ok(now);
        }
        let (host, prompts) = match (&self.machine, self.verbosity) {
            (Machine::Remote(host), Verbosity::Verbose) => (Some(host), SshPrompts::Allowed),
            _ => (None, SshPrompts::Forbidden),
        };
        if let Some(host) = host {
            view::warn(&format!("{}. Reconnecting…", dropped(host)));
        }
        let (began, is_remote) = (Instant::now(), matches!(self.machine, Machine::Remote(_)));
        let next: DaemonConnection = loop {
            sleep((began.elapsed() / 4).clamp(Duration::from_millis(50), LONGEST_PAUSE)).await;
            match self.machine.dial(when, prompts).await {
                Ok(line) => break line.into(),
                Err(problem) if problem.code == Code::Stopping && began.elapsed() < RESTART_WINDOW => {}
                Err(problem) if problem.code == Code::Unreachable && is_remote && began.elapsed() < patience => {}
                Err(problem) => return Err(problem),
            }
        };
        if let Some(host) = host {
            OutputStream::Err.write(&format!("{DIM}the link to {host} is back{DIM:#}\n"));
        }
        *self.current.lock().unwrap_or_else(PoisonError::into_inner) = next.clone();
        Ok(next)
    }
}

/// Says, once, that what follows is about another machine.
pub fn announce_host() {
    static SAID: std::sync::Once = std::sync::Once::new();
    SAID.call_once(|| {
        if let Some(host) = destination::host() {
            OutputStream::Err.write(&format!("{DIM}on {host}{DIM:#}\n"));
        }
    });
}

pub fn dropped(host: &SshHost) -> String {
    format!("the link to {host} dropped. Its work goes on")
}

pub fn version_mismatch(running: &str) -> String {
    let remedy = match destination::host() {
        Some(host) => format!("Once {host} has this version, `rx daemon restart` replaces it"),
        None => "`rx daemon restart` replaces it".into(),
    };
    format!("the daemon is version {running} and rx is {VERSION}. {remedy}, and no work is lost")
}
