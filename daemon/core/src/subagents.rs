//! A session's subagents: what each was asked, and what it has reported.

use std::collections::BTreeMap;

use reasonix_proto::{
    CallId, Chat, EventKind, SessionId,
    authority::Request,
    event::{CallResult, Facts, NoticeKind, Outcome, TurnEndReason},
    family::{Account, Child, SubagentRole},
};

use crate::{Session, host_text, tally};

/// How many a view lists.
const MAX_LISTED: usize = 50;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Subagents {
    members: BTreeMap<SessionId, Subagent>,
    /// What one of them waits for a person to answer.
    pub request: Option<Request>,
    /// How many were started since a person last wrote.
    pub started: u32,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Subagent {
    role: SubagentRole,
    profile: Option<String>,
    task: String,
    errand: Option<Assignment>,
    counted: Account,
}

/// What a subagent has yet to answer.
#[derive(Debug, Clone, PartialEq)]
pub struct Assignment {
    pub child: SessionId,
    /// `None` when the host asked.
    call: Option<CallId>,
    pub prompt: String,
    pub turn: u32,
    pub suspended: bool,
    /// Its events up to here are on this session's account.
    pub counted: u64,
}

impl Subagents {
    pub fn errands(&self) -> impl Iterator<Item = &Assignment> {
        self.members.values().filter_map(|member| member.errand.as_ref())
    }

    pub fn ids(&self) -> Vec<SessionId> {
        self.members.keys().copied().collect()
    }

    /// Whether any may be running.
    pub fn is_at_work(&self) -> bool {
        self.errands().any(|errand| !errand.suspended)
    }

    pub(crate) fn has_errand_for(&self, call: &CallId) -> bool {
        self.errands().any(|errand| errand.call.as_ref() == Some(call))
    }

    /// The planner's session, which is kept so that its prefix stays cached, and whether it is free.
    pub fn planner(&self) -> Option<(SessionId, bool)> {
        let mut planners = self.members.iter().filter(|(_, member)| member.role == SubagentRole::Planner);
        planners.next_back().map(|(id, member)| (*id, member.errand.is_none()))
    }

    pub(crate) fn drop_errands(&mut self, is_over: impl Fn(&Assignment) -> bool) {
        self.members.values_mut().for_each(|member| drop(member.errand.take_if(|errand| is_over(errand))));
    }

    pub(crate) fn apply(&mut self, event: &EventKind) {
        match event {
            EventKind::UserMessage { .. } => self.started = 0,
            EventKind::ChildStarted { child, call, role, profile, prompt, turn } => {
                let member = self.members.entry(*child).or_default();
                let (call, counted) = (call.clone(), member.counted.seq);
                (member.role, member.profile, member.task) = (*role, profile.clone(), crate::rewind::start_of(prompt));
                member.errand = Some(Assignment {
                    child: *child,
                    call,
                    prompt: prompt.clone(),
                    turn: *turn,
                    suspended: false,
                    counted,
                });
                self.started += 1;
            }
            EventKind::ChildResumed { child } => {
                self.members
                    .get_mut(child)
                    .and_then(|member| member.errand.as_mut())
                    .into_iter()
                    .for_each(|errand| errand.suspended = false);
            }
            EventKind::ChildAsked { request } => self.request.clone_from(request),
            EventKind::ChildReported { child, account, suspended } => {
                let member = self.members.entry(*child).or_default();
                member.counted = account.clone();
                member
                    .errand
                    .iter_mut()
                    .for_each(|errand| (errand.suspended, errand.counted) = (*suspended, account.seq));
                self.request = None;
            }
            EventKind::CallFinished(result) => self.drop_errands(|errand| errand.call.as_ref() == Some(&result.call)),
            EventKind::HostNotice { kind: NoticeKind::Plan, .. } => self.drop_errands(|errand| errand.call.is_none()),
            EventKind::TurnEnded(_) => self.drop_errands(|_| true),
            EventKind::GoalChanged(change) if change.standing.has_ended() => self.drop_errands(|_| true),
            EventKind::Forked { .. } => *self = Self::default(),
            _ => {}
        }
    }

    pub(crate) fn add_to(&self, account: &mut Account) {
        for Subagent { counted, .. } in self.members.values() {
            account.steps += counted.steps;
            account.spend.add(&counted.spend);
            tally::merge(&mut account.tally, &counted.tally);
        }
    }

    pub(crate) fn view(&self) -> Vec<Child> {
        let is_listed = |(nth, (_, member)): &(usize, (&SessionId, &Subagent))| {
            member.errand.is_some() || nth + MAX_LISTED >= self.members.len()
        };
        let child = |(_, (id, member)): (usize, (&SessionId, &Subagent))| Child {
            id: *id,
            role: member.role,
            profile: member.profile.clone(),
            task: member.task.clone(),
            awaited: member.errand.is_some(),
            steps: member.counted.steps,
            spend: member.counted.spend.clone(),
        };
        self.members.iter().enumerate().filter(is_listed).map(child).collect()
    }
}

impl Session {
    /// The events for a subagent that has stopped, having last said `answer`. `None` is one that is gone.
    pub fn hear_from(&self, errand: &Assignment, child: Option<&Chat>, answer: &str) -> Vec<EventKind> {
        let end = child.filter(|chat| chat.overview.turns >= errand.turn).and_then(|chat| chat.ended.as_ref());
        let is_done = end.is_some_and(|end| end.reason == TurnEndReason::Done);
        // A goal can wait for what a chat cannot, and can do without its planner.
        let will_pass = end.is_some_and(|end| {
            end.reason == TurnEndReason::Budget
                || end.until.is_some() && self.subagents.members[&errand.child].role != SubagentRole::Planner
        }) && self.goal.is_some();
        let suspended = !is_done && (self.is_stopping() || will_pass && child.is_some());
        let account = child.map(|chat| &chat.overview).map_or_else(
            || self.subagents.members[&errand.child].counted.clone(),
            |seen| Account { seq: seen.seq, steps: seen.steps, spend: seen.spend.clone(), tally: seen.tally.clone() },
        );
        let answer = host_text::abridge(answer.trim(), self.output_cap());
        let (outcome, output) = match end {
            Some(_) if is_done => (Outcome::Ok, if answer.is_empty() { host_text::NO_ANSWER.into() } else { answer }),
            Some(end) => (
                Outcome::Error,
                host_text::subagent_stopped(end.detail.as_deref().unwrap_or("a person interrupted it")),
            ),
            None => (Outcome::Error, host_text::subagent_stopped("its session was removed")),
        };
        let result = match errand.call.clone() {
            Some(call) => EventKind::CallFinished(CallResult { call, outcome, output, facts: Facts::default() }),
            None => EventKind::notice(NoticeKind::Plan, host_text::from_planner(is_done, &output)),
        };
        [EventKind::ChildReported { child: errand.child, account, suspended }]
            .into_iter()
            .chain((!suspended).then_some(result))
            .collect()
    }
}
