//! Reaches any session by its id, whether it is loaded or at rest.
//!
//! The directory knows nothing of how a session runs. When one needs a task, it hands the session's mailbox to the
//! scheduler through a queue.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
    sync::{Arc, Mutex},
};

use reasonix_base::{blocking, lock};
use reasonix_core::{Session, UserCommand, host_text::first_names};
use reasonix_proto::{
    Code, Environment, Event, Goal, Problem, SessionId, SessionView, Standing, attention::AttentionReason, goal::Terms,
    review::WorktreeState,
};
use reasonix_store::Store;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::{
    index::SessionIndex,
    loans::ClientLoans,
    mailbox::{Envelope, MAILBOX_SIZE, Mailbox, SessionRequest},
    overlay::show_upgrade_wait,
};
use crate::journal::Journal;

/// The mailboxes of the loaded sessions, and the views of all.
pub struct SessionDirectory {
    store: Arc<Store>,
    index: Arc<SessionIndex>,
    loans: Arc<ClientLoans>,
    stopping: CancellationToken,
    /// Having its mailbox in this map is what makes a task the one writer of its session.
    mailboxes: Mutex<HashMap<SessionId, mpsc::Sender<Envelope>>>,
    sessions_to_start: mpsc::UnboundedSender<SessionToStart>,
}

/// A session that has a mailbox, and needs a task to read it.
pub struct SessionToStart {
    /// The session.
    pub id: SessionId,
    /// Its log, if that is open already.
    pub journal: Option<Journal>,
    /// Its mailbox, which may have requests in it.
    pub mailbox: Mailbox,
}

impl SessionDirectory {
    pub(super) fn new(
        store: Arc<Store>,
        index: Arc<SessionIndex>,
        loans: Arc<ClientLoans>,
        stopping: CancellationToken,
    ) -> (Self, mpsc::UnboundedReceiver<SessionToStart>) {
        let (sessions_to_start, receiver) = mpsc::unbounded_channel();
        (Self { store, index, loans, stopping, mailboxes: Mutex::default(), sessions_to_start }, receiver)
    }

    /// Delivers a request, loading the session if it is at rest, and gives the view after the request's effect.
    pub async fn send(&self, id: SessionId, request: SessionRequest) -> Result<SessionView, Problem> {
        match self.post(id, request)?.await {
            Ok(answer) => answer,
            Err(_) => self.refuse_if_stopping().and(Err(Problem::internal("the session failed"))),
        }
    }

    /// Sends a person's command. The secrets in `env` replace the session's.
    pub async fn command(
        &self,
        id: SessionId,
        command: UserCommand,
        env: Option<Environment>,
    ) -> Result<SessionView, Problem> {
        self.send(id, SessionRequest::Command(command, env)).await
    }

    /// Delivers a request without waiting for its answer.
    pub fn post(
        &self,
        id: SessionId,
        request: SessionRequest,
    ) -> Result<oneshot::Receiver<Result<SessionView, Problem>>, Problem> {
        let mut mailboxes = lock(&self.mailboxes);
        self.refuse_if_stopping()?;
        // This is checked under the lock, or a session that was made just now would get a second task.
        if !mailboxes.contains_key(&id) && self.store.log_len(id).is_none() {
            return Err(Problem::no_session(id));
        }
        let mailbox = mailboxes.entry(id).or_insert_with(|| self.ask_for_task(id, None));
        let (reply, answer) = oneshot::channel();
        mailbox.try_send(Envelope { request, reply }).map(|()| answer).map_err(|_| {
            Problem::new(Code::Limit, format!("session {id} has too many requests waiting"), "Try again in a moment.")
        })
    }

    /// A session's view. The session is loaded only if neither the index nor the catalogue is up to date on it.
    pub async fn view(&self, id: SessionId) -> Result<SessionView, Problem> {
        if let Some(view) = self.peek(id) {
            return Ok(view);
        }
        match self.send(id, SessionRequest::View(None)).await {
            // Such a session takes no request, but has been given a view by now.
            Err(problem) if problem.code == Code::NewerFormat => self.index.view(id).ok_or(problem),
            answer => answer,
        }
    }

