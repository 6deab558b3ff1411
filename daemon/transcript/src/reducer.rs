//! What each event does to the transcript.

use jiff::Timestamp;
use reasonix_proto::{
    Event, EventKind,
    authority::RequestKind,
    event::{CallResult, CheckResult, NoticeKind, Reply},
    family::subagent_name,
    growing::tolerating_unknown_values,
    live::Delta,
    transcript::{CallSubagent, ItemContent, TranscriptChange, TranscriptUpdate},
};
use serde::Deserialize;

use crate::{
    calls::{OpenCalls, ending},
    change::ChangeBuilder,
    notes,
    requests::OpenRequests,
};

/// Takes a session's events in order, and gives what each does to its transcript.
///
/// It remembers only the step in progress. So its memory is bounded, and a reducer that starts at an event for which
/// [`Self::forgets_at`] holds gives the same changes from there on as one that started at the first event.
#[derive(Debug, Clone, Default)]
pub struct TranscriptReducer {
    calls: OpenCalls,
    requests: OpenRequests,
    /// The text of the step's reply, to tell when a plan that is put to a person only repeats it.
    last_reply: String,
}

impl TranscriptReducer {
    /// Whether nothing that came before this line of a log matters to what comes after it.
    pub fn forgets_at(line: &str) -> bool {
        // The search for the name spares most lines a parse.
        line.contains("model_asked") && parse(line).is_some_and(|event| begins_step(&event.kind))
    }

    /// Like [`Self::apply`], for an event as JSON. One that this version cannot read becomes a note that says so.
    /// `None` if the JSON is no event at all.
    pub fn apply_json(&mut self, line: &str) -> Option<TranscriptChange> {
        #[derive(Deserialize)]
        struct AnyEvent {
            seq: u64,
            #[serde(default)]
            time: serde_json::Value,
        }
        if let Some(event) = parse(line) {
            return Some(self.apply(&event));
        }
        let AnyEvent { seq, time } = serde_json::from_str(line).ok()?;
        let mut change = ChangeBuilder::new(seq, Timestamp::deserialize(time).unwrap_or_default());
        change.note(notes::unreadable_event(seq));
        Some(change.finish())
    }

    /// A live delta as a transcript's reader gets it. `None` for output that belongs to no open call.
    pub fn preview(&self, delta: &Delta) -> Option<TranscriptUpdate> {
        Some(match delta.clone() {
            Delta::TextDelta { offset, text } => TranscriptUpdate::TextDelta { offset, text },
            Delta::ReasoningDelta { offset, text } => TranscriptUpdate::ReasoningDelta { offset, text },
            Delta::OutputDelta { call, text } => {
                TranscriptUpdate::OutputDelta { item: self.calls.item_printing(&call)?, text }
            }
            Delta::Unknown => return None,
        })
    }

    /// What the next event does to the transcript.
    pub fn apply(&mut self, event: &Event) -> TranscriptChange {
        let mut change = ChangeBuilder::new(event.seq, event.time);
        self.reduce(event, &mut change);
        if begins_step(&event.kind) {
            *self = Self::default();
        }
        change.finish()
    }

