//! A session as clients see it.

use reasonix_proto::{
    Chat, Goal, SessionView, Standing, WaitReason, cost::Spend, family::Account, money::Money, session::Overview,
    verdict::Verdict,
};

use super::state::Session;

const TITLE_CHARS: usize = 120;

impl Session {
    /// The view that clients are given of the present state.
    pub fn view(&self) -> SessionView {
        let Account { steps, spend, tally, .. } = self.account();
        // Before the first request, the cost is known to be nothing if the model has a price.
        let currency = self.model_choice.current().currency.clone();
        let cost = match (spend.requests, currency) {
            (0, Some(currency)) => Some(Money { amount: 0.0, currency }),
            _ => spend.cost.clone(),
        };
        let mut changed_files = self.changed.paths();
        let ignored_files = &changed_files & &self.changed.ignored;
        if self.origin.worktree.is_some() {
            changed_files = &changed_files - &ignored_files;
        }
        let overview = Overview {
            id: self.id,
            workspace: self.origin.workspace.clone(),
            model: self.model_choice.current().model.clone(),
            created: self.created,
            updated: self.updated,
            seq: self.seq,
            turns: self.turns,
            steps,
            changed_files: changed_files.into_iter().collect(),
            ignored_files: ignored_files.into_iter().collect(),
            authority: self.authority,
            request: self.awaited_request().cloned(),
            attention: self.attention(),
            actions: self.open_actions(),
            blocked_by: self.blocked_by,
            spend: Spend { cost, ..spend },
            tally,
            todos: self.todos.clone(),
            last_action: self.last_action.clone(),
            effort: self.model_choice.effort.clone(),
            parent: self.origin.parent.clone(),
            children: self.subagents.view(),
            context: self.fill(),
            warnings: self.warnings.clone(),
            comments: self.comments.clone(),
            surfaces: self.peer_surfaces.surfaces.clone(),
        };
        let first_message = self.first_message();
        match &self.goal {
            Some(goal) => {
                let (verdict, _) = goal.verification.verdict();
                SessionView::Goal(
                    self.shown_as_waiting_for_form(Goal {
                        overview,
                        objective: first_message.into(),
                        standing: goal.standing(),
                        detail: goal.position.detail.clone(),
                        hint: goal.position.hint.clone(),
                        summary: goal.summary.clone(),
                        findings: goal.verification.findings(),
                        verdict,
                        verified: match verdict {
                            Verdict::Unchecked => None,
                            verdict => Some(verdict == Verdict::Verified),
                        },
                        fails_before: goal.verification.fails_before(),
                        evidence: goal.verification.evidence(),
                        rechecking: goal.verification.is_rechecking,
                        first_attempt: goal.first_attempt.clone(),
                        outcome: self.outcome(goal),
                        landed_commit: self
                            .worktree()
                            .and_then(|worktree| Some(worktree.landed.as_ref()?.commit.clone())),
                        landing: goal.landing_view(),
                        pull_request: goal.landing.pull_request.clone(),
                        until: goal.position.until,
                        fault: self
                            .retry
                            .as_ref()
                            .filter(|_| goal.standing() == Standing::Waiting(WaitReason::Provider))
                            .map(|retry| retry.own_fault),
                        began: goal.began,
                        was_cancelled: goal.cancelled && goal.standing() == Standing::Abandoned,
                        active_seconds: goal.active_time.as_secs().unsigned_abs(),
                        checkout: goal.checkout.clone(),
                        next_run: goal.next_run,
                        retried_as: goal.retried_as,
                        holds_lease: goal.holds_lease,
                        terms: goal.terms.clone(),
                    }),
                )
            }
            None => SessionView::Chat(Box::new(Chat {
                overview,
                title: first_message.trim().lines().next().unwrap_or_default().chars().take(TITLE_CHARS).collect(),
                working: self.in_turn,
                is_cut_off: self.finish_without_call == Some(reasonix_proto::event::Finish::Length),
                ended: self.last_turn_end.clone(),
            })),
        }
    }

    /// A call that waits on a peer's form is still in flight, so its goal is active in the log. People are shown that
    /// it waits for them.
    fn shown_as_waiting_for_form(&self, mut goal: Goal) -> Box<Goal> {
        if goal.standing == Standing::Active
            && let Some(form) = &self.peer_surfaces.form
        {
            goal.standing =
                Standing::Waiting(if form.host.is_some() { WaitReason::Approval } else { WaitReason::Input });
            goal.detail = Some(form.detail.clone());
            goal.hint = Some(form.hint());
        }
        Box::new(goal)
    }
}
