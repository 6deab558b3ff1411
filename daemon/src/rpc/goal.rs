//! The `goal.*` methods.

use std::sync::Arc;

use jiff::Zoned;
use reasonix_base::{
    blocking,
    clock::{now, time_zone_of},
};
use reasonix_core::{Adjustment, GroupBudget, Session, UserCommand, WorktreeCondition, goal::Explanation, schedule};
use reasonix_proto::{
    Code, Environment, Goal, Problem, SessionId, SessionView, Standing, WaitReason,
    event::{Image, Stop},
    goal::{Predecessors, Terms},
    landing::ChangesOutcome,
    method::{
        GoalAdd, GoalApply, GoalCancel, GoalCheck, GoalDiff, GoalDiscard, GoalGet, GoalList, GoalPause, GoalPurge,
        GoalRestore, GoalResume,
    },
    model::Switch,
    money::Money,
    review::{Diff, Freed, Settlement},
};
use reasonix_session::{
    ClientLoans, ConfigLoader, NewSession, OwnersRepository, SessionDirectory, SessionFactory, SessionIndex,
    SessionRequest, SettleAction, WantedStart, diff_of, repository_of,
};
use reasonix_store::{Blobs, Store};
use reasonix_workspace::worktree;
use tokio::sync::oneshot;

use super::params::{checked_text, model_change, store_images};
use crate::{freshness::FreshnessCheck, platform::remedy_for_logout};

#[derive(Clone)]
pub struct GoalMethods {
    pub directory: Arc<SessionDirectory>,
    pub factory: Arc<SessionFactory>,
    pub store: Arc<Store>,
    pub blobs: Blobs,
    pub configs: ConfigLoader,
    pub loans: Arc<ClientLoans>,
    pub freshness: Arc<FreshnessCheck>,
    pub index: Arc<SessionIndex>,
    /// It is held while a list is added.
    pub list_turn: Arc<tokio::sync::Mutex<()>>,
}

impl GoalMethods {
    pub async fn add(self, goal: GoalAdd) -> Result<Goal, Problem> {
        self.add_with_images(goal, Vec::new()).await
    }

    /// `images` have been stored already.
    pub(super) async fn add_with_images(&self, mut goal: GoalAdd, images: Vec<Image>) -> Result<Goal, Problem> {
        let env = goal.env.take().unwrap_or_else(reasonix_proto::environment);
        goal.objective =
            super::input::with_command_expanded(&self.configs, &goal.workspace, Some(&env), goal.objective).await?;
        let (group, group_budget) = (goal.group.clone(), goal.group_budget);
        let mut new = self.new_goal(goal, &now().to_zoned(time_zone_of(&env))).await?;
        new.images.extend(images);
        let draft = self.factory.draft(new, Some(env)).await?;
        self.set_group_budget(group, group_budget).await?;
        goal_in(self.factory.start(draft).await?)
    }

    /// Gives a group this budget, if there is one to give.
    pub(super) async fn set_group_budget(&self, group: Option<String>, budget: Option<f64>) -> Result<(), Problem> {
        check_group_budget(group.as_deref(), budget)?;
        let store = self.store.clone();
        if let Some((group, amount)) =
            group.zip(budget).filter(|(group, amount)| store.ledger.group(group).budget != Some(*amount))
        {
            blocking(move || store.ledger.set_group_budget(group, amount)).await?;
            self.index.announce_milestone();
        }
        Ok(())
    }

    /// Checks the parameters of a goal, but for its `env`.
    pub(super) async fn new_goal(&self, goal: GoalAdd, now: &Zoned) -> Result<NewSession, Problem> {
        check_group_budget(goal.group.as_deref(), goal.group_budget)?;
        if let Some(every) = &goal.every {
            schedule::parse_period(every)?;
        }
        let predecessors: Vec<SessionId> = goal.after.iter().flat_map(Predecessors::ids).collect();
        let mut follows_worktree = false;
        for id in &predecessors {
            follows_worktree |= self.directory.goal(*id).await?.terms.worktree;
        }
        let start = WantedStart {
            base: goal.base.map(|name| checked_text("base", name)).transpose()?,
            with_changes: goal.with_changes == Some(true),
        };
        let at = match &goal.at {
            Some(time) => Some(schedule::parse_future_time(time, now)?),
            // The runs of a repeating goal are counted from its first.
            None => goal.every.is_some().then(|| now.timestamp()),
        };
        let mut terms = Terms {
            verify: goal.verify.map(|command| checked_text("check", command)).transpose()?,
            escalate: goal.escalate.map(|model| checked_text("model to escalate to", model)).transpose()?,
            priority: goal.priority.unwrap_or(0),
            at,
            every: goal.every,
            off_peak: goal.off_peak.unwrap_or(false),
            worktree: goal.worktree.unwrap_or(false) || goal.land.is_some(),
            land: goal.land,
            group: goal.group.map(|name| checked_text("group's name", name)).transpose()?,
            setup: goal.setup.map(|command| checked_text("set-up command", command)).transpose()?,
            ..Terms::default()
        };
        terms.follow(predecessors);
        check_start(&start, &terms, follows_worktree)?;
        let logout_warning =
            |remedy| format!("logging out stops the daemon, and the goal waits for its next start. {remedy}");
        Ok(NewSession {
            has_new_group_budget: goal.group_budget.is_some(),
            goal: Some(checked_budgets(goal.max_steps, goal.budget, goal.max_time)?.applied_to(&terms)),
            start,
            review: goal.review,
            folder: goal.workspace,
            text: Some(checked_text("objective", goal.objective)?),
            images: store_images(&self.blobs, goal.images).await?,
            model: goal.model,
            effort: goal.effort,
            add_dirs: goal.add_dirs,
            plan: goal.plan,
            mode: goal.permission_mode,
            unattended: goal.unattended,
            warnings: Vec::from_iter(remedy_for_logout().map(logout_warning)),
        })
    }