    /// A goal's view, or an error if the session is a chat.
    pub async fn goal(&self, id: SessionId) -> Result<Goal, Problem> {
        match self.view(id).await? {
            SessionView::Goal(goal) => Ok(*goal),
            SessionView::Chat(_) => Err(Problem::not_a_goal(id)),
        }
    }

    /// The worktree goals that a goal with these terms builds on, oldest first.
    pub async fn predecessors(&self, workspace: &Path, terms: &Terms) -> Vec<Goal> {
        let (mut found, mut unread): (BTreeMap<SessionId, Goal>, Vec<SessionId>) =
            (BTreeMap::new(), terms.predecessors().collect());
        while let Some(id) = unread.pop() {
            if !found.contains_key(&id)
                && let Ok(goal) = self.goal(id).await
                && goal.overview.workspace == workspace
                && goal.standing != Standing::Abandoned
                && let Some(worktree) =
                    goal.checkout.as_ref().filter(|worktree| worktree.state != WorktreeState::Discarded)
            {
                // All that a landed goal built on has landed before it.
                if !worktree.is_landed() {
                    unread.extend(goal.terms.predecessors());
                }
                found.insert(id, goal);
            }
        }
        found.into_values().collect()
    }

    /// A session's view, if that can be had without reading its log.
    pub fn peek(&self, id: SessionId) -> Option<SessionView> {
        self.index.view(id).or_else(|| self.catalogued(id))
    }

    /// The catalogue's view of a session, if that was made from the log as it is now.
    pub fn catalogued(&self, id: SessionId) -> Option<SessionView> {
        let entry = self.store.catalogue.get(id)?;
        (Some(entry.log_len) == self.store.log_len(id)).then_some(entry.view)
    }

    /// Whether there is a session with this id.
    pub fn exists(&self, id: SessionId) -> bool {
        self.store.log_len(id).is_some()
    }

    /// All of a session's stored events.
    pub async fn events(&self, id: SessionId) -> Result<Vec<Event>, Problem> {
        // A log that has changed while the session was at rest is upgraded, and its damage reported, first.
        self.view(id).await?;
        let store = self.store.clone();
        blocking(move || store.events(id)).await
    }

    /// A session's state, replayed from its log.
    pub async fn replay(&self, id: SessionId) -> Result<Session, Problem> {
        let events = self.events(id).await?;
        blocking(move || Session::replay(id, &events)).await.ok_or_else(|| Problem::no_session(id))
    }

    /// Every session, in order of id.
    pub async fn all_sessions(&self) -> Vec<SessionView> {
        self.merged_views(|store| store.catalogue.all_sessions()).await.into_values().collect()
    }

    /// Every goal, in order of id.
    pub async fn all_goals(&self) -> Vec<Goal> {
        goals_in(self.merged_views(|store| store.catalogue.all_goals()).await)
    }

    /// The goals of a group, in order of id. It is an error if there are none.
    pub async fn goals_of_group(&self, name: &str) -> Result<Vec<Goal>, Problem> {
        let (members, others): (Vec<Goal>, Vec<Goal>) =
            self.all_goals().await.into_iter().partition(|goal| goal.terms.group.as_deref() == Some(name));
        if !members.is_empty() {
            return Ok(members);
        }
        let mut known: Vec<String> = others.into_iter().rev().filter_map(|goal| goal.terms.group).collect();
        known.dedup();
        let hint = if known.is_empty() {
            "`rx goal add --group NAME` makes one.".into()
        } else {
            format!("There are: {}.", first_names(&known))
        };
        Err(Problem::new(Code::NotFound, format!("there is no group {name:?}"), hint))
    }

