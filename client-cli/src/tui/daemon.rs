//! Talks to the daemon without ever holding up the screen. Each answer comes back as something for the app to do.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use reasonix_proto::{
    Code, Problem, SessionId,
    live::Update,
    method::{GoalAttention, Method, SessionSubscribe},
    socket::{Client, Places},
};
use tokio::{
    sync::{Notify, SetOnce, mpsc},
    task::AbortHandle,
};

use super::app::App;
use crate::link;

/// How often a daemon that a person stopped is looked for.
const LOOK_AGAIN: Duration = Duration::from_millis(250);

pub type News = Box<dyn FnOnce(&mut App) + Send>;

#[derive(Clone)]
pub struct Daemon {
    /// `None` while there is no connection.
    pub client: Option<Arc<Client>>,
    /// What came of the first try to connect. Keys that are pressed before then wait for it.
    first: Arc<SetOnce<Weak<Client>>>,
    news: mpsc::UnboundedSender<News>,
    /// Has a daemon that was stopped started again.
    wake: Arc<Notify>,
}

/// Dropping it ends the subscription.
pub struct Following(AbortHandle);

impl Drop for Following {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Daemon {
    pub fn connect(places: Places) -> (Self, mpsc::UnboundedReceiver<News>) {
        let (news, received) = mpsc::unbounded_channel();
        let daemon = Self { client: None, first: Arc::default(), news, wake: Arc::default() };
        tokio::spawn(daemon.clone().stay_connected(places));
        (daemon, received)
    }

    fn tell(&self, news: impl FnOnce(&mut App) + Send + 'static) {
        let _ = self.news.send(Box::new(news));
    }

    async fn stay_connected(self, places: Places) {
        loop {
            match link::reach(&places).await {
                Ok((client, status)) => {
                    let client = Arc::new(client);
                    let shared = client.clone();
                    self.tell(move |app| app.connected(shared, &status.version));
                    let _ = self.first.set(Arc::downgrade(&client));
                    let mut known = None;
                    while let Ok(attention) = client.call(GoalAttention { known }).await {
                        known = Some(attention.clone());
                        self.tell(move |app| app.attend(attention.waiting));
                    }
                    client.closed().await;
                    self.tell(App::disconnected);
                }
                Err(problem) => {
                    let _ = self.first.set(Weak::new());
                    self.tell(move |app| app.complain(&problem));
                    self.wake.notified().await;
                    continue;
                }
            }
            // Only a crash leaves the socket behind. A daemon that a person stopped stays so until they want it.
            while tokio::time::timeout(LOOK_AGAIN, self.wake.notified()).await.is_err() && !places.socket.exists() {}
        }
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
            let result = match this.client.clone().or(this.first.wait().await.upgrade()) {
                Some(client) => work(client).await,
                None => Err(Problem::new(Code::Unreachable, "the daemon is not there", "Try again in a moment.")),
            };
            this.tell(move |app| then(app, result));
        });
    }

    pub fn ask<M: Method + Sync>(
        &self,
        request: M,
        then: impl FnOnce(&mut App, Result<M::Result, Problem>) + Send + 'static,
    ) {
        self.work(|client| async move { client.call(request).await }, then);
    }

    /// A failure is shown, and `then` is for success alone.
    pub fn call<M: Method + Sync>(&self, request: M, then: impl FnOnce(&mut App, M::Result) + Send + 'static) {
        self.ask(request, |app, result| match result {
            Ok(result) => then(app, result),
            Err(problem) => app.complain(&problem),
        });
    }

    /// `generation` lets the app tell these updates from those of a session that it has left.
    pub fn follow(&self, id: SessionId, mut after: u64, generation: u32) -> Option<Following> {
        let (this, client) = (self.clone(), self.client.clone()?);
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
