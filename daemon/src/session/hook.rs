//! Which hooks a session runs when, and what it makes of their answers.

use reasonix_config::HookEvent;
use reasonix_core::{host_text, prompt::parse_arguments};
use reasonix_peers::hooks::{HookResults, HookRun, context_in};
use reasonix_proto::{
    EventKind, Standing, WaitReason,
    authority::{Request, RequestKind},
    event::{Call, NoticeKind, Outcome, TurnEndReason},
};
use reasonix_tools::{Refusal, ToolOutput};
use serde_json::{Value, json};

use crate::session::{Leave, SessionTask};

fn about(call: &Call) -> Value {
    json!({"toolName": call.name, "toolArgs": parse_arguments(&call.arguments)})
}

fn with(mut facts: Value, more: Value) -> Value {
    if let (Some(facts), Value::Object(more)) = (facts.as_object_mut(), more) {
        facts.extend(more);
    }
    facts
}

impl SessionTask {
    /// `None` if no hook is due, and then `facts` costs nothing.
    fn round(&self, occasion: HookEvent, call: Option<&Call>, facts: impl FnOnce() -> Value) -> Option<HookRun> {
        let hooks = self.setting.config().ok()?.hooks.due(occasion, call.map(|call| call.name.as_str()));
        let state = self.journal.state();
        (!hooks.is_empty()).then(|| HookRun {
            hooks,
            facts: with(with(json!({"sessionId": self.id}), call.map(about).unwrap_or_default()), facts()),
            root: Some(state.root()).filter(|root| root.is_dir()).unwrap_or(&state.origin.workspace).into(),
            env: self.setting.command_env(),
            redactor: self.setting.redactor(),
        })
    }

    /// Takes orders meanwhile. `None` if one of them, or the daemon's end, cut it short.
    async fn hear(&mut self, round: Option<HookRun>) -> Option<HookResults> {
        let Some(round) = round else { return Some(HookResults::default()) };
        let cancel = self.host.stopping.child_token();
        let mut heard = self.attend(&cancel, cancel.run_until_cancelled(round.run())).await?;
        heard.warnings.drain(..).for_each(|warning| self.warn_once(warning));
        Some(heard)
    }

    /// For hooks whose answer changes nothing, and which must not hold up what they tell of.
    pub(super) fn mention(&self, round: Option<HookRun>) {
        let (id, stopping) = (self.id, self.host.stopping.clone());
        let Some(round) = round else { return };
        self.host.errand(async move {
            let warnings = stopping.run_until_cancelled(round.run()).await.unwrap_or_default().warnings;
            warnings.iter().for_each(|warning| tracing::warn!(session = %id, "{warning}"));
        });
    }

    pub(super) fn is_subagent(&self) -> bool {
        self.journal.state().origin.parent.is_some()
    }

    /// Says whether it has ended.
    pub(super) async fn start_hooks(&mut self) -> bool {
        let round = self.round(HookEvent::SessionStart, None, || json!({"source": "startup"}));
        let Some(HookResults { outputs, .. }) = self.hear(round.filter(|_| !self.is_subagent())).await else {
            return false;
        };
        let text = outputs.into_iter().map(context_in).collect::<Vec<_>>().join("\n\n");
        if !text.trim().is_empty() {
            let text = host_text::abridge(&text, self.journal.state().output_cap());
            self.journal.stage(EventKind::notice(NoticeKind::Hook, format!("From the user's start-up hook:\n{text}")));
        }
        true
    }

    pub(super) fn request_hooks(&self, call: &Call, request: &Request) {
        if request.kind == RequestKind::Approval {
            self.mention(self.round(HookEvent::PermissionRequest, Some(call), || json!({"subject": request.detail})));
        }
        self.question_hooks(request);
    }

    pub(super) fn question_hooks(&self, request: &Request) {
        let message = || json!({"message": format!("Request {} waits for you: {}", request.id, request.detail)});
        self.mention(self.round(HookEvent::Notification, None, message));
    }

    /// False if they were cut short, which leaves the call undecided.
    pub(super) async fn before_call_hooks(&mut self, call: &Call) -> Result<bool, Refusal> {
        match self.hear(self.round(HookEvent::PreToolUse, Some(call), Value::default)).await {
            Some(HookResults { objection: Some(why), .. }) => {
                Err(Refusal::forbidden(format!("a hook of the user's said: {why}")))
            }
            heard => Ok(heard.is_some()),
        }
    }

