//! Gives each session with something to do one task, and routes clients' requests to it.

mod awake;
mod board;
mod create;
mod fork;
mod gc;
mod recover;
mod reload;
mod rest;

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
    sync::{Arc, Mutex},
};

use board::SessionIndex;
pub use create::NewSession;
use reasonix_base::{blocking, lock};
use reasonix_peers::{PeerMessages, Peers};
use reasonix_proto::{Code, Environment, Event, EventKind, Goal, Problem, SessionId, SessionView, socket::Places};
use reasonix_providers::Providers;
use reasonix_store::Store;
use reasonix_workspace::{OpenWorkspaces, WorkspaceState};
use tokio::sync::{Notify, mpsc, oneshot};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::session::{Envelope, Journal, SessionRequest, SessionTask};

const MAILBOX: usize = 1024;
/// The core stalls a session after five crashes. This is for one that panics even when stalled.
const MAX_PANICS: u32 = 8;

pub struct Scheduler {
    pub places: Places,
    pub store: Arc<Store>,
    pub providers: Providers,
    pub peers: Peers,
    pub board: SessionIndex,
    pub stopping: CancellationToken,
    pub started: jiff::Timestamp,
    /// Rung after work that no session shows, and that may have taken memory.
    pub untidy: Notify,
    /// Being in this map is what makes a task the one writer of its session.
    live: Mutex<HashMap<SessionId, mpsc::Sender<Envelope>>>,
    sites: OpenWorkspaces,
    tasks: TaskTracker,
}

impl Scheduler {
    pub async fn start(places: Places, store: Store, stopping: CancellationToken) -> Arc<Self> {
        let (board, untidy, live, sites, tasks) = Default::default();
        let providers = Providers::new(&tasks, &stopping);
        let (peers, appeals) = Peers::new(&places, &tasks, &stopping);
        let (store, started) = (Arc::new(store), jiff::Timestamp::now());
        let scheduler =
            Arc::new(Self { places, store, started, providers, peers, board, stopping, untidy, live, sites, tasks });
        scheduler.recover().await;
        tokio::spawn(scheduler.clone().keep_awake());
        tokio::spawn(scheduler.clone().pass_on(appeals));
        tokio::spawn(scheduler.clone().follow_config());
        tokio::spawn(scheduler.clone().collect_daily());
        scheduler.tasks.spawn(scheduler.clone().tidy_at_rest());
        scheduler
    }

    /// Returns when every session has recorded where it stopped.
    pub async fn stop(&self) {
        self.tasks.close();
        self.tasks.wait().await;
        if let Err(error) = self.store.close() {
            tracing::warn!(%error, "cannot note a clean stop");
        }
    }

    async fn pass_on(self: Arc<Self>, mut appeals: PeerMessages) {
        while let Some((id, appeal)) = appeals.recv().await {
            drop(self.post(id, SessionRequest::Appeal(appeal)));
        }
    }

    /// Delivers a request, loading the session if it is at rest, and gives its answer.
    pub async fn send(self: &Arc<Self>, id: SessionId, request: SessionRequest) -> Result<SessionView, Problem> {
        let answer = self.post(id, request)?.await;
        answer.unwrap_or_else(|_| self.refuse_if_stopping().and(Err(Problem::internal("the session failed"))))
    }

    fn post(
        self: &Arc<Self>,
        id: SessionId,
        request: SessionRequest,
    ) -> Result<oneshot::Receiver<Result<SessionView, Problem>>, Problem> {
        let ((reply, answer), mut live) = (oneshot::channel(), lock(&self.live));
        self.refuse_if_stopping()?;
        // Checked under the lock, or a session made just now would get a second task.
        if !live.contains_key(&id) && self.store.log_len(id).is_none() {
            return Err(Problem::no_session(id));
        }
        let mailbox = live.entry(id).or_insert_with(|| self.spawn(id, None));
        mailbox.try_send(Envelope { request, reply }).map(|()| answer).map_err(|_| {
            Problem::new(Code::Limit, format!("session {id} has too many requests waiting"), "Try again in a moment.")
        })
    }

