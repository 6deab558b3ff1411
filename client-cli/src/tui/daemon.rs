//! Talks to the daemon without ever holding up the screen. All that it hears comes to the event loop as a message.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use reasonix_proto::{
    Code, Problem, SessionId,
    method::{Access, GoalAttention, Method},
    socket::Client,
    transcript::TranscriptUpdate,
};
use tokio::{
    sync::{Notify, SetOnce, mpsc},
    task::AbortHandle,
};

use crate::{
    feed::{Feed, TranscriptFeed},
    link::{DaemonConnection, DaemonLink, Machine, SshPrompts, StartPolicy, Verbosity},
};

/// How often to look for a local daemon that a person stopped.
const LOCAL_RETRY: Duration = Duration::from_millis(250);
/// How often to try a machine that cannot be reached.
const REMOTE_RETRY: Duration = Duration::from_secs(2);

/// What a background task hands to the event loop, whose state is an `App`.
pub enum DaemonMessage<App> {
    Connected(DaemonConnection),
    Disconnected(Disconnection),
    GoalsNeedingAttention(Vec<SessionId>),
    /// From the subscription that was opened with this `generation`.
    Transcript {
        generation: u32,
        update: Box<TranscriptUpdate>,
    },
    /// A subscription cannot be opened again, as when its session has been removed.
    SubscriptionEnded,
    Failed(Problem),
    /// What the sender of a request wanted done with its answer.
    Answered(Box<dyn FnOnce(&mut App) + Send>),
}

/// Sends requests from background tasks, and keeps a connection to the daemon.
pub struct DaemonHandle<App> {
    /// `None` while there is no connection.
    pub connection: Option<DaemonConnection>,
    machine: Machine,
    /// The result of the first try to connect. Requests that are made before then wait for it.
    first_client: Arc<SetOnce<Weak<Client>>>,
    messages: mpsc::UnboundedSender<DaemonMessage<App>>,
    /// Notified to start a daemon that a person has stopped.
    wake: Arc<Notify>,
}

/// Why there is no connection.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disconnection {
    DaemonStopped,
    LinkDropped,
}

/// Dropping it ends the subscription.
pub struct SubscriptionGuard(AbortHandle);

impl Drop for SubscriptionGuard {
    fn drop(&mut self) {
        self.0.abort();
    }
}

// A derived `Clone` would ask that `App` be `Clone` too.
impl<App> Clone for DaemonHandle<App> {
    fn clone(&self) -> Self {
        Self {
            connection: self.connection.clone(),
            machine: self.machine.clone(),
            first_client: self.first_client.clone(),
            messages: self.messages.clone(),
            wake: self.wake.clone(),
        }
    }
}

