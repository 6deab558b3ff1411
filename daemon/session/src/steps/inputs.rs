//! Gathers what `decide` must know of the world outside a session's log.

use reasonix_core::{DailyBudget, DecisionInputs, GoalAllowance, GroupBudget, WorktreeCondition, price::OffPeak};
use reasonix_proto::money::Money;
use reasonix_store::Store;
use reasonix_workspace::worktree;

use crate::loaded::{LoadedSession, hook_runs::has_stop_hooks};

pub fn gather(session: &LoadedSession, store: &Store) -> DecisionInputs {
    let state = session.state();
    let config = session.env.config().ok();
    let allowance = session.goal_allowance();
    let currency =
        || state.model_choice.current().currency.clone().or_else(|| Some(state.account().spend.cost?.currency));
    let daily_budget = config
        .and_then(|config| config.daily_budget)
        .and_then(|limit| Some(DailyBudget { spent: store.ledger.spent_today(&currency()?), limit }));
    let group_budget = session.group().and_then(|name| {
        let account = store.ledger.group(&name);
        Some(GroupBudget {
            limit: account.budget?,
            spent: Money { amount: account.spent, currency: currency()? },
            name,
        })
    });
    DecisionInputs {
        now: session.journal.now().to_zoned(session.env.zone.clone()),
        off_peak: off_peak_hours(session, allowance.as_ref()),
        daily_budget,
        group_budget,
        has_planner: session.has_planner(),
        auto_plan: config.is_some_and(|config| config.roles.auto_plan),
        allowance,
        has_stop_hooks: has_stop_hooks(session),
        is_disk_full: store.reserve.is_spent(),
        is_folder_missing: match &state.origin.worktree {
            Some(worktree) => !worktree.join(".git").exists(),
            None => !state.root().is_dir(),
        },
        worktree: match &state.origin.worktree {
            Some(root) if state.goal.is_some() => worktree::condition(root, &state.origin.workspace),
            _ => WorktreeCondition::Sound,
        },
    }
}

/// The cheap hours of the goal's model, if the goal runs only then. A subagent keeps its goal's hours.
fn off_peak_hours(session: &LoadedSession, allowance: Option<&GoalAllowance>) -> Option<OffPeak> {
    let state = session.state();
    let model = match (&state.goal, allowance) {
        (Some(goal), _) if goal.terms.off_peak => state.model_choice.current().model.clone(),
        (None, Some(allowance)) if allowance.terms.off_peak => session.ancestors.root_goal(state)?.overview.model,
        _ => return None,
    };
    session.configured_model(Some(&model)).ok()?.price?.value.off_peak
}