    pub async fn view(self: &Arc<Self>, id: SessionId) -> Result<SessionView, Problem> {
        match self.peek(id) {
            Some(view) => Ok(view),
            None => self.send(id, SessionRequest::Look(None)).await,
        }
    }

    /// A session's view, if that can be had without reading its log.
    pub fn peek(&self, id: SessionId) -> Option<SessionView> {
        self.board.view(id).or_else(|| self.catalogued(id))
    }

    /// All of a session's stored events.
    pub async fn events(self: &Arc<Self>, id: SessionId) -> Result<Vec<Event>, Problem> {
        self.view(id).await?;
        let store = self.store.clone();
        blocking(move || store.events(id, store.feeds.of(id, || store.log_len(id))?.stored())).await
    }

    /// Runs something that no session waits for, and that a clean stop lets finish.
    pub fn errand(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(work);
    }

    pub fn site(&self, workspace: &Path) -> Arc<WorkspaceState> {
        self.sites.of(workspace, &self.store, &self.places)
    }

    /// The catalogue's view, if it was made from the log as it is now.
    fn catalogued(&self, id: SessionId) -> Option<SessionView> {
        self.store
            .catalogue
            .get(id)
            .filter(|entry| Some(entry.log_len) == self.store.log_len(id))
            .map(|entry| entry.view)
    }

    /// Every goal, and with `chats` every session, in order of id.
    pub async fn list(self: &Arc<Self>, chats: bool) -> Vec<SessionView> {
        let this = self.clone();
        blocking(move || {
            // Live views are taken first: one that goes meanwhile is in the catalogue by then.
            let live = this.board.views().into_iter().filter(|view| chats || view.goal().is_some());
            let all = this.store.catalogue.all(chats).into_iter().chain(live);
            all.map(|view| (view.id(), view)).collect::<BTreeMap<_, _>>().into_values().collect()
        })
        .await
    }

    /// The last `count` goals and those that are not done with, in order of id. It reads no others.
    pub async fn latest_goals(self: &Arc<Self>, count: usize) -> Vec<SessionView> {
        let this = self.clone();
        blocking(move || {
            let (live, catalogue) =
                (this.board.views().into_iter().filter(|view| view.goal().is_some()), &this.store.catalogue);
            let all = catalogue.goals(SessionId(0), count).into_iter().chain(catalogue.pending_goals()).chain(live);
            let all: BTreeMap<_, _> = all.map(|view| (view.id(), view)).collect();
            let older = all.len().saturating_sub(count);
            let stays = |(nth, view): &(usize, SessionView)| *nth >= older || view.goal().is_some_and(Goal::is_pending);
            all.into_values().enumerate().filter(stays).map(|(_, view)| view).collect()
        })
        .await
    }

    /// The next run of a repeating goal, if it has been made. It reads no goal that is older.
    pub async fn run_after(self: &Arc<Self>, id: SessionId) -> Option<SessionView> {
        let this = self.clone();
        blocking(move || {
            let mut later = this.board.views().into_iter().chain(this.store.catalogue.goals(id, usize::MAX));
            later.find(|view| view.goal().is_some_and(|goal| goal.terms.follows == Some(id)))
        })
        .await
    }

    /// Returns once the session has settled. `env` may hold a key that it waits for.
    pub async fn wait(self: &Arc<Self>, id: SessionId, env: Option<Environment>) -> Result<SessionView, Problem> {
        if env.is_some() && lock(&self.live).contains_key(&id) {
            // A session that cannot answer, as on a full disk, still has a view to show.
            let _ = self.send(id, SessionRequest::Look(env)).await;
        }
        self.until(id, SessionView::is_settled).await
    }

