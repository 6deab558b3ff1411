//! What the sessions above a subagent mean for it: they bound its authority, and it spends their budget.

use std::sync::Arc;

use reasonix_base::clock::now;
use reasonix_core::{GoalAllowance, Session};
use reasonix_proto::{Code, Goal, Problem, Standing, authority::Mode, cost::Spend, family::Child};

use crate::shared::SessionDirectory;

/// Reads the views of the sessions that a subagent works for. It can send them nothing.
pub struct Ancestors(Arc<SessionDirectory>);

/// What a session may do just now.
pub struct Rights {
    pub mode: Mode,
    /// Whether a person has chosen ask mode, which still holds for the commands of a session that is also read-only.
    pub is_in_ask_mode: bool,
    pub unattended: bool,
}

impl Ancestors {
    pub(super) fn new(directory: Arc<SessionDirectory>) -> Self {
        Self(directory)
    }

    /// A subagent never has more than any session above it has, whatever has changed since it was started.
    pub(super) fn rights(&self, session: &Session) -> Rights {
        let mut mode = session.authority.permission_mode;
        let mut unattended = session.authority.unattended;
        let mut is_read_only = session.authority.plan;
        let mut next_parent = session.origin.parent.clone();
        while let Some(parent) = next_parent.take() {
            is_read_only |= parent.read_only;
            let Some(view) = self.0.peek(parent.session) else { break };
            let overview = view.overview();
            mode = mode.min(overview.authority.permission_mode);
            unattended |= overview.authority.unattended;
            is_read_only |= overview.authority.plan;
            next_parent.clone_from(&overview.parent);
        }
        Rights { mode: if is_read_only { Mode::ReadOnly } else { mode }, is_in_ask_mode: mode == Mode::Ask, unattended }
    }

    /// Refuses more work for a subagent whose answer has been taken, as it would be on nobody's budget, diff or rewind.
    pub fn require_awaited(&self, session: &Session) -> Result<(), Problem> {
        let id = session.id;
        let Some(parent) = session.origin.parent.as_ref().and_then(|parent| self.0.peek(parent.session)) else {
            return Ok(());
        };
        if parent.overview().children.iter().any(|child| child.id == id && child.awaited) {
            return Ok(());
        }
        let hint =
            format!("Write to session {} instead, or go on from a copy with `rx session fork {id}`.", parent.id());
        Err(Problem::new(Code::WrongState, format!("subagent {id} has given its answer"), hint))
    }

    /// The goal that `session` works for, if it is a subagent of one.
    pub fn root_goal(&self, session: &Session) -> Option<Goal> {
        self.0.peek(session.origin.parent.as_ref()?.root)?.goal().cloned()
    }

    pub(super) fn goal_allowance(&self, session: &Session) -> Option<GoalAllowance> {
        let Goal { overview, terms, standing, mut active_seconds, .. } = self.root_goal(session)?;
        if standing == Standing::Active {
            active_seconds += now().duration_since(overview.updated).as_secs().max(0).unsigned_abs();
        }
        let mut allowance = GoalAllowance {
            goal: overview.id,
            terms,
            steps: overview.steps,
            spend: overview.spend,
            seconds: active_seconds,
            working_subagents: 0,
        };
        self.add_unreported_work(session, &overview.children, &mut allowance);
        Some(allowance)
    }

    /// Adds what subagents that are still at work have done since they last reported, and their subagents too.
    fn add_unreported_work(&self, session: &Session, children: &[Child], allowance: &mut GoalAllowance) {
        for child in children.iter().filter(|child| child.awaited) {
            // The asking session's own state is ahead of the view that it has published.
            let view = if child.id == session.id { Some(session.view()) } else { self.0.peek(child.id) };
            let Some(latest) = view.as_ref().map(|view| view.overview()) else { continue };
            let mut cost = latest.spend.cost.clone();
            if let (Some(cost), Some(reported)) = (&mut cost, &child.spend.cost) {
                cost.amount -= reported.amount;
            }
            let requests = latest.spend.requests.saturating_sub(child.spend.requests);
            allowance.spend.add(&Spend { requests, cost, ..Spend::default() });
            allowance.steps += latest.steps.saturating_sub(child.steps);
            allowance.working_subagents += 1;
            self.add_unreported_work(session, &latest.children, allowance);
        }
    }
}
