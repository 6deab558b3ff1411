//! How each event changes a session's state.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::{SignedDuration, Timestamp};
use reasonix_proto::{
    CallId, Event, EventKind, SessionId, Standing,
    authority::{Answer, RequestKind},
    change::Changes,
    event::{CallResult, CheckResult, Fault, GoalChange, Image, NoticeKind, Outcome, Purpose, Reply},
    model::Switch,
    review::CommandRun,
};

use super::{ChangedFiles, SeenByModel, Session, StartedCall};
use crate::{goal::GoalState, host_text, retry::RetryState, rewind::describe, stall, tally};

const MAX_WARNINGS: usize = 8;

impl Session {
    /// The state after all of a log's events.
    pub fn replay(id: SessionId, events: &[Event]) -> Option<Self> {
        let returns_to = |event: &Event| match &event.kind {
            EventKind::RewindStarted(rewind) => rewind.conversation,
            _ => None,
        };
        let wanted: BTreeSet<u64> = events.iter().filter_map(returns_to).collect();
        let (mut session, mut versions) = (Self::begin(id, events.first()?)?, BTreeMap::new());
        for event in &events[1..] {
            if wanted.range(session.seq.min(event.seq)..event.seq).next().is_some() {
                versions.insert(session.seq, session.clone());
            }
            session.apply(event);
            if let Some((_, earlier)) = returns_to(event).and_then(|seq| versions.range(..=seq).next_back()) {
                session.return_to(earlier);
            }
        }
        Some(session)
    }

    /// The conversation goes back. What was spent and what was changed do not.
    fn return_to(&mut self, earlier: &Self) {
        self.prompt.return_to(&earlier.prompt);
        self.seen = Arc::new(SeenByModel { last_job: self.seen.last_job, ..SeenByModel::clone(&earlier.seen) });
        (self.turns, self.unheard, self.last_word) = (earlier.turns, earlier.unheard, earlier.last_word);
        self.told_lost.clone_from(&earlier.told_lost);
        self.todos.clone_from(&earlier.todos);
        self.subagents.drop_errands(|_| true);
        if let Some((goal, then)) = self.goal.as_mut().zip(earlier.goal.as_ref()) {
            goal.summary.clone_from(&then.summary);
        }
        self.start_afresh();
    }

