//! A session as clients see it.

use reasonix_proto::{
    Chat, Goal, SessionView, Standing, WaitReason, cost::Spend, family::Account, money::Money, session::Overview,
};

use super::Session;

const TITLE_CHARS: usize = 120;

impl Session {
    pub fn view(&self) -> SessionView {
        let Account { steps, spend, tally, .. } = self.account();
        let nothing_yet = self.model_choice.current().currency.clone().filter(|_| spend.requests == 0);
        let overview = Overview {
            id: self.id,
            workspace: self.origin.workspace.clone(),
            model: self.model_choice.current().model.clone(),
            created: self.created,
            updated: self.updated,
            seq: self.seq,
            turns: self.turns,
            steps,
            changed_files: self.changed.paths().into_iter().collect(),
            authority: self.authority,
            request: self.awaited_request().cloned(),
            attention: self.attention(),
            actions: self.open_actions(),
            blocked_by: self.blocked_by,
            spend: Spend {
                cost: spend.cost.clone().or(nothing_yet.map(|currency| Money { amount: 0.0, currency })),
                ..spend
            },
            tally,
            todos: self.todos.clone(),
            last_action: self.last_action.clone(),
            effort: self.model_choice.effort.clone(),
            parent: self.origin.parent.clone(),
            children: self.subagents.view(),
            context: self.fill(),
            warnings: self.warnings.clone(),
            surfaces: self.peer_surfaces.surfaces.clone(),
        };
        let first_message = self.first_message.as_deref().unwrap_or_default();
        match &self.goal {
            Some(goal) => SessionView::Goal(self.under_form(Goal {
                overview,
                objective: first_message.into(),
                standing: goal.standing(),
                detail: goal.position.detail.clone(),
                hint: goal.position.hint.clone(),
                summary: goal.summary.clone(),
                verified: goal.verified,
                until: goal.position.until,
                active_seconds: goal.worked.as_secs().unsigned_abs(),
                checkout: goal.checkout.clone(),
                next_run: goal.next_run,
                holds_lease: goal.holds_lease,
                terms: goal.terms.clone(),
            })),
            None => SessionView::Chat(Box::new(Chat {
                overview,
                title: first_message.trim().lines().next().unwrap_or_default().chars().take(TITLE_CHARS).collect(),
                working: self.in_turn,
                ended: self.ended.clone(),
            })),
        }
    }

    /// A call that waits on a form is still in flight, so its goal has not moved. To people, it waits all the same.
    fn under_form(&self, mut goal: Goal) -> Box<Goal> {
        if let Some(form) = self.peer_surfaces.form.as_ref().filter(|_| goal.standing == Standing::Active) {
            goal.standing = Standing::Waiting(WaitReason::Input);
            (goal.detail, goal.hint) = (Some(form.detail.clone()), Some(form.hint()));
        }
        Box::new(goal)
    }
}
