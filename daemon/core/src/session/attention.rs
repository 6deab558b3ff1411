//! Whether a session needs a person, and what a person can do to it. Every client shows these answers as they are.

use reasonix_proto::{
    Standing, WaitReason,
    attention::{AttentionReason, SessionAction},
    authority::{Request, RequestKind},
    event::Stop,
    review::{Worktree, WorktreeState},
};

use super::Session;
use crate::{
    UserCommand,
    goal::{GoalState, GoalTrigger, transition},
};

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
            _ if goal.is_in_landing_queue() => None,
            Standing::Waiting(reason) if goal.position.until.is_none() => attention_while_waiting(reason),
            Standing::Completed | Standing::Abandoned if has_unapplied_changes(goal) && !is_proposed(goal) => {
                Some(AttentionReason::Review)
            }
            _ => None,
        }
    }

    /// The actions that would be taken, and would change something, as the session stands.
    pub(super) fn open_actions(&self) -> Vec<SessionAction> {
        let request = self.awaited_request();
        let own_actions = match &self.goal {
            Some(goal) => self.goal_actions(goal),
            None => vec![
                // A subagent that has given its answer takes no more messages.
                (SessionAction::Say, self.origin.parent.is_none() || self.in_turn),
                (SessionAction::Interrupt, self.would_stop(Stop::Interrupt)),
            ],
        };
        let common_actions =
            [(SessionAction::Rewind, self.is_stopped() && request.is_none()), (SessionAction::Remove, self.is_idle())];
        let open = own_actions.into_iter().chain(common_actions).filter(|(_, is_open)| *is_open);
        request.map_or(&[][..], answers_to).iter().copied().chain(open.map(|(action, _)| action)).collect()
    }

    /// Each action that only goals have, with whether it is open.
    fn goal_actions(&self, goal: &GoalState) -> Vec<(SessionAction, bool)> {
        let standing = goal.standing();
        let is_discarded = goal.checkout.as_ref().is_some_and(|worktree| worktree.state == WorktreeState::Discarded);
        let is_waiting = matches!(standing, Standing::Waiting(_));
        let has_changed_files = !self.changed.paths().is_empty();
        let (can_apply, can_discard) = if goal.terms.worktree {
            // What a waiting goal has written is not committed yet, so its commits cannot say.
            let is_open = is_waiting && goal.checkout.is_some() && !is_discarded;
            let is_unapplied = has_unapplied_changes(goal);
            (is_unapplied || is_open && has_changed_files, is_unapplied || is_open)
        } else {
            (false, has_changed_files)
        };
        let has_unlanded_changes = goal.checkout.as_ref().is_some_and(Worktree::has_unlanded_changes);
        let can_land = (can_apply || has_unlanded_changes) && !goal.is_in_landing_queue();
        vec![
            (SessionAction::Say, transition(standing, GoalTrigger::Message).is_some() && !is_discarded),
            (SessionAction::Pause, self.would_stop(Stop::Interrupt)),
            (SessionAction::Resume, is_waiting && !is_discarded && self.awaited_request().is_none()),
            (SessionAction::Cancel, self.would_stop(Stop::Cancel)),
            (SessionAction::Edit, standing != Standing::Abandoned && !is_discarded),
            (SessionAction::Retry, self.is_stopped() && !goal.is_in_landing_queue() && goal.retried_as.is_none()),
            (SessionAction::Check, self.is_stopped() && self.events_for(UserCommand::Check(None)).is_ok()),
            (SessionAction::Land, self.is_stopped() && can_land && self.awaited_request().is_none()),
            (SessionAction::Apply, self.is_stopped() && can_apply),
            (SessionAction::Discard, self.is_stopped() && can_discard),
        ]
    }

    fn would_stop(&self, how: Stop) -> bool {
        self.events_for(UserCommand::Stop(how)).is_ok_and(|events| !events.is_empty())
    }

    /// Whether nothing is in flight: no turn or goal's work, no subagent, no typed command and no summary.
    fn is_idle(&self) -> bool {
        let has_typed_command = self.running_typed_command.is_some() || !self.typed_commands.is_empty();
        !self.is_working()
            && !self.is_rechecking()
            && !self.subagents.is_at_work()
            && !has_typed_command
            && self.context_usage.wanted_summary.is_none()
    }

    /// Whether it is idle, and is not a queued goal, which could start at any moment.
    fn is_stopped(&self) -> bool {
        self.is_idle() && self.goal.as_ref().is_none_or(|goal| goal.standing().is_settled())
    }
}

fn has_unapplied_changes(goal: &GoalState) -> bool {
    goal.checkout.as_ref().is_some_and(Worktree::has_unapplied_changes)
}

