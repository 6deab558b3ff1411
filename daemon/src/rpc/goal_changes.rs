//! The methods for a change of mind: editing a goal, and starting it afresh.

use reasonix_core::{GoalChanges, UserCommand};
use reasonix_proto::{
    Code, EventKind, Goal, Problem, SessionId, Standing,
    event::Stop,
    goal::Terms,
    landing::ChangesOutcome,
    method::{GoalEdit, GoalRetry},
};
use reasonix_session::{NewSession, SettleAction};

use super::{
    goal::{GoalMethods, checked_budgets, goal_in},
    params::checked_text,
};

impl GoalMethods {
    pub async fn edit(self, edit: GoalEdit) -> Result<Goal, Problem> {
        let changes = GoalChanges {
            objective: edit.objective.map(|text| checked_text("objective", text)).transpose()?,
            verify: edit.verify.map(|command| checked_text("check", command)).transpose()?,
            priority: edit.priority,
            budgets: checked_budgets(edit.max_steps, edit.budget, edit.max_time)?,
        };
        self.command(edit.id, UserCommand::Edit(changes), edit.env).await
    }

    /// The old goal is given up only once the new one is known to be possible.
    pub async fn retry(self, retry: GoalRetry) -> Result<Goal, Problem> {
        let (id, old) = (retry.id, self.directory.goal(retry.id).await?);
        if !old.standing.is_settled() || old.is_in_landing_queue() {
            let hint = format!("Stop it first with `rx goal pause {id}`, or change it with `rx goal edit {id}`.");
            return Err(Problem::new(Code::WrongState, format!("goal {id} has yet to stop"), hint));
        }
        let mut terms = Terms {
            at: None,
            every: None,
            first_at: None,
            follows: None,
            after: None,
            also_after: Vec::new(),
            ..old.terms.clone()
        };
        for earlier in old.terms.predecessors() {
            terms.follow(self.goal_to_follow_for(earlier).await);
        }
        if let Some(command) = retry.setup {
            terms.setup_in = if terms.setup.is_some() { terms.setup_in } else { terms.subfolder.clone() };
            terms.setup = Some(checked_text("set-up command", command)?);
        }
        let terms = checked_budgets(retry.max_steps, retry.budget, retry.max_time)?.applied_to(&terms);
        let images = self.directory.events(id).await?.into_iter().find_map(|event| match event.kind {
            EventKind::UserMessage { images, .. } => Some(images),
            _ => None,
        });
        let mut new = NewSession::like(&self.directory.replay(id).await?, terms);
        (new.images, new.model) = (images.unwrap_or_default(), retry.model.or(new.model));
        new.text = retry.objective.map(|text| checked_text("objective", text)).transpose()?.or(new.text);
        let will_discard = old.terms.worktree && old.outcome == Some(ChangesOutcome::Pending);
        if will_discard {
            new.warnings.push(format!("the work of goal {id} is set aside. `rx goal restore {id}` brings it back"));
        } else if !old.terms.worktree && old.outcome == Some(ChangesOutcome::Applied) {
            new.warnings
                .push(format!("what goal {id} changed in your files stays. `rx goal discard {id}` takes it back"));
        }
        let draft = self.factory.draft(new, retry.env).await?;
        if will_discard {
            self.settle(id, SettleAction::Discard).await?;
        } else if !old.standing.has_ended() {
            self.command(id, UserCommand::Stop(Stop::Cancel), None).await?;
        }
        let new_goal = goal_in(self.factory.start(draft).await?)?;
        self.command(id, UserCommand::NoteRetry(new_goal.overview.id), None).await.map(|_| new_goal)
    }

    /// The goal `id`, or its latest retry. `None` if that will give no work to start from.
    async fn goal_to_follow_for(&self, id: SessionId) -> Option<SessionId> {
        let mut goal = self.directory.goal(id).await.ok()?;
        while let Some(next) = goal.retried_as {
            goal = self.directory.goal(next).await.ok()?;
        }
        let is_lost = goal.standing == Standing::Abandoned || goal.outcome == Some(ChangesOutcome::Discarded);
        (!is_lost).then_some(goal.overview.id)
    }
}
