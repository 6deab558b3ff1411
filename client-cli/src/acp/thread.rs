//! One session that the editor has open: its prompts, and what the editor is told of it.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use agent_client_protocol::v1::schema as acp;
use reasonix_proto::{
    Code, Event, EventKind, Problem, SessionId, SessionView,
    authority::RequestKind,
    event::TurnEndReason,
    input::{Effect, Show},
    method::{GoalList, SessionGet, SessionInput, SessionInterrupt, SessionLend, SessionRemove, SessionWait},
};
use serde_json::Value;
use tokio::{
    sync::{SetOnce, watch},
    task::AbortHandle,
};

use super::{Editor, content, follower::Follower, lock};
use crate::{
    follow::history,
    link::{Link, aim},
    view::{markdown, report, text},
};

pub struct Thread {
    pub id: SessionId,
    pub link: Arc<Link>,
    pub editor: Editor,
    pub workspace: PathBuf,
    /// The folder that it works in.
    pub root: PathBuf,
    /// The last event that the editor has been told of.
    pub shown: watch::Sender<u64>,
    /// Set when the editor cancels the prompt that is under way.
    turn: Mutex<Option<Arc<SetOnce<()>>>>,
    /// Whether the next message in the log is the editor's own, which it has drawn already.
    expects_echo: Mutex<bool>,
    servers: BTreeMap<String, Value>,
    tasks: Mutex<Vec<AbortHandle>>,
}

impl Thread {
    pub async fn open(
        link: Arc<Link>,
        editor: Editor,
        view: SessionView,
        servers: &[acp::McpServer],
    ) -> Result<Arc<Self>, Problem> {
        let workspace = view.overview().workspace.clone();
        let checkout = view.goal().and_then(|goal| Some(goal.checkout.as_ref()?.path.clone()));
        // They are programs and keys of the editor's machine.
        let servers = servers.iter().filter(|_| aim::host().is_none()).filter_map(content::server).collect();
        let (shown, turn, expects_echo, tasks) = Default::default();
        let root = checkout.unwrap_or(workspace.clone());
        let thread = Self { id: view.id(), link, editor, workspace, root, shown, turn, expects_echo, servers, tasks };
        thread.lend().await?;
        Ok(Arc::new(thread))
    }

    async fn lend(&self) -> Result<(), Problem> {
        if !self.servers.is_empty() {
            self.link.call(SessionLend { id: self.id, servers: self.servers.clone() }).await?;
        }
        Ok(())
    }

    pub fn tell(&self, update: acp::SessionUpdate) {
        let _ = self.editor.send_notification(acp::SessionNotification::new(self.id.to_string(), update));
    }

    /// A paragraph of Markdown that is not the model's.
    pub fn note(&self, text: &str) {
        self.tell(acp::SessionUpdate::AgentMessageChunk(content::chunk(format!("\n\n{}\n\n", text.trim_end()))));
    }

    pub fn is_prompting(&self) -> bool {
        lock(&self.turn).is_some()
    }

    pub fn take_echo(&self) -> bool {
        std::mem::take(&mut lock(&self.expects_echo))
    }

    /// Returns when the editor has had the history up to the event `past`.
    pub async fn replay(self: &Arc<Self>, past: u64) -> Result<(), Problem> {
        Follower::new(self.clone(), true).run(past).await
    }

    /// Takes up whatever is under way.
    pub fn resume(self: &Arc<Self>) {
        let (follower, this) = (Follower::new(self.clone(), false), self.clone());
        let following = tokio::spawn(async move {
            if let Err(problem) = follower.run(u64::MAX).await {
                this.note(&markdown::fenced(&format!("{problem}. {}", problem.hint)));
            }
        });
        let offering = tokio::spawn(self.clone().offer_commands());
        let earlier =
            std::mem::replace(&mut *lock(&self.tasks), vec![following.abort_handle(), offering.abort_handle()]);
        earlier.iter().for_each(AbortHandle::abort);
    }

    pub fn stop_following(&self) {
        lock(&self.tasks).drain(..).for_each(|task| task.abort());
    }

    /// Work goes on. A chat in which nothing was said is removed, and one at rest gives the editor's servers back.
    pub async fn leave(&self) -> Result<(), Problem> {
        let (id, client) = (self.id, self.link.client());
        let view = client.call(SessionGet { id }).await?;
        // A rewind takes the count of turns back, and can still be undone.
        let mut was_used = view.overview().turns > 0;
        if !was_used {
            let note = |event: Event| {
                was_used |= matches!(event.kind, EventKind::UserMessage { .. } | EventKind::CommandTyped { .. })
            };
            history(&client, &view, note).await?;
        }
        match view {
            SessionView::Chat(_) if !was_used => client.call(SessionRemove { id }).await.map(drop),
            SessionView::Chat(chat) if !chat.working => {
                client.call(SessionLend { id, servers: BTreeMap::new() }).await.map(drop)
            }
            _ => Ok(()),
        }
    }

    pub async fn type_in(&self, text: String) -> Result<Effect, Problem> {
        self.link.call(self.input(text)).await
    }

    fn input(&self, text: String) -> SessionInput {
        let (id, workspace, env) = (Some(self.id), self.workspace.clone(), aim::environment());
        SessionInput { id, workspace, text, images: Vec::new(), excerpts: Vec::new(), env }
    }