impl<App: 'static> DaemonHandle<App> {
    pub fn connect(
        machine: Machine,
        connection: Option<DaemonConnection>,
    ) -> (Self, mpsc::UnboundedReceiver<DaemonMessage<App>>) {
        let (messages, received) = mpsc::unbounded_channel();
        let daemon = Self { connection: None, machine, first_client: Arc::default(), messages, wake: Arc::default() };
        tokio::spawn(daemon.clone().stay_connected(connection));
        (daemon, received)
    }

    fn client(&self) -> Option<Arc<Client>> {
        Some(self.connection.as_ref()?.client.clone())
    }

    fn send(&self, message: DaemonMessage<App>) {
        let _ = self.messages.send(message);
    }

    async fn stay_connected(self, mut given: Option<DaemonConnection>) {
        let (mut when, is_remote) = (StartPolicy::Always, matches!(self.machine, Machine::Remote(_)));
        loop {
            let dialled = match given.take() {
                Some(connection) => Ok(connection),
                None => self.machine.dial(when, SshPrompts::Forbidden).await.map(DaemonConnection::from),
            };
            let pause = match dialled {
                Ok(connection) => {
                    self.serve_connection(connection).await;
                    let loss = if is_remote { Disconnection::LinkDropped } else { Disconnection::DaemonStopped };
                    self.send(DaemonMessage::Disconnected(loss));
                    LOCAL_RETRY
                }
                Err(problem) if problem.code == Code::Stopping => {
                    self.send(DaemonMessage::Disconnected(Disconnection::DaemonStopped));
                    if is_remote { 5 * REMOTE_RETRY } else { LOCAL_RETRY }
                }
                Err(problem) if problem.code == Code::Unreachable && is_remote => REMOTE_RETRY,
                Err(problem) => {
                    let _ = self.first_client.set(Weak::new());
                    self.send(DaemonMessage::Failed(problem));
                    Duration::MAX
                }
            };
            // A daemon that a person stopped stays so until they want it.
            when = tokio::time::timeout(pause, self.wake.notified())
                .await
                .map_or(StartPolicy::AfterCrash, |()| StartPolicy::Always);
        }
    }

    /// Gives the app a connection, and keeps it told of the goals that need a person until the connection closes.
    async fn serve_connection(&self, connection: DaemonConnection) {
        let client = connection.client.clone();
        self.send(DaemonMessage::Connected(connection));
        let _ = self.first_client.set(Arc::downgrade(&client));
        let mut known = None;
        while let Ok(attention) = client.call(GoalAttention { known }).await {
            known = Some(attention.clone());
            self.send(DaemonMessage::GoalsNeedingAttention(attention.waiting));
        }
        client.closed().await;
    }

    /// Starts the daemon again after a person has stopped it.
    pub fn start(&self) {
        self.wake.notify_one();
    }

    /// Runs `work` in the background, then gives its result to `then` on the event loop.
    pub fn spawn<T: Send + 'static, Work>(
        &self,
        work: impl FnOnce(Arc<Client>) -> Work + Send + 'static,
        then: impl FnOnce(&mut App, Result<T, Problem>) + Send + 'static,
    ) where
        Work: Future<Output = Result<T, Problem>> + Send + 'static,
    {
        let this = self.clone();
        tokio::spawn(async move {
            let result = match this.client().or(this.first_client.wait().await.upgrade()) {
                Some(client) => work(client).await,
                None => Err(Problem::new(Code::Unreachable, "the daemon is not there", "Try again in a moment.")),
            };
            this.send(DaemonMessage::Answered(Box::new(move |app| then(app, result))));
        });
    }

    /// Calls a method in the background, then gives its result to `then`.
    pub fn try_call<M: Method>(
        &self,
        request: M,
        then: impl FnOnce(&mut App, Result<M::Result, Problem>) + Send + 'static,
    ) {
        let (machine, connection) = (self.machine.clone(), self.connection.clone());
        let call = |client: Arc<Client>| async move {
            match connection {
                // If the connection drops, a link repeats the request so that it takes effect once.
                Some(connection) if M::ACCESS == Access::Changes => {
                    DaemonLink::over(machine, connection, Verbosity::Quiet).call(request).await
                }
                _ => client.call(request).await,
            }
        };
        self.spawn(call, then);
    }

    /// Like [`Self::try_call`], but a failure is shown to the person, and `then` gets only a success.
    pub fn call<M: Method>(&self, request: M, then: impl FnOnce(&mut App, M::Result) + Send + 'static) {
        let this = self.clone();
        self.try_call(request, move |app, result| match result {
            Ok(result) => then(app, result),
            Err(problem) => this.send(DaemonMessage::Failed(problem)),
        });
    }

    /// Follows a session's transcript from the seq `after`. `generation` lets the app tell these updates from those of
    /// a session that it has left.
    pub fn follow(&self, id: SessionId, mut after: u64, generation: u32) -> Option<SubscriptionGuard> {
        let (this, client) = (self.clone(), self.client()?);
        let task = tokio::spawn(async move {
            // A reader that fell behind is dropped, and picks up where it was.
            while let Ok(mut feed) = TranscriptFeed::open(&client, id, after).await {
                while let Ok(update) = feed.next().await {
                    after = TranscriptFeed::seq_of(&update).unwrap_or(after);
                    this.send(DaemonMessage::Transcript { generation, update: Box::new(update) });
                }
            }
            this.send(DaemonMessage::SubscriptionEnded);
        });
        Some(SubscriptionGuard(task.abort_handle()))
    }
}