    /// Takes any event in any state, so that a log with a damaged record still loads.
    /// Only [`Self::replay`] can take a rewind's conversation back, since that needs the past.
    pub fn apply(&mut self, event: &Event) {
        let (since, position) =
            (event.time.duration_since(self.updated), self.goal.as_ref().map(|goal| goal.position.clone()));
        (self.seq, self.updated) = (event.seq, event.time);
        // Time that a person takes over a form is not work.
        let since = if self.peer_surfaces.form.is_some() { SignedDuration::ZERO } else { since };
        if let Some(goal) = &mut self.goal {
            goal.apply(
                event,
                since,
                self.changed != ChangedFiles::default() || self.subagents.errands().next().is_some(),
            );
        }
        if let EventKind::RequestOpened(request) = &event.kind {
            self.requests = request.id.number;
        }
        if self.peer_surfaces.apply(&event.kind) {
            return;
        }
        let is_at_rest = self.steps == 0 && self.request.is_none() || self.goal.is_none() && !self.in_turn;
        self.planning.apply(event.seq, &event.kind, is_at_rest);
        self.model_choice.apply(event);
        self.subagents.apply(&event.kind);
        if let Some(charge) = event.kind.charge() {
            self.spend.add(&charge.into());
            if !matches!(event.kind, EventKind::Triaged { .. }) {
                self.sent.note(charge, self.prompt.epoch);
            }
            self.unmetered = charge.cost.is_none();
        }
        match &event.kind {
            EventKind::EpochStarted { system, tools, topics } => self.prompt.start_epoch(system, tools, topics),
            EventKind::HostNews { topic, digest, text } => self.prompt.hold_standing(topic, Some(*digest), text),
            EventKind::Pruned { stubs, folded, .. } => self.prompt.prune(stubs, folded),
            EventKind::Summarised { text, keep_from, .. } => {
                self.prompt.summarise(text, *keep_from);
                self.retry = None;
            }
            EventKind::CompactRequested { .. } => {
                self.context_usage.start_afresh();
                self.retry.take_if(|setback| setback.reported || setback.retry_at.is_none());
            }
            EventKind::SummaryFailed { .. } if self.context_usage.wanted.is_some() => self.retry = None,
            EventKind::TodosWritten { todos } => self.todos.clone_from(todos),
            EventKind::HostNotice { kind: NoticeKind::Briefing, text, .. } => {
                self.prompt.hold_standing("briefing", None, text)
            }
            EventKind::HostNotice { kind: NoticeKind::Plan, text, .. } => self.prompt.hold_standing("plan", None, text),
            EventKind::UserMessage { text, images } => self.on_message(text, images),
            EventKind::ModelChanged { switch: Switch::Fallback, .. } => {
                self.retry.iter_mut().for_each(|setback| setback.fall_back(event.time))
            }
            EventKind::ModelChanged { switch: Switch::Session | Switch::Turn, .. } => self.start_afresh(),
            EventKind::ChildStarted { .. } => self.request = None,
            EventKind::ChildReported { account, suspended: true, .. } => self.unmetered |= account.spend.unpriced > 0,
            EventKind::TurnResumed => {
                (self.in_turn, self.ended) = (true, None);
                self.start_afresh();
            }
            EventKind::HostNotice { kind, text, files } => {
                self.prompt.hold(host_text::notice(text));
                match kind {
                    NoticeKind::Stall => self.stall.warned(),
                    NoticeKind::Stale => Arc::make_mut(&mut self.seen).stale.extend(files.iter().cloned()),
                    NoticeKind::Lost => self.told_lost.clone_from(text),
                    _ => {}
                }
            }
            EventKind::ModelAsked { .. } => self.on_ask(),
            EventKind::ModelReplied(reply) => self.on_reply(reply),
            EventKind::ModelFailed { failure, attempt, retry_at, .. } => {
                if failure.fault == Fault::StaleReasoning {
                    self.prompt.drop_opaque();
                }
                let (failure, attempt, retry_at) = (failure.clone(), *attempt, *retry_at);
                self.retry = Some(RetryState { failure, attempt, retry_at, reported: false });
            }
            EventKind::CallStarted { call, sandbox, planned, .. } => {
                self.started =
                    Some(StartedCall { call: call.clone(), is_command: sandbox.is_some(), planned: planned.clone() });
                self.blocked_by = None;
            }
            EventKind::RequestOpened(request) => self.request = Some((request.clone(), None)),
            EventKind::RequestAnswered { answer, .. } => {
                if let Some((plan, _)) = self.request.take_if(|(request, _)| request.kind == RequestKind::Plan) {
                    if *answer == Answer::Approved {
                        self.prompt.keep("plan", format!("The plan that a person approved:\n{}", plan.detail));
                    }
                } else if let Some((_, given)) = &mut self.request {
                    *given = Some(answer.clone());
                }
            }
            EventKind::LockAwaited { holder } => self.blocked_by = Some(*holder),
            EventKind::FilesChanged(changes) => self.on_changes(changes),
            EventKind::RewindStarted(rewind) => self.rewinding = Some(rewind.clone()),
            EventKind::RewindFinished(rewound) => {
                (self.rewinding, self.blocked_by) = (None, None);
                self.on_changes(&rewound.changes.clone().into());
            }
            EventKind::Forked { .. } => self.on_fork(event.time),
            EventKind::AuthorityChanged(authority) => self.authority = *authority,
            EventKind::CallFinished(result) => self.on_result(result),
            EventKind::AlarmSet { until } => self.asleep_until = Some(*until),
            EventKind::CommandTyped { command } => self.typed.push_back(command.clone()),
            EventKind::CheckStarted { purpose, .. } => {
                // It leaves the queue as it starts, so no crash can have it run twice.
                self.running_typed = self.typed.pop_front_if(|_| *purpose == Purpose::Typed);
                let started = StartedCall {
                    call: CallId::default(),
                    is_command: *purpose != Purpose::Setup,
                    planned: Vec::new(),
                };
                (self.started, self.blocked_by) = (Some(started), None);
            }
            EventKind::CheckFinished(result) => self.on_check(result),
            EventKind::GoalChanged(change) => self.on_goal_change(position, change, event.time),
            EventKind::StopRequested { how } => {
                self.stop = Some(*how);
                self.typed.clear();
                self.request.take_if(|(request, _)| request.kind == RequestKind::Plan);
            }
            EventKind::TurnEnded(end) => {
                self.in_turn = false;
                self.stop = None;
                self.ended = Some(end.clone());
            }
            // While it only waits for subagents, they keep their own count.
            EventKind::DaemonRestarted { crashed } => {
                self.crashes += u32::from(*crashed && !self.subagents.is_at_work())
            }
            EventKind::Warning { text } => {
                self.warnings.retain(|known| known != text);
                tally::keep(&mut self.warnings, text.clone(), MAX_WARNINGS);
            }
            // The rest concern only the goal.
            _ => {}
        }
        self.context_usage.apply(&event.kind, &self.prompt, self.steps);
    }

