//! A session's subagents: what each was asked, and what it has reported.

use std::collections::BTreeMap;

use reasonix_proto::{
    CallId, EventKind, SessionId,
    authority::Request,
    event::NoticeKind,
    family::{Account, Child, SubagentRole},
};

use crate::tally;

/// How many of the latest subagents a view lists, besides any that is still awaited.
const MAX_LISTED: usize = 50;

/// All the subagents that a session has started.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Subagents {
    by_id: BTreeMap<SessionId, Subagent>,
    /// What one of them waits for a person to answer.
    pub request: Option<Request>,
    /// How many have been started since a person last wrote.
    pub started_in_turn: u32,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Subagent {
    role: SubagentRole,
    profile: Option<String>,
    /// The first line of what it was last asked.
    task: String,
    assignment: Option<Assignment>,
    /// The part of its work that is on the parent's account so far.
    reported: Account,
}

/// What a subagent has been asked, and has yet to answer.
#[derive(Debug, Clone, PartialEq)]
pub struct Assignment {
    /// The subagent's session.
    pub subagent: SessionId,
    pub(crate) role: SubagentRole,
    /// The `task` call that its answer is the result of. `None` when the host itself asked.
    pub(crate) call: Option<CallId>,
    /// The message that it is given.
    pub prompt: String,
    /// Which of the subagent's turns that message starts.
    pub turn: u32,
    /// Whether it has stopped without an answer, and goes on when its parent does.
    pub is_suspended: bool,
    /// The subagent's events up to this one are on the parent's account.
    pub reported_seq: u64,
}

impl Subagents {
    /// What is still to be answered, in the order of the subagents' ids.
    pub fn assignments(&self) -> impl Iterator<Item = &Assignment> {
        self.by_id.values().filter_map(|subagent| subagent.assignment.as_ref())
    }

    /// The id of every subagent that has been started.
    pub fn ids(&self) -> Vec<SessionId> {
        self.by_id.keys().copied().collect()
    }

    /// Whether any of them may be running.
    pub fn is_at_work(&self) -> bool {
        self.assignments().any(|assignment| !assignment.is_suspended)
    }

    /// Whether this subagent has yet to answer.
    pub fn is_awaited(&self, id: SessionId) -> bool {
        self.by_id.get(&id).is_some_and(|subagent| subagent.assignment.is_some())
    }

    /// The planner's session, which is used again and again so that its prefix stays in the provider's cache.
    pub fn planner(&self) -> Option<SessionId> {
        self.by_id.iter().rfind(|(_, subagent)| subagent.role == SubagentRole::Planner).map(|(id, _)| *id)
    }

    pub(crate) fn has_assignment_for(&self, call: &CallId) -> bool {
        self.assignments().any(|assignment| assignment.call.as_ref() == Some(call))
    }

    pub(crate) fn reported_by(&self, id: SessionId) -> Account {
        self.by_id.get(&id).map(|subagent| subagent.reported.clone()).unwrap_or_default()
    }

    pub(crate) fn end_assignments(&mut self, is_over: impl Fn(&Assignment) -> bool) {
        for subagent in self.by_id.values_mut() {
            subagent.assignment.take_if(|assignment| is_over(assignment));
        }
    }

    pub(crate) fn apply(&mut self, event: &EventKind) {
        match event {
            EventKind::UserMessage { .. } => self.started_in_turn = 0,
            EventKind::ChildStarted { child, call, role, profile, prompt, turn } => {
                let subagent = self.by_id.entry(*child).or_default();
                subagent.role = *role;
                subagent.profile.clone_from(profile);
                subagent.task = crate::labels::first_line(prompt);
                subagent.assignment = Some(Assignment {
                    subagent: *child,
                    role: *role,
                    call: call.clone(),
                    prompt: prompt.clone(),
                    turn: *turn,
                    is_suspended: false,
                    reported_seq: subagent.reported.seq,
                });
                self.started_in_turn += 1;
            }
            EventKind::ChildResumed { child } => {
                if let Some(assignment) = self.by_id.get_mut(child).and_then(|subagent| subagent.assignment.as_mut()) {
                    assignment.is_suspended = false;
                }
            }
            EventKind::ChildAsked { request } => self.request.clone_from(request),
            EventKind::ChildReported { child, account, suspended } => {
                let subagent = self.by_id.entry(*child).or_default();
                subagent.reported = account.clone();
                if let Some(assignment) = &mut subagent.assignment {
                    assignment.is_suspended = *suspended;
                    assignment.reported_seq = account.seq;
                }
                self.request = None;
            }
            EventKind::CallFinished(result) => self.end_assignments(|each| each.call.as_ref() == Some(&result.call)),
            EventKind::HostNotice { kind: NoticeKind::Plan, .. } | EventKind::ReviewFinished { .. } => {
                self.end_assignments(|each| each.call.is_none())
            }
            EventKind::TurnEnded(_) => self.end_assignments(|_| true),
            EventKind::GoalChanged(change) if change.standing.has_ended() => self.end_assignments(|_| true),
            EventKind::Forked { .. } => *self = Self::default(),
            _ => {}
        }
    }

    /// Adds the work that they have reported to their parent's own.
    pub(crate) fn add_to(&self, account: &mut Account) {
        for Subagent { reported, .. } in self.by_id.values() {
            account.steps += reported.steps;
            account.spend.add(&reported.spend);
            tally::merge(&mut account.tally, &reported.tally);
        }
    }

    pub(crate) fn view(&self) -> Vec<Child> {
        let first_listed = self.by_id.len().saturating_sub(MAX_LISTED);
        let listed =
            self.by_id.iter().enumerate().filter(|(nth, (id, _))| *nth >= first_listed || self.is_awaited(**id));
        listed
            .map(|(_, (id, subagent))| Child {
                id: *id,
                role: subagent.role,
                profile: subagent.profile.clone(),
                task: subagent.task.clone(),
                awaited: subagent.assignment.is_some(),
                steps: subagent.reported.steps,
                spend: subagent.reported.spend.clone(),
            })
            .collect()
    }
}