    /// `holds` must be something that [`SessionIndex::changes`] fires for.
    pub async fn until(
        self: &Arc<Self>,
        id: SessionId,
        holds: impl Fn(&SessionView) -> bool,
    ) -> Result<SessionView, Problem> {
        let mut changes = self.board.changes();
        loop {
            let view = self.view(id).await?;
            if holds(&view) {
                return Ok(view);
            }
            self.stopping.run_until_cancelled(changes.changed()).await;
            self.refuse_if_stopping()?;
        }
    }

    fn refuse_if_stopping(&self) -> Result<(), Problem> {
        let hint = "Its work resumes when it next starts, as it does for any `rx` command.";
        if self.stopping.is_cancelled() {
            Err(Problem::new(Code::Stopping, "the daemon was stopped", hint))
        } else {
            Ok(())
        }
    }

    /// Lets a session's task end, unless a letter has just come for it.
    pub fn unload(&self, id: SessionId, mailbox: &mpsc::Receiver<Envelope>, retire: impl FnOnce()) -> bool {
        let mut live = lock(&self.live);
        if !mailbox.is_empty() {
            return false;
        }
        retire();
        live.remove(&id);
        true
    }

    /// Drops a session that is gone or cannot be loaded, and tells whoever was waiting on it why.
    pub fn forget(&self, id: SessionId, mailbox: &mut mpsc::Receiver<Envelope>, why: &Problem) {
        self.board.remove(id);
        lock(&self.live).remove(&id);
        while let Ok(letter) = mailbox.try_recv() {
            let _ = letter.reply.send(Err(why.clone()));
        }
    }

    /// Gives a new session its id, has `store` write its log, and starts its task.
    fn bring_to_life(
        self: &Arc<Self>,
        store: impl FnOnce(SessionId) -> Result<Journal, Problem>,
    ) -> Result<SessionView, Problem> {
        let (id, (sender, mut mailbox)) = (self.store.next_id()?, mpsc::channel(MAILBOX));
        // The mailbox comes before the log, or a client that guesses the id could start a second writer.
        lock(&self.live).insert(id, sender);
        let journal = store(id).inspect_err(|_| self.forget(id, &mut mailbox, &Problem::no_session(id)))?;
        let view = journal.state().view();
        self.board.publish(view.clone());
        self.tasks.spawn(self.clone().supervise(id, Some(journal), mailbox));
        Ok(view)
    }

    /// Starts a session's task. The caller puts the returned mailbox in `live`.
    fn spawn(self: &Arc<Self>, id: SessionId, journal: Option<Journal>) -> mpsc::Sender<Envelope> {
        let (sender, mailbox) = mpsc::channel(MAILBOX);
        self.tasks.spawn(self.clone().supervise(id, journal, mailbox));
        sender
    }

    /// A panic in one session is a crash of that session alone, and is recovered from like any other.
    async fn supervise(
        self: Arc<Self>,
        id: SessionId,
        mut journal: Option<Journal>,
        mut mailbox: mpsc::Receiver<Envelope>,
    ) {
        for panics in 0..MAX_PANICS {
            if tokio::spawn(self.clone().host(id, journal.take(), mailbox, panics > 0)).await.is_ok() {
                return;
            }
            let sender;
            (sender, mailbox) = mpsc::channel(MAILBOX);
            lock(&self.live).insert(id, sender);
        }
        self.forget(id, &mut mailbox, &Problem::internal(format!("session {id} keeps failing")));
    }

    async fn host(
        self: Arc<Self>,
        id: SessionId,
        journal: Option<Journal>,
        mut mailbox: mpsc::Receiver<Envelope>,
        crashed: bool,
    ) {
        let store = self.store.clone();
        match blocking(move || journal.map_or_else(|| Journal::open(&store, id), Ok)).await {
            Ok(mut journal) => {
                if crashed {
                    journal.stage(EventKind::DaemonRestarted { crashed });
                }
                SessionTask::new(self, journal, mailbox).await.run().await;
            }
            Err(problem) => self.forget(id, &mut mailbox, &problem),
        }
    }
}