/// Whether its latest work is with its reviewers, in a pull request.
fn is_proposed(goal: &GoalState) -> bool {
    goal.landing
        .pull_request
        .as_ref()
        .zip(goal.checkout.as_ref())
        .is_some_and(|(request, worktree)| request.pushed == worktree.tip)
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

#[cfg(test)]
mod tests {
    use reasonix_proto::{Event, EventKind, SessionId, goal::Terms};
    use serde_json::{Value, from_value, json};

    use super::*;
    use crate::tests::origin;

    const CHAT: Option<bool> = None;
    const IN_PLACE: Option<bool> = Some(false);
    const IN_WORKTREE: Option<bool> = Some(true);

    /// Plays `events` after a first message. `expected` is the attention, a colon, and the actions.
    #[track_caller]
    fn check(worktree: Option<bool>, events: &[Value], expected: &str) {
        let terms = worktree.map(|worktree| Terms { worktree, ..Terms::default() });
        let first = [
            EventKind::SessionCreated(origin(terms).into()),
            EventKind::UserMessage { text: "go".into(), images: Vec::new() },
        ];
        let kinds = first.into_iter().chain(events.iter().map(|event| from_value(event.clone()).unwrap()));
        let log: Vec<Event> =
            (1..).zip(kinds).map(|(seq, kind)| Event { seq, time: Default::default(), kind }).collect();
        let view = Session::replay(SessionId(1), &log).unwrap().view();
        let attention = view.overview().attention.map_or("none", Into::into);
        let actions: Vec<&str> = view.overview().actions.iter().map(Into::into).collect();
        assert_eq!(format!("{attention}: {}", actions.join(" ")), expected);
    }

    fn state(state: &str) -> Value {
        json!({"type": "goal_changed", "state": state})
    }

    fn waiting(reason: &str) -> Value {
        json!({"type": "goal_changed", "state": "waiting", "reason": reason})
    }

    fn request(kind: &str) -> Value {
        json!({"type": "request_opened", "id": "1.1", "session": "1", "call": "c", "kind": kind, "detail": "", "choices": [], "always": []})
    }

    fn worktree(tip: &str, applied: &str, state: &str) -> Value {
        json!({"type": "worktree_changed", "path": "/w", "branch": "rx/1", "git_dir": "/g", "base": "base", "tip": tip, "applied": applied, "state": state})
    }

    fn file_written() -> Value {
        let after = json!({"content": "0".repeat(32), "mode": 0o100_644});
        json!({"type": "files_changed", "changes": [{"path": "a", "after": after, "by": "tool"}]})
    }

    #[test]
    fn a_chat_needs_a_person_only_for_a_request() {
        let done = || json!({"type": "turn_ended", "reason": "done"});
        check(CHAT, &[], "none: say interrupt");
        check(CHAT, &[done()], "none: say rewind remove");
        check(CHAT, &[request("approval")], "approval: approve deny say interrupt");
        check(CHAT, &[request("plan")], "plan: approve answer deny say interrupt");
        check(CHAT, &[request("question")], "input: answer deny say interrupt");
        check(CHAT, &[done(), json!({"type": "command_typed", "command": "ls"})], "none: say interrupt");
        check(CHAT, &[done(), json!({"type": "compact_requested"})], "none: say interrupt");
    }

    #[test]
    fn a_waiting_goal_needs_a_person_unless_it_was_paused_or_goes_on_by_itself() {
        check(IN_PLACE, &[], "none: say pause cancel edit remove");
        check(IN_PLACE, &[state("active")], "none: say pause cancel edit");
        check(IN_PLACE, &[waiting("paused")], "none: say resume cancel edit retry rewind remove");
        for reason in ["input", "budget", "stalled", "provider", "storage"] {
            check(IN_PLACE, &[waiting(reason)], &format!("{reason}: say pause resume cancel edit retry rewind remove"));
        }
        let outage =
            json!({"type": "goal_changed", "state": "waiting", "reason": "provider", "until": "2030-01-01T00:00:00Z"});
        check(IN_PLACE, &[outage], "none: say pause resume cancel edit retry rewind remove");
        check(
            IN_PLACE,
            &[request("approval"), waiting("approval")],
            "approval: approve deny say pause cancel edit retry remove",
        );
    }

    #[test]
    fn changes_can_be_settled_once_a_goal_has_stopped() {
        let ready = || worktree("base", "base", "ready");
        check(IN_PLACE, &[file_written(), state("completed")], "none: say edit retry discard rewind remove");
        check(IN_WORKTREE, &[ready(), state("active"), file_written()], "none: say pause cancel edit");
        check(IN_WORKTREE, &[ready(), waiting("paused")], "none: say resume cancel edit retry discard rewind remove");
        check(
            IN_WORKTREE,
            &[ready(), file_written(), waiting("paused")],
            "none: say resume cancel edit retry land apply discard rewind remove",
        );
    }

    #[test]
    fn a_goal_that_has_ended_needs_a_review_until_its_worktree_is_settled() {
        let ended = |worktree, how| [file_written(), worktree, state(how)];
        check(
            IN_WORKTREE,
            &ended(worktree("new", "base", "ready"), "completed"),
            "review: say edit retry land apply discard rewind remove",
        );
        check(
            IN_WORKTREE,
            &ended(worktree("new", "base", "removed"), "abandoned"),
            "review: retry land apply discard rewind remove",
        );
        check(
            IN_WORKTREE,
            &ended(worktree("new", "new", "ready"), "completed"),
            "none: say edit retry land rewind remove",
        );
        check(IN_WORKTREE, &ended(worktree("new", "base", "discarded"), "completed"), "none: retry rewind remove");
    }
}
