//! Runs the editor's prompts, and keeps the session's transcript flowing to it.

use std::sync::Arc;

use agent_client_protocol::v1::schema as acp;
use reasonix_proto::{
    Code, Problem, SessionView,
    authority::RequestKind,
    event::TurnEndReason,
    input::{Effect, Show},
    method::{GoalList, SessionGet, SessionInterrupt, SessionWait},
};
use tokio::{sync::SetOnce, task::AbortHandle};

use super::{
    content,
    forwarder::TranscriptForwarder,
    thread::{EditorThread, lock},
};
use crate::{
    destination,
    view::{markdown, report, text},
};

impl EditorThread {
    /// Returns when the editor has had the history up to the event `past`.
    pub async fn replay(self: &Arc<Self>, past: u64) -> Result<(), Problem> {
        TranscriptForwarder::new(self.clone(), true).run(past).await
    }

    /// Starts forwarding the session's live transcript, and its slash commands, to the editor.
    pub fn resume(self: &Arc<Self>) {
        let (forwarder, this) = (TranscriptForwarder::new(self.clone(), false), self.clone());
        let following = tokio::spawn(async move {
            if let Err(problem) = forwarder.run(u64::MAX).await {
                this.send_note(&markdown::fenced(&format!("{problem}. {}", problem.hint)));
            }
        });
        let offering = tokio::spawn(self.clone().offer_commands());
        let earlier =
            std::mem::replace(&mut *lock(&self.tasks), vec![following.abort_handle(), offering.abort_handle()]);
        earlier.iter().for_each(AbortHandle::abort);
    }

    /// Runs a prompt. The turn is registered before the future is polled, so that a cancel which follows at once finds
    /// it.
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
        effect.warnings.iter().for_each(|warning| self.send_note(&markdown::inline(warning)));
        if effect.text.is_some() || effect.show.is_some() || effect.session.is_some() {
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
        // After a command that begins no turn, the last one's failure is not reported again.
        let ended_now =
            !matches!(before, SessionView::Chat(then) if !then.working && then.overview.turns == chat.overview.turns);
        match chat.ended.map(|end| (end.reason, end.detail, end.hint)) {
            Some((TurnEndReason::Interrupted, ..)) => Ok(acp::StopReason::Cancelled),
            Some((TurnEndReason::Stalled | TurnEndReason::Budget, Some(why), hint)) if ended_now => {
                self.send_note(&markdown::inline(&format!(
                    "The turn has stopped: {why}. {}",
                    hint.unwrap_or_default()
                )));
                Ok(if chat.is_cut_off { acp::StopReason::MaxTokens } else { acp::StopReason::MaxTurnRequests })
            }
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
            let needs_a_click = view
                .overview()
                .request
                .as_ref()
                .is_some_and(|request| matches!(request.kind, RequestKind::Approval | RequestKind::Plan));
            let awaited = view.overview().seq + u64::from(needs_a_click);
            let caught_up = async { shown.wait_for(|seq| *seq >= awaited).await.is_ok() };
            // A connection that breaks may have ended the forwarder too.
            let client = self.link.client();
            tokio::select! {
                _ = caught_up => if !needs_a_click { return Ok(view) },
                () = client.closed() => {}
            }
        }
    }

    async fn show(&self, Effect { session, text, show, .. }: Effect) -> Result<(), Problem> {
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