    pub async fn get(self, GoalGet { id }: GoalGet) -> Result<Goal, Problem> {
        Ok(self.freshness.of_goal(self.directory.goal(id).await?).await)
    }

    pub async fn list(self, GoalList { latest, max_queued, group }: GoalList) -> Result<Vec<Goal>, Problem> {
        let mut goals = match (group, latest) {
            (Some(name), _) => self.directory.goals_of_group(&name).await?,
            (None, Some(count)) => self.directory.latest_goals(count, max_queued.unwrap_or(usize::MAX)).await,
            (None, None) => self.directory.all_goals().await,
        };
        self.freshness.of_list(&mut goals).await;
        Ok(goals)
    }

    pub async fn check(self, GoalCheck { id, verify, env }: GoalCheck) -> Result<Goal, Problem> {
        let command = verify.map(|command| checked_text("check", command)).transpose()?;
        self.command(id, UserCommand::Check(command), env).await?;
        goal_in(self.directory.wait_for_recheck(id).await?)
    }

    pub async fn pause(self, GoalPause { id }: GoalPause) -> Result<Goal, Problem> {
        self.command(id, UserCommand::Stop(Stop::Interrupt), None).await
    }

    pub async fn resume(self, resume: GoalResume) -> Result<Goal, Problem> {
        let adjustment = Adjustment {
            mode: resume.permission_mode,
            model: model_change(resume.model, Switch::Session),
            ..checked_budgets(resume.max_steps, resume.budget, resume.max_time)?
        };
        let goal = self.directory.goal(resume.id).await?;
        self.set_group_budget(goal.terms.group.clone(), resume.group_budget).await?;
        if goal.standing == Standing::Waiting(WaitReason::Budget)
            && let Some(Explanation { detail, hint, .. }) = self.exhausted_shared_budget(&goal).await
        {
            let message = format!("goal {} cannot go on: {}", resume.id, detail.unwrap_or_default());
            return Err(Problem::new(Code::WrongState, message, hint.unwrap_or_default()));
        }
        self.command(resume.id, UserCommand::Resume(adjustment), resume.env).await
    }

    /// Why the budget of a goal's group, or of the day, would stop it again at once.
    async fn exhausted_shared_budget(&self, goal: &Goal) -> Option<Explanation> {
        let currency = goal.overview.spend.cost.as_ref()?.currency.clone();
        let (_, config) = self.configs.load(goal.overview.workspace.clone()).await.ok()?;
        let spent_today = self.store.ledger.spent_today(&currency).amount;
        if goal.until.is_some() && config.daily_budget.is_some_and(|limit| spent_today >= limit) {
            return Some(Explanation { detail: goal.detail.clone(), hint: goal.hint.clone(), until: None });
        }
        let name = goal.terms.group.clone()?;
        let account = self.store.ledger.group(&name);
        GroupBudget { name, limit: account.budget?, spent: Money { amount: account.spent, currency } }.exhausted()
    }

    /// Any run of a repeating goal stands for the whole series, so it is the latest run that is cancelled.
    pub async fn cancel(self, GoalCancel { mut id }: GoalCancel) -> Result<Goal, Problem> {
        loop {
            match self.directory.goal(id).await? {
                Goal { next_run: Some(next), standing, .. } if standing.has_ended() => id = next,
                _ => match self.command(id, UserCommand::Stop(Stop::Cancel), None).await {
                    // The run has ended just now, and the next turn of the loop finds its successor.
                    Err(problem)
                        if problem.code == Code::WrongState && self.directory.goal(id).await?.next_run.is_some() => {}
                    result => return result,
                },
            }
        }
    }

