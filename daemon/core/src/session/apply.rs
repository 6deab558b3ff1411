//! How each event changes a session's state.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::{SignedDuration, Timestamp};
use reasonix_proto::{
    CallId, Event, EventKind, SessionId, Standing,
    authority::Answer,
    change::Changes,
    event::{CallResult, CheckResult, Fault, GoalChange, Image, NoticeKind, Outcome, Purpose, Reply, Stop},
    model::Switch,
};

use super::{
    files::SeenByModel,
    state::{Session, StartedCall},
};
use crate::{goal::GoalState, host_text, labels::describe_call, retry::RetryState, stall, tally};

const MAX_WARNINGS: usize = 8;

impl Session {
    /// The state after all of a log's events, or `None` if the first of them does not create a session.
    pub fn replay(id: SessionId, events: &[Event]) -> Option<Self> {
        let rewind_target = |event: &Event| match &event.kind {
            EventKind::RewindStarted(rewind) => rewind.conversation,
            _ => None,
        };
        let rewind_targets: BTreeSet<u64> = events.iter().filter_map(rewind_target).collect();
        let mut session = Self::begin(id, events.first()?)?;
        // A copy of the state is kept at each point that some later rewind goes back to.
        let mut earlier_states = BTreeMap::new();
        for event in &events[1..] {
            if rewind_targets.range(session.seq.min(event.seq)..event.seq).next().is_some() {
                earlier_states.insert(session.seq, session.clone());
            }
            session.apply(event);
            if let Some((_, earlier)) = rewind_target(event).and_then(|seq| earlier_states.range(..=seq).next_back()) {
                session.return_to(earlier);
            }
        }
        Some(session)
    }

    /// Takes the conversation back to an earlier state. What was spent and what was changed stay as they are.
    fn return_to(&mut self, earlier: &Self) {
        self.prompt.return_to(&earlier.prompt);
        self.seen = Arc::new(SeenByModel { last_job: self.seen.last_job, ..SeenByModel::clone(&earlier.seen) });
        (self.turns, self.has_unsent_message, self.finish_without_call) =
            (earlier.turns, earlier.has_unsent_message, earlier.finish_without_call);
        self.lost_variables_notice.clone_from(&earlier.lost_variables_notice);
        self.todos.clone_from(&earlier.todos);
        self.subagents.end_assignments(|_| true);
        if let Some((goal, then)) = self.goal.as_mut().zip(earlier.goal.as_ref()) {
            goal.summary.clone_from(&then.summary);
            goal.claim = None;
        }
        self.start_afresh();
    }

