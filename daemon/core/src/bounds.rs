//! What holds work back: a goal's budgets, the day's, and the times and goals that it must wait for.

use jiff::{SignedDuration, Timestamp, Zoned};
use reasonix_proto::{
    Goal, QueueReason, SessionId, Standing, WaitReason, cost::Spend, family::Account, goal::Terms, money::Money,
    review::WorktreeState,
};

use crate::{
    Session,
    goal::{Explanation, GoalTrigger},
    price::OffPeak,
    schedule::{local, next_midnight},
};

/// What a decision needs to know of the world outside a session.
#[derive(Debug, Clone)]
pub struct DecisionInputs {
    /// In the zone of the session's owner.
    pub now: Zoned,
    /// When the model is cheap, if the goal cares.
    pub off_peak: Option<OffPeak>,
    /// The day's spending and its cap, in the currency of the session's model.
    pub today: Option<(Money, f64)>,
    pub has_planner: bool,
    pub auto_plan: bool,
    /// For a subagent that works for a goal.
    pub allowance: Option<GoalAllowance>,
}

/// How the goal that a subagent works for stands against its bounds, all its subagents' work included.
#[derive(Debug, Clone)]
pub struct GoalAllowance {
    pub goal: SessionId,
    pub terms: Terms,
    pub steps: u32,
    pub spend: Spend,
    pub seconds: u64,
    /// How many subagents may have a request in flight.
    pub working: u32,
}

impl GoalAllowance {
    fn spent(&self) -> Option<Explanation> {
        let Self { goal, terms, steps, seconds, .. } = self;
        let raise = |flag: &str, total: String| format!("Allow more with `rx goal resume {goal} --{flag} {total}`.");
        if *steps >= terms.max_steps {
            let detail =
                format!("it has used its {} step{}", terms.max_steps, if terms.max_steps == 1 { "" } else { "s" });
            return Some(Explanation::new(detail, raise("max-steps", steps.saturating_mul(2).to_string())));
        }
        self.spent_money().or(terms.max_seconds.filter(|most| seconds >= most).map(|most| {
            let length = |seconds: u64| format!("{:#}", SignedDuration::from_secs(seconds as i64)).replace(' ', "");
            Explanation::new(
                format!("it has worked for {} of its {}", length(*seconds), length(most)),
                raise("max-time", length(seconds * 2)),
            )
        }))
    }

    pub(crate) fn spent_money(&self) -> Option<Explanation> {
        let (cost, budget) =
            self.spend.cost.as_ref().zip(self.terms.budget).filter(|(cost, budget)| cost.amount >= *budget)?;
        let cap = Money { amount: budget, currency: cost.currency.clone() };
        let hint =
            format!("Allow more with `rx goal resume {} --budget {:.2}`.", self.goal, (cost.amount * 2.0).max(0.01));
        Some(Explanation::new(format!("it has spent {cost} of its {cap}"), hint))
    }

    /// Whether requests made at once could together overshoot it, so that subagents must take turns.
    /// `dear` is what a long one would cost, and `today` as in [`DecisionInputs`].
    pub fn is_tight(&self, dear: f64, today: Option<&(Money, f64)>) -> bool {
        let spent = self.spend.cost.as_ref().map_or(0.0, |cost| cost.amount);
        // A request may cost a few times the mean, as prompts grow and miss.
        let at_stake = dear.max(spent / f64::from(self.spend.requests.max(1)) * 3.0) * f64::from(self.working);
        self.steps + self.working > self.terms.max_steps
            || self.terms.budget.is_some_and(|budget| spent + at_stake > budget)
            || today.is_some_and(|(spent, cap)| spent.amount + at_stake > *cap)
    }
}

impl Session {
    pub(crate) fn allowance(&self, terms: &Terms) -> GoalAllowance {
        let (Account { steps, spend, .. }, seconds) =
            (self.account(), self.goal.as_ref().map_or(0, |goal| goal.worked.as_secs().unsigned_abs()));
        GoalAllowance { goal: self.id, terms: terms.clone(), steps, spend, seconds, working: 0 }
    }

