//! Talks to the daemon without ever holding up the screen. Each answer comes back as something for the app to do.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use reasonix_proto::{
    Code, Problem, SessionId,
    live::Update,
    method::{Access, GoalAttention, Method, SessionSubscribe},
    socket::Client,
};
use tokio::{
    sync::{Notify, SetOnce, mpsc},
    task::AbortHandle,
};

use super::app::App;
use crate::link::{Connection, Link, Machine, Prompts, Start, Voice};

/// How often a daemon that a person stopped is looked for, and one on another machine.
const LOOK_AGAIN: Duration = Duration::from_millis(250);
const DIAL_AGAIN: Duration = Duration::from_secs(2);

pub type News = Box<dyn FnOnce(&mut App) + Send>;

#[derive(Clone)]
pub struct Daemon {
    /// `None` while there is no connection.
    pub connection: Option<Connection>,
    machine: Machine,
    /// What came of the first try to connect. Keys that are pressed before then wait for it.
    first: Arc<SetOnce<Weak<Client>>>,
    news: mpsc::UnboundedSender<News>,
    /// Has a daemon that was stopped started again.
    wake: Arc<Notify>,
}

/// Why there is no connection.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    Daemon,
    Link,
}

/// Dropping it ends the subscription.
pub struct Following(AbortHandle);

impl Drop for Following {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Daemon {
    pub fn connect(machine: Machine, connection: Option<Connection>) -> (Self, mpsc::UnboundedReceiver<News>) {
        let (news, received) = mpsc::unbounded_channel();
        let daemon = Self { connection: None, machine, first: Arc::default(), news, wake: Arc::default() };
        tokio::spawn(daemon.clone().stay_connected(connection));
        (daemon, received)
    }

    fn client(&self) -> Option<Arc<Client>> {
        Some(self.connection.as_ref()?.client.clone())
    }

    fn tell(&self, news: impl FnOnce(&mut App) + Send + 'static) {
        let _ = self.news.send(Box::new(news));
    }

    async fn stay_connected(self, mut given: Option<Connection>) {
        let (mut when, is_remote) = (Start::Always, matches!(self.machine, Machine::Remote(_)));
        loop {
            let dialled = match given.take() {
                Some(connection) => Ok(connection),
                None => self.machine.dial(when, Prompts::Forbidden).await.map(Connection::from),
            };
            let pause = match dialled {
                Ok(connection) => {
                    self.hold(connection).await;
                    self.tell(move |app| app.disconnected(if is_remote { Loss::Link } else { Loss::Daemon }));
                    LOOK_AGAIN
                }
                Err(problem) if problem.code == Code::Stopping => {
                    self.tell(|app| app.disconnected(Loss::Daemon));
                    if is_remote { 5 * DIAL_AGAIN } else { LOOK_AGAIN }
                }
                Err(problem) if problem.code == Code::Unreachable && is_remote => DIAL_AGAIN,
                Err(problem) => {
                    let _ = self.first.set(Weak::new());
                    self.tell(move |app| app.complain(&problem));
                    Duration::MAX
                }
            };
            // A daemon that a person stopped stays so until they want it.
            when =
                tokio::time::timeout(pause, self.wake.notified()).await.map_or(Start::AfterCrash, |()| Start::Always);
        }
    }

    /// Returns when the connection has closed.
    async fn hold(&self, connection: Connection) {
        let client = connection.client.clone();
        self.tell(move |app| app.connected(connection));
        let _ = self.first.set(Arc::downgrade(&client));
        let mut known = None;
        while let Ok(attention) = client.call(GoalAttention { known }).await {
            known = Some(attention.clone());
            self.tell(move |app| app.attend(attention.waiting));
        }
        client.closed().await;
    }

    pub fn start(&self) {
        self.wake.notify_one();
    }

    pub fn work<T: Send + 'static, Work>(
        &self,
        work: impl FnOnce(Arc<Client>) -> Work + Send + 'static,
        then: impl FnOnce(&mut App, Result<T, Problem>) + Send + 'static,
    ) where
        Work: Future<Output = Result<T, Problem>> + Send + 'static,
    {
        let this = self.clone();
        tokio::spawn(async move {
            let result = match this.client().or(this.first.wait().await.upgrade()) {
                Some(client) => work(client).await,
                None => Err(Problem::new(Code::Unreachable, "the daemon is not there", "Try again in a moment.")),
            };
            this.tell(move |app| then(app, result));
        });
    }

    pub fn ask<M: Method>(&self, request: M, then: impl FnOnce(&mut App, Result<M::Result, Problem>) + Send + 'static) {
        let (machine, connection) = (self.machine.clone(), self.connection.clone());
        let call = |client: Arc<Client>| async move {
            match connection.filter(|_| M::ACCESS == Access::Changes) {
                // A link sees it through a drop.
                Some(connection) => Link::over(machine, connection, Voice::Silent).call(request).await,
                None => client.call(request).await,
            }
        };
        self.work(call, then);
    }

    /// A failure is shown, and `then` is for success alone.
    pub fn call<M: Method>(&self, request: M, then: impl FnOnce(&mut App, M::Result) + Send + 'static) {
        self.ask(request, |app, result| match result {
            Ok(result) => then(app, result),
            Err(problem) => app.complain(&problem),
        });
    }

    /// `generation` lets the app tell these updates from those of a session that it has left.
    pub fn follow(&self, id: SessionId, mut after: u64, generation: u32) -> Option<Following> {
        let (this, client) = (self.clone(), self.client()?);
        let task = tokio::spawn(async move {
            // A reader that fell behind is dropped, and picks up where it was.
            while let Ok(mut updates) = client.subscribe(SessionSubscribe { id, after }).await {
                while let Some(raw) = updates.next().await {
                    after = crate::follow::seq_of(&raw).unwrap_or(after);
                    if let Ok(update) = serde_json::from_str::<Update>(raw.get()) {
                        this.tell(move |app| app.update(generation, update));
                    }
                }
            }
            this.tell(App::refresh);
        });
        Some(Following(task.abort_handle()))
    }
}