    /// The turn begins now, so that a cancel which follows at once finds it.
    pub fn prompt(
        self: Arc<Self>,
        blocks: Vec<acp::ContentBlock>,
    ) -> impl Future<Output = Result<acp::StopReason, Problem>> {
        let cancelled = Arc::new(SetOnce::new());
        *lock(&self.turn) = Some(cancelled.clone());
        async move {
            let ended = self.run_turn(blocks, &cancelled).await;
            lock(&self.turn).take_if(|turn| Arc::ptr_eq(turn, &cancelled));
            if cancelled.initialized() { Ok(acp::StopReason::Cancelled) } else { ended }
        }
    }

    pub fn cancel(self: Arc<Self>) {
        let turn = lock(&self.turn).clone();
        match turn {
            Some(cancelled) => drop(cancelled.set(())),
            None => drop(tokio::spawn(async move { self.link.call(SessionInterrupt { id: self.id }).await })),
        }
    }

    async fn run_turn(
        self: &Arc<Self>,
        blocks: Vec<acp::ContentBlock>,
        cancelled: &SetOnce<()>,
    ) -> Result<acp::StopReason, Problem> {
        let input = content::input(self.input(String::new()), blocks, &self.root)?;
        let before = self.link.call(SessionGet { id: self.id }).await?;
        // The daemon may have been stopped or restarted since the last prompt.
        self.lend().await?;
        *lock(&self.expects_echo) = true;
        let effect = self.link.call(input).await.inspect_err(|_| *lock(&self.expects_echo) = false)?;
        if lock(&self.tasks).first().is_none_or(AbortHandle::is_finished) {
            self.resume();
        }
        if effect != Effect::default() {
            self.take_echo();
            self.show(effect).await?;
            return Ok(acp::StopReason::EndTurn);
        }
        let view = tokio::select! {
            biased;
            _ = cancelled.wait() => {
                // It is refused if the turn has just ended.
                let _ = self.link.call(SessionInterrupt { id: self.id }).await;
                self.settled().await?
            }
            view = self.settled() => view?,
        };
        self.take_echo();
        let (fill, cost) = (&view.overview().context, view.overview().spend.cost.clone());
        let usage = |window| {
            acp::UsageUpdate::new(fill.tokens, window).cost(cost.map(|cost| acp::Cost::new(cost.amount, cost.currency)))
        };
        fill.window.map(usage).into_iter().for_each(|usage| self.tell(acp::SessionUpdate::UsageUpdate(usage)));
        let SessionView::Chat(chat) = view else { return Ok(acp::StopReason::EndTurn) };
        // After a command that begins no turn, the last one's failure is old news.
        let ended_now =
            !matches!(before, SessionView::Chat(then) if !then.working && then.overview.turns == chat.overview.turns);
        match chat.ended.map(|end| (end.reason, end.detail, end.hint)) {
            Some((TurnEndReason::Interrupted, ..)) => Ok(acp::StopReason::Cancelled),
            Some((reason, Some(why), hint)) if reason != TurnEndReason::Done && ended_now => {
                Err(Problem::new(Code::Provider, why, hint.unwrap_or_default()))
            }
            _ => Ok(acp::StopReason::EndTurn),
        }
    }

    /// Returns when it is the person's turn to write, and the editor has been told all that came before.
    async fn settled(&self) -> Result<SessionView, Problem> {
        let (id, mut shown) = (self.id, self.shown.subscribe());
        loop {
            let view = self
                .link
                .persist(|client| async move { client.call(SessionWait { id, env: aim::environment() }).await })
                .await?;
            let needs_a_click =
                view.overview().request.as_ref().is_some_and(|request| request.kind != RequestKind::Question);
            let awaited = view.overview().seq + u64::from(needs_a_click);
            let caught_up = async { shown.wait_for(|seq| *seq >= awaited).await.is_ok() };
            // A connection that breaks may have ended the follower too.
            let client = self.link.client();
            tokio::select! {
                _ = caught_up => if !needs_a_click { return Ok(view) },
                () = client.closed() => {}
            }
        }
    }

    async fn show(&self, Effect { session, text, show }: Effect) -> Result<(), Problem> {
        text.iter().for_each(|text| self.note(text));
        session
            .iter()
            .for_each(|other| self.note(&format!("Open session {} from the editor's list of sessions.", other.id())));
        let lines = |lines: Vec<String>| markdown::fenced(&lines.join("\n"));
        self.note(&match show {
            None | Some(Show::Help) => return Ok(()),
            Some(Show::Diff { patch }) => markdown::fenced_as("diff", &patch),
            Some(Show::Choice { options, .. }) => lines(
                options
                    .iter()
                    .map(|one| format!("{} {}  {}", if one.current { "•" } else { " " }, one.input, one.detail))
                    .collect(),
            ),
            Some(Show::Board) => match &self.link.call(GoalList::default()).await?[..] {
                [] => "There are no goals. `/goal TEXT` adds one.".into(),
                goals => lines(
                    goals
                        .iter()
                        .map(|goal| {
                            format!(
                                "{}  {}  {}",
                                goal.overview.id,
                                report::state(goal),
                                text::one_line(&goal.objective, 60)
                            )
                        })
                        .collect(),
                ),
            },
            Some(Show::Rewind) => text::hint(&format!("Run `rx rewind {}` in a terminal.", self.id)),
            Some(Show::Export { .. }) => text::hint(&format!("Run `rx session export {}` in a terminal.", self.id)),
            Some(Show::NewChat | Show::Detach) => "The editor does that. Any work goes on when you leave.".into(),
        });
        Ok(())
    }
}