    pub(super) fn after_call_rounds(&self, call: &Call, answer: &ToolOutput) -> Vec<HookRun> {
        let result = || {
            let mut output = answer.output.clone();
            self.setting.redactor().clean(&mut output);
            output
        };
        let failure = || json!({"toolResult": result(), "error": result(), "isInterrupt": answer.outcome == Outcome::Interrupted});
        let failed =
            (answer.outcome != Outcome::Ok).then(|| self.round(HookEvent::PostToolUseFailure, Some(call), failure));
        let rounds =
            [self.round(HookEvent::PostToolUse, Some(call), || json!({"toolResult": result()})), failed.flatten()];
        rounds.into_iter().flatten().filter(|_| answer.outcome != Outcome::Refused).collect()
    }

    /// What is staged goes to disk first, so a crash in a hook loses none of it. Once a person has stopped the work,
    /// hooks no longer hold it up.
    pub(super) async fn run_rounds(&mut self, rounds: Vec<HookRun>) -> Result<(), Leave> {
        for round in rounds {
            self.commit().await?;
            match self.journal.state().is_stopping() {
                true => self.mention(Some(round)),
                false => drop(self.hear(Some(round)).await),
            }
        }
        Ok(())
    }

    pub(super) async fn reasoning_hooks(&mut self, reasoning: &mut String) {
        let facts = || json!({"reasoning": reasoning, "turn": self.journal.state().turns()});
        let round = self.round(HookEvent::PostLlmCall, None, facts).filter(|_| !reasoning.is_empty());
        if let Some(output) = self.hear(round).await.and_then(|mut heard| heard.outputs.pop()) {
            *reasoning = output;
        }
    }

    /// What should guide the summary.
    pub(super) async fn compact_hooks(&mut self, trigger: &str) -> Option<String> {
        let mut round = self.round(HookEvent::PreCompact, None, || json!({"trigger": trigger}));
        round.iter_mut().for_each(|round| round.hooks.retain(|hook| !hook.is_claudes || hook.matches(trigger)));
        let heard = self.hear(round).await?;
        Some(host_text::abridge(&heard.outputs.join("\n"), 2000))
    }

    /// The hooks for an event with which the work stops. A goal that goes on by itself has not stopped.
    pub(super) fn stop_rounds(&self, event: &EventKind) -> Vec<HookRun> {
        let (standing, failure) = match event {
            EventKind::TurnEnded(end) => (None, (end.reason != TurnEndReason::Done).then_some(&end.detail)),
            EventKind::GoalChanged(change)
                if change.standing.is_settled()
                    && change.until.is_none()
                    && self.journal.state().awaited_request().is_none() =>
            {
                let is_well = matches!(change.standing, Standing::Completed | Standing::Waiting(WaitReason::Input));
                (Some(change.standing), (!is_well).then_some(&change.detail))
            }
            _ => return Vec::new(),
        };

        let state = self.journal.state();
        let facts = || json!({"lastAssistantText": state.prompt.last_words(), "turn": state.turns()});
        if self.is_subagent() {
            return self.round(HookEvent::SubagentStop, None, facts).into_iter().collect();
        }
        let failed = |why| with(facts(), json!({"error": why, "isInterrupt": state.is_stopping()}));
        let news = |standing| json!({"message": format!("Goal {} is {standing}", self.id)});
        let rounds = [
            self.round(HookEvent::Stop, None, facts),
            failure.and_then(|why| self.round(HookEvent::StopFailure, None, || failed(why))),
            standing.and_then(|standing| self.round(HookEvent::Notification, None, || news(standing))),
            standing.filter(|standing| standing.has_ended()).and_then(|standing| self.end_round(&standing.to_string())),
        ];
        rounds.into_iter().flatten().collect()
    }

    fn end_round(&self, reason: &str) -> Option<HookRun> {
        self.round(HookEvent::SessionEnd, None, || json!({"reason": reason})).filter(|_| !self.is_subagent())
    }

    pub(super) fn removal_hooks(&self) {
        let has_ended = self.journal.state().goal.as_ref().is_some_and(|goal| goal.standing().has_ended());
        self.mention(self.end_round("removed").filter(|_| !has_ended));
    }
}