    /// The last `count` goals, and any other that is open or needs a person, in order of id. Of the older goals that
    /// are queued, it reads only `max_queued`.
    pub async fn latest_goals(&self, count: usize, max_queued: usize) -> Vec<Goal> {
        let pending = self.index.pending_goals(max_queued);
        let read = move |store: &Store| {
            let pending = pending.into_iter().filter_map(|id| Some(store.catalogue.get(id)?.view));
            store.catalogue.latest_goals(SessionId(0), count).into_iter().chain(pending).collect()
        };
        let goals = goals_in(self.merged_views(read).await);
        let first_of_latest = goals.len().saturating_sub(count);
        goals
            .into_iter()
            .enumerate()
            .filter(|(nth, goal)| *nth >= first_of_latest || goal.is_pending())
            .map(|(_, goal)| goal)
            .collect()
    }

    /// The next run of a repeating goal, if that has been made. It reads no goal that is older than this one.
    pub(crate) async fn next_run_of(&self, id: SessionId) -> Option<SessionId> {
        let later_goals = goals_in(self.merged_views(move |store| store.catalogue.latest_goals(id, usize::MAX)).await);
        later_goals.iter().find(|goal| goal.terms.follows == Some(id)).map(|goal| goal.overview.id)
    }

    /// The loaded sessions' views, laid over those that `read_catalogue` gives.
    async fn merged_views(
        &self,
        read_catalogue: impl FnOnce(&Store) -> Vec<SessionView> + Send + 'static,
    ) -> BTreeMap<SessionId, SessionView> {
        let (index, store) = (self.index.clone(), self.store.clone());
        blocking(move || {
            // The index is read first, because a session that leaves it meanwhile is in the catalogue by then.
            let loaded = index.views();
            read_catalogue(&store).into_iter().chain(loaded).map(|view| (view.id(), view)).collect()
        })
        .await
    }

    /// Returns once the goal's check is not being run again.
    pub async fn wait_for_recheck(&self, id: SessionId) -> Result<SessionView, Problem> {
        self.wait_until(id, |view| view.goal().is_none_or(|goal| !goal.rechecking)).await
    }

    /// Returns once the session has settled, and is not in the landing queue. `env` may hold a provider key that the session waits for.
    pub async fn wait_until_settled(&self, id: SessionId, env: Option<Environment>) -> Result<SessionView, Problem> {
        let is_queued = || self.peek(id).is_some_and(|view| view.goal().is_some() && !view.is_settled());
        let is_loaded = lock(&self.mailboxes).contains_key(&id);
        if env.is_some() && (is_loaded || is_queued()) {
            // A session that cannot answer, as on a full disk, still has a view to show.
            let _ = self.send(id, SessionRequest::View(env)).await;
        }
        self.wait_until(id, |view| view.is_settled() && !view.goal().is_some_and(Goal::is_in_landing_queue)).await
    }

    /// Returns once `holds` is true of the session's view. It is asked again only at [`SessionIndex::milestones`].
    pub async fn wait_until(
        &self,
        id: SessionId,
        holds: impl Fn(&SessionView) -> bool,
    ) -> Result<SessionView, Problem> {
        let mut milestones = self.index.milestones();
        loop {
            let view = self.view(id).await?;
            if holds(&view) {
                return Ok(view);
            }
            self.stopping.run_until_cancelled(milestones.changed()).await;
            self.refuse_if_stopping()?;
        }
    }

    pub(super) fn refuse_if_stopping(&self) -> Result<(), Problem> {
        if self.stopping.is_cancelled() {
            let hint = "Its work resumes when it next starts, as it does for any `rx` command.";
            return Err(Problem::new(Code::Stopping, "the daemon was stopped", hint));
        }
        Ok(())
    }

