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

use super::{EditorConnection, content, follower::TranscriptForwarder, lock};
use crate::{
    destination,
    follow::history,
    link::DaemonLink,
    view::{markdown, report, text},
};

pub struct EditorThread {
    pub id: SessionId,
    pub link: Arc<DaemonLink>,
    pub editor: EditorConnection,
    pub workspace: PathBuf,
    /// The folder that the session works in: its worktree, or else its workspace.
    pub root: PathBuf,
    /// The last event that the editor has been told of.
    pub last_sent_seq: watch::Sender<u64>,
    /// Set when the editor cancels the prompt that is under way.
    turn: Mutex<Option<Arc<SetOnce<()>>>>,
    /// Whether the next message in the log is the editor's own, which it has drawn already.
    expects_echo: Mutex<bool>,
    servers: BTreeMap<String, Value>,
    tasks: Mutex<Vec<AbortHandle>>,
}

impl EditorThread {
    pub async fn open(
        link: Arc<DaemonLink>,
        editor: EditorConnection,
        view: SessionView,
        servers: &[acp::McpServer],
    ) -> Result<Arc<Self>, Problem> {
        let workspace = view.overview().workspace.clone();
        let checkout = view.goal().and_then(|goal| Some(goal.checkout.as_ref()?.path.clone()));
        // The editor's MCP servers are programs and keys of its own machine, so another machine is lent none.
        let servers = if destination::host().is_some() {
            BTreeMap::new()
        } else {
            servers.iter().filter_map(content::server).collect()
        };
        let (shown, turn, expects_echo, tasks) = Default::default();
        let root = checkout.unwrap_or(workspace.clone());
        let thread = Self {
            id: view.id(),
            link,
            editor,
            workspace,
            root,
            last_sent_seq: shown,
            turn,
            expects_echo,
            servers,
            tasks,
        };
        thread.lend_servers().await?;
        Ok(Arc::new(thread))
    }

    async fn lend_servers(&self) -> Result<(), Problem> {
        if !self.servers.is_empty() {
            self.link.call(SessionLend { id: self.id, servers: self.servers.clone() }).await?;
        }
        Ok(())
    }

    pub fn send_update(&self, update: acp::SessionUpdate) {
        let _ = self.editor.send_notification(acp::SessionNotification::new(self.id.to_string(), update));
    }

    /// Sends a paragraph of Markdown that is not the model's.
    pub fn send_note(&self, text: &str) {
        self.send_update(acp::SessionUpdate::AgentMessageChunk(content::chunk(format!("\n\n{}\n\n", text.trim_end()))));
    }

    pub fn is_prompting(&self) -> bool {
        lock(&self.turn).is_some()
    }

    pub fn take_echo(&self) -> bool {
        std::mem::take(&mut lock(&self.expects_echo))
    }

    /// Returns when the editor has had the history up to the event `past`.
    pub async fn replay(self: &Arc<Self>, past: u64) -> Result<(), Problem> {
        TranscriptForwarder::new(self.clone(), true).run(past).await
    }

    /// Starts forwarding the session's live transcript, and its slash commands, to the editor.
    pub fn resume(self: &Arc<Self>) {
        let (follower, this) = (TranscriptForwarder::new(self.clone(), false), self.clone());
        let following = tokio::spawn(async move {
            if let Err(problem) = follower.run(u64::MAX).await {
                this.send_note(&markdown::fenced(&format!("{problem}. {}", problem.hint)));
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

    /// Tidies up after the editor has gone: a chat in which nothing was said is removed, and one at rest loses the
    /// editor's MCP servers. Work goes on.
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

    pub async fn send_input(&self, text: String) -> Result<Effect, Problem> {
        self.link.call(self.input(text)).await
    }

    fn input(&self, text: String) -> SessionInput {
        let (id, workspace, env) = (Some(self.id), self.workspace.clone(), destination::environment());
        SessionInput { id, workspace, text, images: Vec::new(), excerpts: Vec::new(), env }
    }

    /// Runs a prompt. The turn is registered before the future is polled, so that a cancel which follows at once finds it.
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
        self.lend_servers().await?;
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
        if let Some(usage) = fill.window.map(usage) {
            self.send_update(acp::SessionUpdate::UsageUpdate(usage));
        }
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
        let (id, mut shown) = (self.id, self.last_sent_seq.subscribe());
        loop {
            let view = self
                .link
                .retry_until_answered(|client| async move {
                    client.call(SessionWait { id, env: destination::environment() }).await
                })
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
        if let Some(text) = &text {
            self.send_note(text);
        }
        if let Some(other) = &session {
            self.send_note(&format!("Open session {} from the editor's list of sessions.", other.id()));
        }
        let lines = |lines: Vec<String>| markdown::fenced(&lines.join("\n"));
        self.send_note(&match show {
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
            Some(Show::Unrecognised(_)) => {
                "The answer is of an unknown kind. A later version of rx can show it.".into()
            }
            Some(Show::NewChat | Show::Detach) => "The editor does that. Any work goes on when you leave.".into(),
        });
        Ok(())
    }
}
