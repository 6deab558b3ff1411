//! What the host does for a goal besides its steps: its place in the queue, its check, and its next run.

use std::{sync::Arc, time::Duration};

use reasonix_base::clock::now;
use reasonix_core::goal::GoalTrigger;
use reasonix_proto::{
    EventKind, SessionView,
    authority::Mode,
    event::{Call, CheckResult, Purpose},
    goal::Terms,
};
use reasonix_tools::Tool;
use serde_json::json;

use crate::{
    scheduler::NewSession,
    session::{LONGEST_NAP, Leave, SessionTask, call::Caller},
};

/// For a check or a set-up command, which may well build a whole project.
const CHECK_SECONDS: u32 = 1800;

impl SessionTask {
    pub(super) async fn queue(&mut self) -> Result<(), Leave> {
        self.setting.refresh(&self.host);
        let mut changes = self.host.board.changes();
        let earlier = match self.journal.state().awaits() {
            Some(id) => self.host.view(id).await.ok(),
            None => None,
        };
        let state = self.journal.state();
        let held = state.held_back(&self.outlook(), earlier.as_ref().and_then(SessionView::goal));
        let (trigger, why) =
            held.unwrap_or_else(|| self.host.board.admit(&state.view(), self.config().max_active_goals, now()));
        let due = why.until.map_or(Duration::MAX, |time| time.duration_since(now()).try_into().unwrap_or_default());
        self.shift(trigger, why);
        if !matches!(trigger, GoalTrigger::Hold(_)) {
            return Ok(());
        }
        self.commit().await?;
        self.shell.sandbox.release().await;
        self.idle(tokio::time::timeout(due.min(LONGEST_NAP), changes.changed())).await
    }

    /// Runs a command of the user's own. A goal's check and set-up are confined like any other.
    pub(super) async fn check(&mut self, purpose: Purpose, command: String) -> Result<(), Leave> {
        self.refresh_config();
        // What a person types is theirs, as it would be in their shell, unless the session may change nothing.
        let outside = purpose == Purpose::Typed && self.rights().mode != Mode::ReadOnly;
        let arguments =
            json!({"command": command, "timeout_seconds": CHECK_SECONDS, "outside_sandbox": outside}).to_string();
        let call = Call { name: "bash".into(), arguments, ..Call::default() };
        let answer = match Tool::parse(&call) {
            Ok(tool) => self.pass_gate(&call, Arc::new(tool), Caller::Host { purpose, command }).await?,
            Err(refusal) => Some(refusal.into()),
        };
        if let Some(answer) = answer {
            let mut facts = answer.facts;
            // What prepares a worktree is no part of the goal's work.
            if purpose == Purpose::Setup {
                facts.changes = Default::default();
            }
            self.journal.stage(EventKind::CheckFinished(CheckResult {
                purpose,
                outcome: answer.outcome,
                output: answer.output,
                facts,
            }));
        }
        Ok(())
    }

    /// Queues the next run of a repeating goal. This run's end is on disk first, so the two never overlap.
    pub(super) async fn repeat(&mut self, terms: Terms) -> Result<(), Leave> {
        if self.journal.flush().await.is_err() {
            self.commit().await?;
        }
        let state = self.journal.state();
        // A crash may have come between making it and noting so.
        let made = self.host.run_after(self.id).await;
        let draft = NewSession {
            folder: state.origin.workspace.clone(),
            text: Some(state.view().title().into()),
            env: Some(self.setting.whole_env()),
            model: Some(state.model_choice.lasting().model.clone()),
            effort: state.model_choice.effort.clone(),
            images: Vec::new(),
            plan: state.origin.authority.plan,
            mode: Some(state.authority.permission_mode),
            unattended: Some(state.authority.unattended),
            goal: Some(terms),
        };
        let next = match made {
            Some(view) => Ok(view),
            None => self.host.create(draft).await,
        };
        match next {
            Ok(view) => self.journal.stage(EventKind::GoalRepeated { next: view.id() }),
            Err(problem) => {
                self.warn_once(format!("the next run cannot be queued yet: {problem}"));
                self.commit().await?;
                self.idle(tokio::time::sleep(LONGEST_NAP)).await?;
            }
        }
        Ok(())
    }
}