    /// Gives a new session its id, has `write_log` store it, and has its task started.
    pub(super) fn add(
        &self,
        write_log: impl FnOnce(SessionId) -> Result<Journal, Problem>,
    ) -> Result<SessionView, Problem> {
        let id = self.store.next_id()?;
        // The mailbox comes before the log, or a client that guesses the id could start a second writer.
        let mut mailbox = self.new_mailbox(id);
        let journal = write_log(id).inspect_err(|_| self.forget(id, &mut mailbox, &Problem::no_session(id)))?;
        let view = journal.state().view();
        self.index.publish(view.clone());
        let _ = self.sessions_to_start.send(SessionToStart { id, journal: Some(journal), mailbox });
        Ok(view)
    }

    /// Has tasks started for the sessions that start-up has opened. No request gets in between them.
    pub fn start_all(&self, journals: Vec<Journal>) {
        let mut mailboxes = lock(&self.mailboxes);
        for journal in journals {
            let id = journal.state().id;
            mailboxes.insert(id, self.ask_for_task(id, Some(journal)));
        }
    }

    fn ask_for_task(&self, id: SessionId, journal: Option<Journal>) -> mpsc::Sender<Envelope> {
        let (sender, receiver) = mpsc::channel(MAILBOX_SIZE);
        // Only a daemon that is stopping starts no more tasks.
        let _ = self.sessions_to_start.send(SessionToStart { id, journal, mailbox: Mailbox(receiver) });
        sender
    }

    /// Gives a session a mailbox in place of any that it had. The caller must see that a task reads it.
    pub fn new_mailbox(&self, id: SessionId) -> Mailbox {
        let (sender, receiver) = mpsc::channel(MAILBOX_SIZE);
        lock(&self.mailboxes).insert(id, sender);
        Mailbox(receiver)
    }

    /// Puts a session to rest, unless a request has just come for it. Returns whether its task may end.
    ///
    /// Its view stays in the index unless it `is_catalogued`. `secrets` are kept for when it is next loaded.
    pub(crate) fn unload(
        &self,
        id: SessionId,
        mailbox: &Mailbox,
        is_catalogued: bool,
        secrets: Option<&Environment>,
    ) -> bool {
        let mut mailboxes = lock(&self.mailboxes);
        if !mailbox.0.is_empty() {
            return false;
        }
        match secrets {
            Some(secrets) => self.loans.keep_secrets(id, secrets.clone()),
            None => self.loans.drop_secrets(id),
        }
        if is_catalogued {
            self.index.drop_view(id);
        }
        mailboxes.remove(&id);
        true
    }

    /// Drops a session that is gone or cannot be loaded, and tells those who were waiting on it why.
    pub fn forget(&self, id: SessionId, mailbox: &mut Mailbox, why: &Problem) {
        self.note_unloadable(id, why);
        lock(&self.mailboxes).remove(&id);
        while let Ok(envelope) = mailbox.0.try_recv() {
            let _ = envelope.reply.send(Err(why.clone()));
        }
    }

    /// A session that a later version has written to stays in the lists, named as such. Any other leaves the index.
    pub fn note_unloadable(&self, id: SessionId, why: &Problem) {
        self.loans.forget(id);
        let is_newer = why.code == Code::NewerFormat;
        let is_shown =
            self.index.view(id).is_some_and(|view| view.overview().attention == Some(AttentionReason::Upgrade));
        if is_newer && is_shown {
            return;
        }
        self.index.remove(id);
        if is_newer
            && let Ok(events) = self.store.recognisable_events(id)
            && let Some(session) = Session::replay(id, &events)
        {
            let mut view = session.view();
            show_upgrade_wait(&mut view, why);
            self.index.publish(view);
            // This view is never catalogued, so each start must read the log again.
            let _ = self.store.mark(id);
        }
    }
}

fn goals_in(views: BTreeMap<SessionId, SessionView>) -> Vec<Goal> {
    let goal_of = |view| if let SessionView::Goal(goal) = view { Some(*goal) } else { None };
    views.into_values().filter_map(goal_of).collect()
}