    /// Changes the state by one event. It takes any event in any state, so that a log with a damaged line still loads.
    ///
    /// Only [`Self::replay`] can take a rewind's conversation back, since that needs the past.
    pub fn apply(&mut self, event: &Event) {
        // The time that a person takes over a form is not work.
        let worked = match self.peer_surfaces.form {
            Some(_) => SignedDuration::ZERO,
            None => event.time.duration_since(self.updated),
        };
        let was_waiting_for_check = self.goal.as_ref().is_some_and(|goal| goal.verification.is_waiting);
        let old_position = self.goal.as_ref().map(|goal| goal.position.clone());
        self.seq = event.seq;
        self.updated = event.time;
        if let Some(goal) = &mut self.goal {
            let may_have_changed_files = !self.changed.kept.is_empty()
                || !self.changed.unkept.is_empty()
                || self.subagents.assignments().next().is_some();
            goal.apply(event, worked, may_have_changed_files);
        }
        if let EventKind::RequestOpened(request) = &event.kind {
            self.request_count = request.id.number;
        }
        if self.peer_surfaces.apply(&event.kind) {
            return;
        }
        let is_between_tasks = self.steps == 0 && self.request.is_none() || self.goal.is_none() && !self.in_turn;
        self.planning.apply(event.seq, &event.kind, is_between_tasks);
        if let EventKind::Escalated { why, account, .. } = &event.kind {
            self.start_second_attempt(why, account);
        }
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
            EventKind::HostNews { topic, digest, text } => self.prompt.hold_standing_notice(topic, Some(*digest), text),
            EventKind::Pruned { stubs, folded, .. } => self.prompt.prune(stubs, folded),
            EventKind::Summarised { text, keep_from, .. } => {
                self.prompt.summarise(text, *keep_from);
                self.retry = None;
            }
            EventKind::CompactRequested { .. } => {
                self.context_usage.start_afresh();
                self.retry.take_if(|retry| retry.has_stopped_work || retry.retry_at.is_none());
            }
            EventKind::SummaryFailed { .. } if self.context_usage.wanted_summary.is_some() => self.retry = None,
            EventKind::VariablesWithheld { names } => {
                self.tally.withheld.clone_from(names);
                self.prompt.hold_standing_notice("withheld", None, &host_text::withheld_variables(names));
            }
            EventKind::TodosWritten { todos } => self.todos.clone_from(todos),
            EventKind::HostNotice { kind: NoticeKind::Briefing, text, .. } => {
                self.prompt.hold_standing_notice("briefing", None, text)
            }
            EventKind::HostNotice { kind: NoticeKind::Plan, text, .. } => {
                self.prompt.hold_standing_notice("plan", None, text)
            }
            EventKind::UserMessage { text, images } => self.on_message(text, images),
            EventKind::ObjectiveChanged { text } => {
                self.prompt.replace_unsent_objective(text);
                self.first_message = Some(text.clone());
            }
            EventKind::CommentSet(comment) => {
                self.comments.retain(|other| !other.is_at_same_place(comment));
                self.comments.extend((!comment.text.trim().is_empty()).then(|| comment.clone()));
                self.comments.sort_by(|first, second| (&first.path, first.line).cmp(&(&second.path, second.line)));
            }
            EventKind::ReplyInterrupted { text, .. } if !text.is_empty() => {
                self.prompt.hold_first(host_text::interrupted_reply(text))
            }
            EventKind::PromptMended { remedy } => self.prompt.mend(*remedy),
            EventKind::ModelChanged { switch: Switch::Fallback, .. } => {
                if let Some(retry) = &mut self.retry {
                    retry.switch_to_fallback(event.time)
                }
            }
            EventKind::ModelChanged { switch: Switch::Session | Switch::Turn, .. } => self.start_afresh(),
            EventKind::ChildStarted { .. } => self.request = None,
            EventKind::ChildReported { account, suspended: true, .. } => self.unmetered |= account.spend.unpriced > 0,
            EventKind::TurnResumed => {
                (self.in_turn, self.last_turn_end) = (true, None);
                self.start_afresh();
            }
            EventKind::HostNotice { kind, text, files } => {
                self.prompt.hold(host_text::notice(text));
                match kind {
                    NoticeKind::Stall => self.stall.note_warning(),
                    NoticeKind::Stale => Arc::make_mut(&mut self.seen).stale.extend(files.iter().cloned()),
                    NoticeKind::Lost => self.lost_variables_notice.clone_from(text),
                    _ => {}
                }
            }
            EventKind::ModelAsked { .. } => {
                self.on_ask();
                self.pauses.note_request(event.time, self.prompt.bytes());
            }
            EventKind::ModelReplied(reply) => self.on_reply(reply),
            EventKind::ModelFailed { failure, attempt, retry_at, .. } => {
                if failure.fault == Fault::StaleReasoning {
                    self.prompt.drop_opaque();
                }
                let (failure, attempt, retry_at) = (failure.clone(), *attempt, *retry_at);
                let own_fault = self.model_choice.cause_of_fallback().unwrap_or(failure.fault);
                self.retry = Some(RetryState { failure, own_fault, attempt, retry_at, has_stopped_work: false });
            }
            EventKind::CallStarted { call, sandbox, planned, .. } => {
                self.started_call =
                    Some(StartedCall { call: call.clone(), is_command: sandbox.is_some(), planned: planned.clone() });
                self.blocked_by = None;
            }
            EventKind::RequestOpened(request) => self.request = Some((request.clone(), None)),
            EventKind::RequestAnswered { answer, .. } => {
                if let Some((plan, _)) = self.request.take_if(|(request, _)| request.is_between_calls()) {
                    if *answer == Answer::Approved {
                        self.prompt
                            .keep_standing_notice("plan", format!("The plan that a person approved:\n{}", plan.detail));
                    }
                } else if let Some((_, given)) = &mut self.request {
                    *given = Some(answer.clone());
                }
            }
            EventKind::LockAwaited { holder } => self.blocked_by = Some(*holder),
            // These are what a check in place wrote before a crash, or too many for its result.
            EventKind::FilesChanged(changes) if self.is_in_check() => self.changed.add_from_check(changes),
            EventKind::FilesChanged(changes) => self.on_changes(changes),
            EventKind::RewindStarted(rewind) => self.unfinished_rewind = Some(rewind.clone()),
            EventKind::RewindFinished(rewound) => {
                (self.unfinished_rewind, self.blocked_by) = (None, None);
                self.on_changes(&rewound.changes.clone().into());
            }
            EventKind::Forked { .. } => self.on_fork(event.time),
            EventKind::AuthorityChanged(authority) => self.authority = *authority,
            EventKind::CallFinished(result) => self.on_result(result),
            EventKind::AlarmSet { until } => self.asleep_until = Some(*until),
            EventKind::CommandTyped { command } => self.typed_commands.push_back(command.clone()),
            EventKind::CheckStarted { purpose, .. } => {
                // A typed command leaves the line as it starts, so no crash can have it run twice.
                self.running_typed_command =
                    if *purpose == Purpose::Typed { self.typed_commands.pop_front() } else { None };
                // Any other check runs in a copy.
                let is_command =
                    *purpose == Purpose::Typed || *purpose == Purpose::Verify && self.origin.worktree.is_none();
                let started = StartedCall { call: CallId::default(), is_command, planned: Vec::new() };
                (self.started_call, self.blocked_by) = (Some(started), None);
            }
            EventKind::CheckFinished(result) => self.on_check(result),
            EventKind::FindingsReported { findings } => self.reported_findings = Some(findings.clone()),
            EventKind::HandedBack { .. } => self.start_afresh(),
            EventKind::RecheckFinished => {
                let has_ended = self.standing().is_some_and(Standing::has_ended);
                self.requested_stop.take_if(|stop| has_ended || *stop == Stop::Interrupt);
            }
            EventKind::GoalChanged(change) => self.on_goal_change(old_position, change, event.time),
            EventKind::StopRequested { how } => {
                self.requested_stop = Some(*how);
                self.typed_commands.clear();
                self.request.take_if(|(request, _)| request.is_between_calls());
            }
            EventKind::TurnEnded(end) => {
                self.in_turn = false;
                self.requested_stop = None;
                self.last_turn_end = Some(end.clone());
                self.have_stop_hooks_run = false;
            }
            EventKind::StopHooksFinished => self.have_stop_hooks_run = true,
            // The hooks were told that the goal completes. It now waits instead, and they must hear that too.
            EventKind::WorktreeCommitFinished { failure: Some(_) }
                if self.goal.as_ref().is_some_and(GoalState::claims_completion) && !self.is_stopping() =>
            {
                self.have_stop_hooks_run = false
            }
            // A session that only waits for its worktree, a turn to check or its subagents is no suspect. They keep their own count.
            EventKind::DaemonRestarted { crashed } => {
                let awaits_worktree =
                    self.goal.as_ref().is_some_and(|goal| goal.terms.worktree) && self.ready_worktree().is_none();
                self.crashes +=
                    u32::from(*crashed && !awaits_worktree && !was_waiting_for_check && !self.subagents.is_at_work())
            }
            EventKind::Warning { text } | EventKind::WorktreeCommitFinished { failure: Some(text) } => {
                self.warnings.retain(|known| known != text);
                tally::push_bounded(&mut self.warnings, text.clone(), MAX_WARNINGS);
            }
            // The other events concern only the parts that have had them above.
            _ => {}
        }
        self.context_usage.apply(&event.kind, &self.prompt, self.steps);
    }

    fn on_message(&mut self, text: &str, images: &[Image]) {
        self.first_message.get_or_insert_with(|| text.into());
        self.prompt.hold_user_message(self.seq, text, images);
        self.turns += 1;
        self.have_stop_hooks_run = false;
        self.in_turn = self.goal.is_none();
        self.last_turn_end = None;
        self.has_unsent_message = true;
        self.asleep_until = None;
        self.warnings.clear();
        self.start_afresh();
    }

    fn on_ask(&mut self) {
        self.prompt.release_held(self.seq);
        // A check that a crash cut short has no end in the log.
        self.started_call = None;
        self.have_stop_hooks_run = false;
        self.has_unsent_message = false;
        self.finish_without_call = None;
        self.asleep_until = None;
        if std::mem::take(&mut self.step_was_whole) {
            self.crashes = 0;
        }
    }

    /// A person has stepped in, so what went wrong before no longer counts.
    pub(super) fn start_afresh(&mut self) {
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
        self.finish_without_call = reply.calls.is_empty().then_some(reply.finish);
        self.call_ids.extend(reply.calls.iter().map(|call| call.id.clone()));
        self.prompt.add_reply(self.seq, reply);
        self.last_action = self.prompt.unanswered().front().map(describe_call).or(self.last_action.take());
        self.stall.begin_step();
    }

    fn on_result(&mut self, result: &CallResult) {
        (self.started_call, self.request, self.blocked_by) = (None, None, None);
        self.step_was_whole &= result.outcome != Outcome::Unknown;
        if let Some(call) = self.prompt.add_result(self.seq, result) {
            self.stall.note_result(&call, result, self.prompt.epoch);
            tally::count_call(&mut self.tally, &call, result);
        }
        let known = Arc::make_mut(&mut self.seen);
        for seen in &result.facts.seen {
            known.stale.remove(&seen.path);
            known.note_folders_of(&seen.path);
            match seen.content {
                Some(content) => known.files.insert(seen.path.clone(), content),
                None => known.files.remove(&seen.path),
            };
        }
        known.outputs.extend(result.facts.full_output);
        known.last_job = result.facts.job.unwrap_or(known.last_job);
        self.on_changes(&result.facts.changes);
    }

    fn on_check(&mut self, CheckResult { purpose, outcome, output, facts, .. }: &CheckResult) {
        (self.started_call, self.blocked_by) = (None, None);
        match purpose {
            Purpose::Verify => self.changed.add_from_check(&facts.changes),
            _ => self.changed.add(&facts.changes),
        }
        tally::count_refused_hosts(&mut self.tally, &facts.refused_hosts);
        let seen = Arc::make_mut(&mut self.seen);
        seen.outputs.extend(facts.full_output);
        seen.last_job = facts.job.unwrap_or(seen.last_job);
        match purpose {
            Purpose::Typed => {
                // A command that the gate refused never started, so it is still first in line.
                let Some(command) = self.running_typed_command.take().or_else(|| self.typed_commands.pop_front())
                else {
                    return;
                };
                self.prompt.hold(host_text::typed_command(&command, output));
                if !facts.changes.changes.is_empty() {
                    self.void_check();
                }
            }
            Purpose::Setup => {}
            _ => self.on_run_of_check(*purpose, *outcome, facts.exit_code),
        }
    }

    fn is_in_check(&self) -> bool {
        self.running_typed_command.is_none()
            && self.started_call.as_ref().is_some_and(|started| started.call == CallId::default())
    }

    fn on_changes(&mut self, changes: &Changes) {
        self.changed.add(changes);
        let mut paths = changes.changes.iter().map(|change| &change.path).chain(&changes.unkept);
        // A server that goes on writing its log changes nothing that was checked.
        if paths.any(|path| !self.changed.ignored.contains(path)) {
            self.void_check();
        }
    }

    /// Files have changed by another hand than the check's own, so what the check found no longer holds.
    fn void_check(&mut self) {
        if let Some(goal) = &mut self.goal {
            goal.verification.note_changed_files();
            goal.failed_checks = 0;
        }
    }

    /// A fork is a chat at rest, with the conversation so far and nothing yet on its own account.
    fn on_fork(&mut self, time: Timestamp) {
        self.prompt.close_calls();
        self.created = time;
        (self.goal, self.origin.parent) = (None, None);
        // It has nothing in flight.
        self.in_turn = false;
        (self.started_call, self.unfinished_rewind, self.blocked_by) = (None, None, None);
        (self.typed_commands, self.running_typed_command) = Default::default();
        (self.requested_stop, self.last_turn_end, self.asleep_until) = (None, None, None);
        (self.request, self.peer_surfaces, self.context_usage.wanted_summary) = Default::default();
        // It has done nothing.
        self.comments.clear();
        (self.steps, self.request_count, self.spend, self.changed, self.tally) = Default::default();
    }

    fn on_goal_change(&mut self, from: Option<GoalChange>, change: &GoalChange, time: Timestamp) {
        self.have_stop_hooks_run = false;
        let was_woken_by_person = from.is_some_and(|from| {
            matches!(from.standing, Standing::Waiting(_)) && from.until.is_none_or(|timer| time < timer)
        });
        if change.standing.is_settled() {
            self.requested_stop = None;
            if let Some(retry) = &mut self.retry {
                retry.has_stopped_work = true;
            }
        } else if was_woken_by_person {
            self.start_afresh();
        }
    }
}
