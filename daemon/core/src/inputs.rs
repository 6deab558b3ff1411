//! What a decision needs to know of the world outside a session's log.

use jiff::{SignedDuration, Zoned};
use reasonix_proto::{SessionId, cost::Spend, goal::Terms, money::Money};

use crate::{goal::Explanation, price::OffPeak};

/// The facts that the daemon gathers before each call of `decide`.
#[derive(Debug, Clone)]
pub struct DecisionInputs {
    /// The time, in the zone of the session's owner.
    pub now: Zoned,
    /// When the model is cheap. It is given only for work that is to run off-peak.
    pub off_peak: Option<OffPeak>,
    /// The daemon's budget for the day, if it has one.
    pub daily_budget: Option<DailyBudget>,
    /// The budget of the group that the work is for, if that has one.
    pub group_budget: Option<GroupBudget>,
    /// Whether a planner's model is configured, and this session may use it.
    pub has_planner: bool,
    /// Whether the config has a model judge which tasks need a plan.
    pub auto_plan: bool,
    /// For a subagent that works for a goal, how that goal stands against its budgets.
    pub allowance: Option<GoalAllowance>,
    /// Whether any hook wants to hear when the work stops.
    pub has_stop_hooks: bool,
    /// Whether the disk is too full to be sure of recording a result.
    pub is_disk_full: bool,
    /// Whether the folder that the session works in has been removed.
    pub is_folder_missing: bool,
    /// What must be done about the goal's worktree before it is used.
    pub worktree: WorktreeCondition,
}

/// What must be done about a worktree before it is used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WorktreeCondition {
    /// Nothing.
    Sound,
    /// The daemon has stopped uncleanly, so its files must be held against the log.
    Suspect,
    /// What is around its files must be made anew: it is of store format 1, or was made for another sandbox.
    Unfit,
    /// The user's repository is no longer where it was.
    RepositoryMissing,
}

impl DecisionInputs {
    /// The inputs of a session that nothing outside it bears on.
    pub fn at(now: Zoned) -> Self {
        Self {
            now,
            off_peak: None,
            daily_budget: None,
            group_budget: None,
            has_planner: false,
            auto_plan: false,
            allowance: None,
            has_stop_hooks: false,
            is_disk_full: false,
            is_folder_missing: false,
            worktree: WorktreeCondition::Sound,
        }
    }
}

/// What all sessions together may spend in a day, and have spent.
#[derive(Debug, Clone)]
pub struct DailyBudget {
    /// Today's spending, in the currency of the session's model.
    pub spent: Money,
    /// The most that may be spent, in the same currency.
    pub limit: f64,
}

/// What the goals of a group may spend together, and have spent.
#[derive(Debug, Clone)]
pub struct GroupBudget {
    /// The group's name.
    pub name: String,
    /// Its spending, in the currency of the session's model.
    pub spent: Money,
    /// The most that it may spend, in the same currency.
    pub limit: f64,
}

impl GroupBudget {
    /// Why the group may make no further request. The words are the same for each of its goals.
    pub fn exhausted(&self) -> Option<Explanation> {
        if self.spent.amount < self.limit {
            return None;
        }
        let limit = Money { amount: self.limit, ..self.spent.clone() };
        let (name, new_total) = (self.name.replace('\'', r"'\''"), (self.spent.amount * 2.0).max(0.01));
        let hint = format!("Allow more with `rx goal resume --group '{name}' --group-budget {new_total:.2}`.");
        Some(Explanation::new(format!("its group has spent its budget of {limit}"), hint))
    }
}

/// How a goal stands against its budgets, with the work of all its subagents included.
#[derive(Debug, Clone)]
pub struct GoalAllowance {
    /// The goal whose budgets these are.
    pub goal: SessionId,
    /// The goal's terms, which hold the budgets.
    pub terms: Terms,
    /// The steps that have been taken.
    pub steps: u32,
    /// The money that has been spent.
    pub spend: Spend,
    /// How long the goal has been active.
    pub seconds: u64,
    /// How many subagents may have a request in flight.
    pub working_subagents: u32,
}

impl GoalAllowance {
    /// Why the goal may make no further request, if any of its budgets is used up.
    pub(crate) fn exhausted(&self) -> Option<Explanation> {
        self.exhausted_steps().or_else(|| self.exhausted_money()).or_else(|| self.exhausted_time())
    }

    fn exhausted_steps(&self) -> Option<Explanation> {
        let limit = self.terms.max_steps;
        if self.steps < limit {
            return None;
        }
        let detail = format!("it has used its {limit} step{}", if limit == 1 { "" } else { "s" });
        Some(Explanation::new(detail, self.hint_to_raise("max-steps", &self.steps.saturating_mul(2).to_string())))
    }

    pub(crate) fn exhausted_money(&self) -> Option<Explanation> {
        let (cost, budget) = (self.spend.cost.as_ref()?, self.terms.budget?);
        if cost.amount < budget {
            return None;
        }
        let limit = Money { amount: budget, currency: cost.currency.clone() };
        let hint = self.hint_to_raise("budget", &format!("{:.2}", (cost.amount * 2.0).max(0.01)));
        Some(Explanation::new(format!("it has spent {cost} of its {limit}"), hint))
    }

    /// How long the goal may still be active, if it has such a limit.
    pub fn seconds_left(&self) -> Option<u64> {
        Some(self.terms.max_seconds?.saturating_sub(self.seconds))
    }

    fn exhausted_time(&self) -> Option<Explanation> {
        let limit = self.terms.max_seconds.filter(|limit| self.seconds >= *limit)?;
        let in_words = |seconds: u64| format!("{:#}", SignedDuration::from_secs(seconds as i64)).replace(' ', "");
        let detail = format!("it has worked for {} of its {}", in_words(self.seconds), in_words(limit));
        Some(Explanation::new(detail, self.hint_to_raise("max-time", &in_words(self.seconds * 2))))
    }

    fn hint_to_raise(&self, flag: &str, new_total: &str) -> String {
        format!("Allow more with `rx goal resume {} --{flag} {new_total}`.", self.goal)
    }

    /// Whether requests that are made at once could together overshoot a budget, so that subagents must take turns.
    pub fn is_nearly_exhausted(&self, cost_of_long_request: f64, daily_budget: Option<&DailyBudget>) -> bool {
        let spent = self.spend.cost.as_ref().map_or(0.0, |cost| cost.amount);
        let mean_cost = spent / f64::from(self.spend.requests.max(1));
        // A request may cost a few times the mean, as prompts grow and miss the cache.
        let at_stake = cost_of_long_request.max(mean_cost * 3.0) * f64::from(self.working_subagents);
        self.steps + self.working_subagents > self.terms.max_steps
            || self.terms.budget.is_some_and(|budget| spent + at_stake > budget)
            || daily_budget.is_some_and(|day| day.spent.amount + at_stake > day.limit)
    }
}