    fn on_message(&mut self, text: &str, images: &[Image]) {
        self.first_message.get_or_insert_with(|| text.into());
        self.prompt.hold_words(self.seq, text, images);
        self.turns += 1;
        self.in_turn = self.goal.is_none();
        self.ended = None;
        self.unheard = true;
        self.asleep_until = None;
        self.warnings.clear();
        self.start_afresh();
    }

    fn on_ask(&mut self) {
        self.prompt.release(self.seq);
        self.unheard = false;
        self.last_word = None;
        self.asleep_until = None;
        if std::mem::take(&mut self.step_was_whole) {
            self.crashes = 0;
        }
    }

    /// A person has stepped in, so what went wrong before no longer counts.
    fn start_afresh(&mut self) {
        self.stall = stall::StallDetector::default();
        self.retry = None;
        self.crashes = 0;
        self.unmetered = false;
        self.context_usage.start_afresh();
    }

    fn on_reply(&mut self, reply: &Reply) {
        self.steps += 1;
        self.retry = None;
        self.step_was_whole = true;
        self.last_word = reply.calls.is_empty().then_some(reply.finish);
        self.call_ids.extend(reply.calls.iter().map(|call| call.id.clone()));
        self.prompt.reply(self.seq, reply);
        self.last_action = self.prompt.unanswered().front().map(describe).or(self.last_action.take());
        self.stall.step();
    }

    fn on_result(&mut self, result: &CallResult) {
        (self.started, self.request, self.blocked_by) = (None, None, None);
        self.step_was_whole &= result.outcome != Outcome::Unknown;
        if let Some(call) = self.prompt.answer(self.seq, result) {
            self.stall.result(&call, result, self.prompt.epoch);
            tally::count(&mut self.tally, &call, result);
        }
        let known = Arc::make_mut(&mut self.seen);
        for seen in &result.facts.seen {
            known.stale.remove(&seen.path);
            known.enter(&seen.path);
            match seen.content {
                Some(content) => known.files.insert(seen.path.clone(), content),
                None => known.files.remove(&seen.path),
            };
        }
        known.outputs.extend(result.facts.full_output);
        known.last_job = result.facts.job.unwrap_or(known.last_job);
        self.on_changes(&result.facts.changes);
    }

    fn on_check(&mut self, CheckResult { purpose, outcome, output, facts }: &CheckResult) {
        (self.started, self.blocked_by) = (None, None);
        self.changed.add(&facts.changes);
        let known = Arc::make_mut(&mut self.seen);
        known.outputs.extend(facts.full_output);
        known.last_job = facts.job.unwrap_or(known.last_job);
        if *purpose == Purpose::Typed
            && let Some(command) = self.running_typed.take().or_else(|| self.typed.pop_front())
        {
            self.prompt.hold(host_text::typed_command(&command, output));
            self.goal.iter_mut().filter(|_| !facts.changes.changes.is_empty()).for_each(GoalState::files_changed);
        }
        let Some(command) =
            self.goal.as_ref().and_then(|goal| goal.terms.verify.clone()).filter(|_| *purpose == Purpose::Verify)
        else {
            return;
        };
        if !matches!(outcome, Outcome::Ok | Outcome::Interrupted) {
            self.prompt.hold(host_text::failed_check(&command, output));
        }
        self.tally.check = Some(CommandRun { command, outcome: *outcome, exit_code: facts.exit_code });
    }

    fn on_changes(&mut self, changes: &Changes) {
        self.changed.add(changes);
        if let Some(goal) = self.goal.as_mut().filter(|_| !changes.changes.is_empty() || !changes.unkept.is_empty()) {
            goal.files_changed();
        }
    }

    /// A fork is a chat at rest, with the conversation so far and nothing yet to its own account.
    fn on_fork(&mut self, time: Timestamp) {
        self.prompt.close_calls();
        (self.typed, self.running_typed, self.peer_surfaces) = Default::default();
        (self.goal, self.stop, self.started, self.request, self.rewinding) = (None, None, None, None, None);
        (self.in_turn, self.ended, self.blocked_by, self.created) = (false, None, None, time);
        (self.steps, self.requests, self.spend, self.context_usage.wanted) = Default::default();
        (self.changed, self.tally, self.asleep_until, self.origin.parent) = Default::default();
    }

    fn on_goal_change(&mut self, from: Option<GoalChange>, change: &GoalChange, time: Timestamp) {
        if change.standing.is_settled() {
            self.stop = None;
            self.retry.iter_mut().for_each(|setback| setback.reported = true);
        } else if from.is_some_and(|from| {
            matches!(from.standing, Standing::Waiting(_)) && from.until.is_none_or(|due| time < due)
        }) {
            // It did not wake by its own timer.
            self.start_afresh();
        }
    }
}