    /// The match has no catch-all arm, so that whoever adds an event must decide what it shows.
    fn reduce(&mut self, event: &Event, change: &mut ChangeBuilder) {
        match &event.kind {
            // The conversation.
            EventKind::UserMessage { text, images } => {
                change.add(ItemContent::Message { text: text.clone(), images: images.clone() });
            }
            EventKind::ModelAsked { .. } => change.end_preview(),
            EventKind::ModelReplied(reply) => self.reply(reply, change),
            EventKind::PromptMended { remedy } => change.note(notes::prompt_mended(*remedy)),
            EventKind::ReplyInterrupted { text, .. } if text.is_empty() => change.end_preview(),
            EventKind::ReplyInterrupted { text, .. } => {
                change.end_preview();
                change.add(ItemContent::Reply { text: text.clone(), is_answer: false, is_interrupted: true });
            }
            EventKind::GoalRetried { next } => change.note(notes::goal_retried(*next)),
            EventKind::ObjectiveChanged { text } => change.note(notes::objective_changed(text)),
            EventKind::ModelFailed { failure, attempt, retry_at, .. } => {
                change.end_preview();
                let retry_in = retry_at.map(|time| time.duration_since(event.time));
                change.note(notes::model_failed(failure, *attempt, retry_in));
            }
            EventKind::HostNotice { kind: NoticeKind::Plan, text, .. } => {
                self.calls.hosts_subagent_answered(change);
                // The first line tells the model what to do with the plan.
                change.add(ItemContent::Plan { text: text.split_once('\n').map_or(&**text, |(_, plan)| plan).into() });
            }
            EventKind::HostNotice { kind, text, .. } => change.note(notes::host_notice(*kind, text)),
            EventKind::HostNews { topic, text, .. } => change.note(notes::host_news(topic, text)),
            EventKind::GoalClaimed { status, summary } => {
                self.calls.restated();
                change.add(ItemContent::Claim { status: *status, summary: summary.clone() });
            }
            EventKind::TodosWritten { todos } => {
                self.calls.restated();
                change.add(ItemContent::Todos { todos: todos.clone() });
            }

            // Calls, and the host's own commands.
            EventKind::CallStarted { call, allowed_by, sandbox, .. } => {
                self.calls.started(call, *allowed_by, *sandbox, change)
            }
            EventKind::CallFinished(CallResult { call, outcome, output, facts }) => {
                self.requests.call_finished(call, change);
                self.calls.finished(call, ending(event.seq, *outcome, output, facts), change);
            }
            EventKind::CheckStarted { purpose, command, sandbox } => {
                self.calls.command_started(*purpose, command, *sandbox, change)
            }
            EventKind::CheckFinished(CheckResult { purpose, outcome, output, facts, .. }) => {
                self.calls.command_finished(*purpose, ending(event.seq, *outcome, output, facts), change)
            }
            EventKind::ChildStarted { child, call, role, profile, prompt, .. } => {
                let name = subagent_name(*role, profile.as_deref()).into();
                let subagent = CallSubagent { session: *child, name, task: prompt.clone() };
                self.calls.subagent_started(call.as_ref(), *role, subagent, change);
            }
            EventKind::CheckAwaited => change.note(notes::check_awaited()),
            EventKind::FindingsReported { findings } => change.note(notes::reviewed(findings, None)),
            EventKind::ReviewFinished { findings, failure } => {
                self.calls.hosts_subagent_answered(change);
                change.note(notes::reviewed(findings, failure.as_deref()));
            }
            EventKind::Escalated { model, why, account, .. } => change.note(notes::escalated(model, why, account)),
            EventKind::LockAwaited { holder } => change.note(notes::lock_awaited(*holder)),
            EventKind::FilesChanged(changes) => {
                if let Some(note) = notes::files_changed(changes) {
                    change.note(note);
                }
            }

            // What is put to a person.
            EventKind::RequestOpened(request) => {
                let repeats_reply = request.kind == RequestKind::Plan && self.last_reply.trim() == request.detail;
                self.requests.opened(request, repeats_reply, change);
            }
            EventKind::RequestAnswered { request, answer } => self.requests.answered(*request, answer, change),
            EventKind::RequestWithdrawn { request } => self.requests.withdrawn(*request, change),
            EventKind::ChildAsked { request } => self.requests.subagent_asks(request.as_ref(), change),
            EventKind::ChildReported { .. } => self.requests.subagent_asks(None, change),
            EventKind::StopRequested { .. } => self.requests.work_stopped(change),
            EventKind::SurfaceShown(surface) => {
                change.add(ItemContent::Surface { surface: surface.clone().into() });
            }
            EventKind::Intercepted { extension, detail, .. } => change.note(notes::intercepted(extension, detail)),

            // The prompt, and the session's settings.
            EventKind::Pruned { reason, stubs, folded } => change.note(notes::pruned(*reason, stubs, folded.len())),
            EventKind::SummaryAsked { .. } => change.note(notes::summarising()),
            EventKind::Summarised { text, charge, .. } => {
                change.end_preview();
                change.note(notes::summarised(text, charge.miss.clone()));
            }
            EventKind::SummaryFailed { why, .. } => {
                change.end_preview();
                change.note(notes::summary_failed(why));
            }
            EventKind::ModelChanged { model, switch, .. } => change.note(notes::model_changed(model, *switch)),
            EventKind::EffortChanged { effort } => change.note(notes::effort_changed(effort.as_deref())),
            EventKind::AuthorityChanged(authority) => change.note(notes::authority_changed(*authority)),

            // Where the work stops, or goes another way.
            EventKind::TurnEnded(end) => {
                change.end_preview();
                self.calls.stop_all(change);
                if let Some(note) = notes::turn_ended(end) {
                    change.note(note);
                }
            }
            EventKind::GoalChanged(moved) => {
                change.end_preview();
                if moved.standing.has_ended() {
                    self.calls.stop_all(change);
                }
                change.note(notes::goal_moved(moved));
            }
            EventKind::RewindStarted(rewind) => {
                self.calls.stop_all(change);
                change.note(notes::rewound(rewind));
            }
            EventKind::Forked { from } => {
                self.calls.stop_all(change);
                self.requests.work_stopped(change);
                change.note(notes::forked(*from));
            }
            EventKind::DaemonRestarted { crashed } => {
                change.end_preview();
                change.note(notes::daemon_restarted(*crashed));
            }
            EventKind::AlarmSet { until } => change.note(notes::alarm_set(*until)),
            EventKind::GoalRepeated { next } => change.note(notes::goal_repeated(*next)),
            EventKind::ApplyStarted { changes, .. } => change.note(notes::applied(changes.len())),
            EventKind::LandingRequested { branch, .. } => change.note(notes::landing_requested(branch)),
            EventKind::Landed(work) => change.note(notes::landed(work)),
            EventKind::LandingUndone => change.note(notes::landing_undone()),
            EventKind::LandingStopped { why } => change.note(notes::not_landed("it cannot land", why)),
            EventKind::HandedBack { why, .. } => change.note(notes::not_landed("handed back", why)),
            EventKind::PullRequestOpened(request) => change.note(notes::pull_request_opened(&request.url)),
            EventKind::WorktreeCommitFinished { failure: Some(why) } => change.note(notes::worktree_not_committed(why)),
            EventKind::WorktreeRemovalFailed { why } => change.note(notes::worktree_not_removed(why)),
            EventKind::Warning { text } => change.note(notes::warning(text)),

            // These show nothing: the session's view has them, or the event that follows or led to them does.
            EventKind::SessionCreated(_)
            | EventKind::EpochStarted { .. }
            | EventKind::CompactRequested { .. }
            | EventKind::Triaged { .. }
            | EventKind::ChildResumed { .. }
            | EventKind::TurnResumed
            | EventKind::ChangesSurveyed { .. }
            | EventKind::RecheckRequested { .. }
            | EventKind::LandingPrepared(_)
            | EventKind::LandedWorktreeKept
            | EventKind::BranchMergeStarted { .. }
            | EventKind::BranchMergeFinished
            | EventKind::TipRewritten { .. }
            | EventKind::RecheckFinished
            | EventKind::EditsNoticed { .. }
            | EventKind::SurfaceClosed { .. }
            | EventKind::RewindFinished(_)
            | EventKind::CommandTyped { .. }
            | EventKind::WorktreeChanged(_)
            | EventKind::WorktreeCommitFinished { failure: None }
            | EventKind::WorktreeRemovalStarted { .. }
            | EventKind::StopHooksFinished
            | EventKind::VariablesWithheld { .. }
            | EventKind::ApplyFinished { .. }
            | EventKind::CommentSet(_)
            | EventKind::TermsChanged(_) => {}
        }
    }

    fn reply(&mut self, Reply { text, reasoning, calls, charge, .. }: &Reply, change: &mut ChangeBuilder) {
        change.end_preview();
        change.add(ItemContent::Step { usage: charge.usage, miss: charge.miss.clone() });
        if !reasoning.trim().is_empty() {
            change.add(ItemContent::Thought { text: reasoning.clone() });
        }
        if !text.trim().is_empty() {
            change.add(ItemContent::Reply { text: text.clone(), is_answer: calls.is_empty(), is_interrupted: false });
        } else if calls.is_empty() {
            change.note(notes::empty_reply());
        }
        for call in calls {
            self.calls.model_called(call, change);
        }
        self.last_reply.clone_from(text);
    }
}

fn begins_step(event: &EventKind) -> bool {
    matches!(event, EventKind::ModelAsked { .. })
}

/// A transcript is only shown, so a value from a later version does not make its event unreadable.
fn parse(line: &str) -> Option<Event> {
    tolerating_unknown_values(|| serde_json::from_str(line)).ok()
}