    /// What a chat or a goal has changed: from git if it has a worktree, and else from its checkpoints.
    pub async fn diff(self, request: GoalDiff) -> Result<Diff, Problem> {
        let view = self.directory.view(request.id).await?;
        let folder = view.goal().and_then(|goal| Some(&goal.checkout.as_ref()?.path));
        if folder
            .is_some_and(|folder| worktree::condition(folder, &view.overview().workspace) == WorktreeCondition::Suspect)
        {
            // A goal that is at work refuses, and mends its worktree by itself.
            let _ = self.settle(request.id, SettleAction::Mend).await;
        }
        let mut events = self.directory.events(request.id).await?;
        match view.goal().and_then(|goal| goal.first_attempt.as_ref()) {
            // The next event notes the attempt's commit, and the one after that takes files in place back.
            Some(attempt) if request.first_attempt => events.retain(|event| event.seq <= attempt.last_seq + 1),
            None if request.first_attempt => {
                let message = format!("goal {} has had only one attempt", request.id);
                return Err(Problem::new(Code::NotFound, message, "Leave out --first-attempt."));
            }
            _ => {}
        }
        let earlier = match view.goal() {
            Some(goal) => self.directory.predecessors(&goal.overview.workspace, &goal.terms).await,
            None => Vec::new(),
        };
        let untaken = earlier.iter().filter(|goal| goal.outcome == Some(ChangesOutcome::Pending));
        let with = untaken.map(|goal| goal.overview.id).collect();
        blocking(move || {
            let session = Session::replay(request.id, &events).ok_or_else(|| Problem::no_session(request.id))?;
            let OwnersRepository { access, redactor, .. } =
                repository_of(&session, None, &self.blobs, self.configs, self.loans);
            let mut diff = diff_of(&session, access, &self.blobs, &request)?;
            diff.patch.iter_mut().for_each(|patch| redactor.redact(patch));
            Ok(Diff { with, ..diff })
        })
        .await
    }

    pub async fn apply(self, GoalApply { id }: GoalApply) -> Result<Settlement, Problem> {
        self.settle(id, SettleAction::Apply).await
    }

    pub async fn discard(self, GoalDiscard { id }: GoalDiscard) -> Result<Settlement, Problem> {
        self.settle(id, SettleAction::Discard).await
    }

    pub async fn restore(self, GoalRestore { id }: GoalRestore) -> Result<Settlement, Problem> {
        let store = self.store.clone();
        blocking(move || store.bring_log_back(id)).await?;
        self.settle(id, SettleAction::Restore).await
    }

    pub async fn purge(self, GoalPurge { id }: GoalPurge) -> Result<Freed, Problem> {
        let kept = self.store.kept_folder(id);
        if !kept.exists() {
            let hint = format!("Only what `rx goal discard {id}` or `rx session rm {id}` has set aside can be purged.");
            return Err(Problem::new(Code::NotFound, format!("nothing is kept of goal {id}"), hint));
        }
        blocking(move || worktree::purge(&kept).map_err(|error| reasonix_base::errors::storage_problem(&kept, error)))
            .await?;
        Ok(Freed { purged: vec![id], ..Freed::default() })
    }

    pub(super) async fn settle(&self, id: SessionId, action: SettleAction) -> Result<Settlement, Problem> {
        let (report, done) = oneshot::channel();
        self.directory.send(id, SessionRequest::Settle(action, report)).await?;
        done.await.map_err(Problem::internal)
    }

    /// A chat is refused before it is sent anything.
    pub(super) async fn command(
        &self,
        id: SessionId,
        command: UserCommand,
        env: Option<Environment>,
    ) -> Result<Goal, Problem> {
        self.directory.goal(id).await?;
        goal_in(self.directory.command(id, command, env).await?)
    }
}

fn check_group_budget(group: Option<&str>, budget: Option<f64>) -> Result<(), Problem> {
    if budget.is_some() && group.is_none() {
        return Err(Problem::new(Code::InvalidParams, "a group's budget needs a group", "Name one with --group."));
    }
    checked_budgets(None, budget, None).map(drop)
}

/// Refuses a start that the goal's other terms rule out.
fn check_start(start: &WantedStart, terms: &Terms, follows_worktree: bool) -> Result<(), Problem> {
    let refuse = |message: &str, hint: &str| Err(Problem::new(Code::InvalidParams, message, hint));
    if !terms.worktree && (start.base.is_some() || start.with_changes) {
        refuse("--base and --with-changes say what a worktree starts from", "Add --worktree.")
    } else if start.base.is_some() && follows_worktree {
        refuse("a goal that follows a worktree goal starts from that goal's result", "Leave out --base or --after.")
    } else if start.with_changes && terms.every.is_some() {
        refuse(
            "a repeating goal would start from today's uncommitted work for ever",
            "Commit that work, and leave out --with-changes.",
        )
    } else {
        Ok(())
    }
}

pub(super) fn goal_in(view: SessionView) -> Result<Goal, Problem> {
    let id = view.id();
    if let SessionView::Goal(goal) = view { Ok(*goal) } else { Err(Problem::not_a_goal(id)) }
}

/// The adjustment that sets these budgets, unless one of them is no use.
pub(super) fn checked_budgets(
    max_steps: Option<u32>,
    budget: Option<f64>,
    max_time: Option<String>,
) -> Result<Adjustment, Problem> {
    if max_steps == Some(0) || budget.is_some_and(|budget| !(budget > 0.0 && budget.is_finite())) {
        return Err(Problem::new(
            Code::InvalidParams,
            "a budget must be above 0",
            "Give a larger one, or leave it out.",
        ));
    }
    Ok(Adjustment {
        max_steps,
        budget,
        max_seconds: max_time.as_deref().map(schedule::parse_seconds).transpose()?,
        ..Adjustment::default()
    })
}