    /// Why `terms` allow no further request.
    pub(crate) fn spent_budget(&self, terms: &Terms) -> Option<Explanation> {
        self.allowance(terms).spent()
    }

    /// Why the goal that a subagent works for allows it no further request.
    pub(crate) fn spent_allowance(&self, outlook: &DecisionInputs) -> Option<Explanation> {
        let allowance = outlook.allowance.as_ref()?;
        let is_peak = outlook.off_peak.as_ref().is_some_and(|hours| hours.is_peak(outlook.now.timestamp()));
        let unmetered = self.unmetered && allowance.terms.budget.is_some();
        (allowance.spent())
            .or(is_peak.then(|| Explanation::detail("its goal runs only off-peak")))
            .or(unmetered.then(|| Explanation::detail("the provider reported no usage, so the budget cannot be kept")))
    }

    /// Why the day allows no further request.
    pub(crate) fn spent_day(&self, outlook: &DecisionInputs) -> Option<Explanation> {
        let (spent, cap) = outlook.today.as_ref().filter(|(spent, cap)| spent.amount >= *cap)?;
        let detail = format!(
            "the daemon has spent {spent} of today's {}",
            Money { amount: *cap, currency: spent.currency.clone() }
        );
        let hint = match self.goal {
            Some(_) => format!(
                "It goes on at midnight, or raise `daily_budget` under [daemon] and run `rx goal resume {}`.",
                self.id
            ),
            None => "Wait for midnight, or raise `daily_budget` under [daemon] in the config.".into(),
        };
        Some(Explanation { until: next_midnight(&outlook.now), ..Explanation::new(detail, hint) })
    }

    /// The time before which no request may leave.
    pub(crate) fn not_before(&self, outlook: &DecisionInputs) -> Option<Explanation> {
        let now = outlook.now.timestamp();
        let first_run = self.goal.as_ref().filter(|goal| goal.began.is_none()).and_then(|goal| goal.terms.at);
        let cheap = self
            .goal
            .as_ref()
            .filter(|goal| goal.terms.off_peak)
            .and(outlook.off_peak.as_ref())
            .and_then(|hours| hours.next(now));
        let waits = [
            ("it starts at", first_run),
            ("the model is waiting until", self.asleep_until),
            ("off-peak hours start at", cheap),
        ];
        let (words, time): (_, Timestamp) =
            waits.into_iter().find_map(|(words, time)| Some((words, time.filter(|time| *time > now)?)))?;
        Some(Explanation {
            until: Some(time),
            ..Explanation::detail(format!("{words} {}", local(time, outlook.now.time_zone())))
        })
    }

    /// The goal that this one must still wait for.
    pub fn awaits(&self) -> Option<SessionId> {
        self.goal.as_ref().filter(|goal| goal.began.is_none() && !goal.goes_alone)?.terms.after
    }

    /// What keeps a queued goal from even asking for a place. `earlier` is the goal that it [`Self::awaits`], if that exists.
    pub fn held_back(&self, outlook: &DecisionInputs, earlier: Option<&Goal>) -> Option<(GoalTrigger, Explanation)> {
        let is_discarded =
            |goal: &Goal| goal.checkout.as_ref().is_some_and(|worktree| worktree.state == WorktreeState::Discarded);
        let Some((id, fate)) = self.awaits().zip(match earlier {
            None => Some("was removed"),
            Some(goal) if is_discarded(goal) => Some("was discarded"),
            Some(goal) if goal.standing == Standing::Abandoned => Some("was abandoned"),
            Some(goal) => (goal.standing != Standing::Completed).then_some(""),
        }) else {
            return self.not_before(outlook).map(|why| (GoalTrigger::Hold(QueueReason::Time), why));
        };
        Some(match fate {
            "" => (
                GoalTrigger::Hold(QueueReason::After),
                Explanation::detail(format!("it starts when goal {id} completes")),
            ),
            _ => {
                let hint = format!("Run `rx goal resume {0}` to start without it, or `rx goal cancel {0}`.", self.id);
                (
                    GoalTrigger::Block(WaitReason::Input),
                    Explanation::new(format!("goal {id}, which it was to follow, {fate}"), hint),
                )
            }
        })
    }
}
