//! Whether a session needs a person, and what a person can do to it. Every client shows these answers as they are.

use reasonix_proto::{
    Standing, WaitReason,
    attention::{AttentionReason, SessionAction},
    authority::{Request, RequestKind},
    review::{Worktree, WorktreeState},
};

use super::Session;
use crate::goal::GoalState;

impl Session {
    /// Why the session needs a person, if it does.
    pub(super) fn attention(&self) -> Option<AttentionReason> {
        // A subagent's request is on its parent's view too, and is counted there.
        if self.origin.parent.is_some() {
            return None;
        }
        if let Some(request) = self.awaited_request() {
            return Some(match request.kind {
                RequestKind::Approval => AttentionReason::Approval,
                RequestKind::Plan => AttentionReason::Plan,
                RequestKind::Question | RequestKind::Unrecognised => AttentionReason::Input,
            });
        }
        let goal = self.goal.as_ref()?;
        match goal.standing() {
            Standing::Waiting(reason) if goal.position.until.is_none() => attention_while_waiting(reason),
            Standing::Completed | Standing::Abandoned if has_unapplied_changes(goal) => Some(AttentionReason::Review),
            _ => None,
        }
    }

    /// The actions that would be taken, and would change something, as the session stands.
    pub(super) fn open_actions(&self) -> Vec<SessionAction> {
        let request = self.awaited_request();
        let is_stopped = self.goal.as_ref().map_or(!self.in_turn, |goal| goal.standing().is_settled());
        let is_at_rest = !self.is_working() && !self.subagents.is_at_work();
        let own_actions = match &self.goal {
            Some(goal) => self.goal_actions(goal),
            // A subagent that has given its answer takes no more messages.
            None => vec![
                (SessionAction::Say, self.origin.parent.is_none() || self.in_turn),
                (SessionAction::Interrupt, self.in_turn),
            ],
        };
        let common_actions = [
            (SessionAction::Rewind, is_at_rest && is_stopped && request.is_none()),
            (SessionAction::Remove, is_at_rest),
        ];
        let open = own_actions.into_iter().chain(common_actions).filter(|(_, is_open)| *is_open);
        request.map_or(&[][..], answers_to).iter().copied().chain(open.map(|(action, _)| action)).collect()
    }

    /// Each action that only goals have, with whether it is open.
    fn goal_actions(&self, goal: &GoalState) -> Vec<(SessionAction, bool)> {
        let standing = goal.standing();
        let is_discarded = goal.checkout.as_ref().is_some_and(|worktree| worktree.state == WorktreeState::Discarded);
        let is_waiting = matches!(standing, Standing::Waiting(_));
        let is_stopped = standing.is_settled() && !self.subagents.is_at_work();
        let has_changes = match &goal.checkout {
            // What an open goal has written is not committed yet, so its commits cannot say.
            Some(_) => has_unapplied_changes(goal) || is_waiting && !is_discarded,
            None => !self.changed.paths().is_empty(),
        };
        vec![
            (SessionAction::Say, standing != Standing::Abandoned && !is_discarded),
            (SessionAction::Pause, !standing.has_ended() && standing != Standing::Waiting(WaitReason::Paused)),
            (SessionAction::Resume, is_waiting && !is_discarded && self.awaited_request().is_none()),
            (SessionAction::Cancel, !standing.has_ended()),
            (SessionAction::Apply, is_stopped && has_changes && goal.checkout.is_some()),
            (SessionAction::Discard, is_stopped && has_changes),
        ]
    }
}

fn has_unapplied_changes(goal: &GoalState) -> bool {
    goal.checkout.as_ref().is_some_and(Worktree::has_unapplied_changes)
}

fn attention_while_waiting(reason: WaitReason) -> Option<AttentionReason> {
    Some(match reason {
        WaitReason::Paused => return None,
        WaitReason::Input => AttentionReason::Input,
        WaitReason::Approval => AttentionReason::Approval,
        WaitReason::Budget => AttentionReason::Budget,
        WaitReason::Stalled => AttentionReason::Stalled,
        WaitReason::Provider => AttentionReason::Provider,
        WaitReason::Storage => AttentionReason::Storage,
        WaitReason::Upgrade | WaitReason::Unrecognised => AttentionReason::Upgrade,
    })
}

fn answers_to(request: &Request) -> &'static [SessionAction] {
    match request.kind {
        RequestKind::Approval => &[SessionAction::Approve, SessionAction::Deny],
        RequestKind::Plan => &[SessionAction::Approve, SessionAction::Answer, SessionAction::Deny],
        RequestKind::Question => &[SessionAction::Answer, SessionAction::Deny],
        RequestKind::Unrecognised => &[],
    }
}
