//! A session's state: a fold over its events.

mod files;
mod peers;
mod view;

use std::{
    collections::{BTreeMap, BTreeSet, HashSet, VecDeque},
    path::Path,
    sync::Arc,
};

pub use files::{Changed, Known};
use jiff::{SignedDuration, Timestamp};
use peers::FromPeers;
use reasonix_proto::{
    BlobId, CallId, Event, EventKind, RequestId, SessionId, Standing, WaitReason,
    authority::{Answer, Authority, Request, RequestKind},
    change::{Changes, FileChange, Rewind},
    cost::Spend,
    event::{
        Call, CallResult, CheckResult, Fault, Finish, GoalChange, Image, NoticeKind, Origin, Outcome, Purpose, Reply,
        Stop, TurnEnd,
    },
    family::Account,
    model::Switch,
    review::{CommandRun, Tally, Todo},
};

use crate::{
    choice::{Choice, Named},
    cost::Sent,
    family::Family,
    goal::GoalState,
    plan::Planning,
    prompt::Prompt,
    repair::repair,
    retry::Setback,
    rewind::subject,
    stall, tally,
    window::Gauge,
    words,
};

const MAX_WARNINGS: usize = 8;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Started {
    pub call: CallId,
    pub is_command: bool,
    pub planned: Vec<FileChange>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Session {
    pub id: SessionId,
    pub origin: Origin,
    /// The last event applied.
    pub seq: u64,
    pub steps: u32,
    pub prompt: Prompt,
    pub goal: Option<GoalState>,
    pub authority: Authority,
    pub changed: Changed,
    /// Shared with the running call, which ends before the next result changes it.
    pub known: Arc<Known>,

    /// Whether a chat has a turn in progress.
    pub(crate) in_turn: bool,
    /// Whether a person's message has yet to reach the model.
    pub(crate) unheard: bool,
    pub(crate) stop: Option<Stop>,
    /// The call that has started and not finished.
    pub(crate) started: Option<Started>,
    /// What the next call has put to a person, and their answer.
    pub(crate) request: Option<(Request, Option<Answer>)>,
    pub(crate) requests: u32,
    pub(crate) rewinding: Option<Rewind>,
    blocked_by: Option<SessionId>,
    /// How the last reply finished, if it had no call and nothing has followed it.
    pub(crate) last_word: Option<Finish>,
    pub(crate) setback: Option<Setback>,
    pub(crate) stall: stall::Watch,
    /// Crashes since a step was last seen through.
    pub(crate) crashes: u32,
    step_was_whole: bool,
    /// The last notice about lost variables.
    told_lost: String,

    call_ids: HashSet<CallId>,
    first_message: Option<String>,
    created: Timestamp,
    pub updated: Timestamp,
    turns: u32,
    pub(crate) ended: Option<TurnEnd>,
    tally: Tally,
    /// Its own, as are `steps`. [`Self::account`] adds its subagents'.
    spend: Spend,
    pub choice: Choice,
    pub family: Family,
    pub from_peers: FromPeers,
    pub(crate) planning: Planning,
    pub(crate) sent: Sent,
    pub(crate) gauge: Gauge,
    pub(crate) todos: Vec<Todo>,
    last_action: Option<String>,
    /// Commands that a person typed and that have not started, and the one that has.
    pub(crate) typed: VecDeque<String>,
    pub(crate) running_typed: Option<String>,
    /// Whether the last reply came with no cost, so that a budget cannot be kept.
    pub(crate) unmetered: bool,
    pub(crate) asleep_until: Option<Timestamp>,
    warnings: Vec<String>,
}

impl Session {
    /// The state after a log's first event, or `None` if that is not `session_created`.
    pub fn begin(id: SessionId, event: &Event) -> Option<Self> {
        let EventKind::SessionCreated(origin) = &event.kind else { return None };
        Some(Self {
            id,
            origin: Origin::clone(origin),
            seq: event.seq,
            steps: 0,
            prompt: Prompt::default(),
            goal: origin.goal.clone().map(GoalState::new),
            known: Arc::default(),
            unheard: false,
            told_lost: String::new(),
            in_turn: false,
            stop: None,
            started: None,
            last_word: None,
            setback: None,
            stall: stall::Watch::default(),
            crashes: 0,
            step_was_whole: false,
            call_ids: HashSet::new(),
            first_message: None,
            created: event.time,
            updated: event.time,
            turns: 0,
            ended: None,
            changed: Changed::default(),
            tally: Tally::default(),
            unmetered: false,
            asleep_until: None,
            authority: origin.authority,
            request: None,
            requests: 0,
            rewinding: None,
            blocked_by: None,
            spend: Spend::default(),
            choice: Choice::new(Named { model: origin.model.clone(), currency: origin.currency.clone() }),
            family: Family::default(),
            from_peers: FromPeers::default(),
            planning: Planning::default(),
            sent: Sent::default(),
            gauge: Gauge::default(),
            todos: Vec::new(),
            last_action: None,
            typed: VecDeque::new(),
            running_typed: None,
            warnings: Vec::new(),
        })
    }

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
        self.known = Arc::new(Known { last_job: self.known.last_job, ..Known::clone(&earlier.known) });
        (self.turns, self.unheard, self.last_word) = (earlier.turns, earlier.unheard, earlier.last_word);
        self.told_lost.clone_from(&earlier.told_lost);
        self.todos.clone_from(&earlier.todos);
        self.family.drop_errands(|_| true);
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
        let since = if self.from_peers.form.is_some() { SignedDuration::ZERO } else { since };
        if let Some(goal) = &mut self.goal {
            goal.apply(event, since, self.changed != Changed::default() || self.family.errands().next().is_some());
        }
        if let EventKind::RequestOpened(request) = &event.kind {
            self.requests = request.id.number;
        }
        if self.from_peers.apply(&event.kind) {
            return;
        }
        let is_at_rest = self.steps == 0 && self.request.is_none() || self.goal.is_none() && !self.in_turn;
        self.planning.apply(event.seq, &event.kind, is_at_rest);
        self.choice.apply(event);
        self.family.apply(&event.kind);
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
                self.setback = None;
            }
            EventKind::CompactRequested { .. } => {
                self.gauge.start_afresh();
                self.setback.take_if(|setback| setback.reported || setback.retry_at.is_none());
            }
            EventKind::SummaryFailed { .. } if self.gauge.wanted.is_some() => self.setback = None,
            EventKind::TodosWritten { todos } => self.todos.clone_from(todos),
            EventKind::HostNotice { kind: NoticeKind::Briefing, text, .. } => {
                self.prompt.hold_standing("briefing", None, text)
            }
            EventKind::HostNotice { kind: NoticeKind::Plan, text, .. } => self.prompt.hold_standing("plan", None, text),
            EventKind::UserMessage { text, images } => self.on_message(text, images),
            EventKind::ModelChanged { switch: Switch::Fallback, .. } => {
                self.setback.iter_mut().for_each(|setback| setback.fall_back(event.time))
            }
            EventKind::ModelChanged { switch: Switch::Session | Switch::Turn, .. } => self.start_afresh(),
            EventKind::ChildStarted { .. } => self.request = None,
            EventKind::ChildReported { account, suspended: true, .. } => self.unmetered |= account.spend.unpriced > 0,
            EventKind::TurnResumed => {
                (self.in_turn, self.ended) = (true, None);
                self.start_afresh();
            }
            EventKind::HostNotice { kind, text, files } => {
                self.prompt.hold(words::notice(text));
                match kind {
                    NoticeKind::Stall => self.stall.warned(),
                    NoticeKind::Stale => Arc::make_mut(&mut self.known).stale.extend(files.iter().cloned()),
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
                self.setback = Some(Setback { failure, attempt, retry_at, reported: false });
            }
            EventKind::CallStarted { call, sandbox, planned, .. } => {
                self.started =
                    Some(Started { call: call.clone(), is_command: sandbox.is_some(), planned: planned.clone() });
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
                let started =
                    Started { call: CallId::default(), is_command: *purpose != Purpose::Setup, planned: Vec::new() };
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
            EventKind::DaemonRestarted { crashed } => self.crashes += u32::from(*crashed && !self.family.is_at_work()),
            EventKind::Warning { text } => {
                self.warnings.retain(|known| known != text);
                tally::keep(&mut self.warnings, text.clone(), MAX_WARNINGS);
            }
            // The rest concern only the goal.
            _ => {}
        }
        self.gauge.apply(&event.kind, &self.prompt, self.steps);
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
        self.stall = stall::Watch::default();
        self.setback = None;
        self.crashes = 0;
        self.unmetered = false;
        self.gauge.start_afresh();
    }

    fn on_reply(&mut self, reply: &Reply) {
        self.steps += 1;

        self.setback = None;
        self.step_was_whole = true;
        self.last_word = reply.calls.is_empty().then_some(reply.finish);
        self.call_ids.extend(reply.calls.iter().map(|call| call.id.clone()));
        self.prompt.reply(self.seq, reply);
        let describe = |call: &Call| format!("{} {}", call.name, subject(&call.arguments)).trim_end().to_owned();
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
        let known = Arc::make_mut(&mut self.known);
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
        let known = Arc::make_mut(&mut self.known);
        known.outputs.extend(facts.full_output);
        known.last_job = facts.job.unwrap_or(known.last_job);
        if *purpose == Purpose::Typed
            && let Some(command) = self.running_typed.take().or_else(|| self.typed.pop_front())
        {
            self.prompt.hold(words::typed_command(&command, output));
            self.goal.iter_mut().filter(|_| !facts.changes.changes.is_empty()).for_each(GoalState::files_changed);
        }
        let Some(command) =
            self.goal.as_ref().and_then(|goal| goal.terms.verify.clone()).filter(|_| *purpose == Purpose::Verify)
        else {
            return;
        };
        if !matches!(outcome, Outcome::Ok | Outcome::Interrupted) {
            self.prompt.hold(words::failed_check(&command, output));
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
        (self.typed, self.running_typed, self.from_peers) = Default::default();
        (self.goal, self.stop, self.started, self.request, self.rewinding) = (None, None, None, None, None);
        (self.in_turn, self.ended, self.blocked_by, self.created) = (false, None, None, time);
        (self.steps, self.requests, self.spend, self.gauge.wanted) = Default::default();
        (self.changed, self.tally, self.asleep_until, self.origin.parent) = Default::default();
    }

    fn on_goal_change(&mut self, from: Option<GoalChange>, change: &GoalChange, time: Timestamp) {
        if change.standing.is_settled() {
            self.stop = None;
            self.setback.iter_mut().for_each(|setback| setback.reported = true);
        } else if from.is_some_and(|from| {
            matches!(from.standing, Standing::Waiting(_)) && from.until.is_none_or(|due| time < due)
        }) {
            // It did not wake by its own timer.
            self.start_afresh();
        }
    }

    pub fn account(&self) -> Account {
        let mut account =
            Account { seq: self.seq, steps: self.steps, spend: self.spend.clone(), tally: self.tally.clone() };
        self.family.add_to(&mut account);
        account
    }

    pub fn turns(&self) -> u32 {
        self.turns
    }

    /// The folder that it works in.
    pub fn root(&self) -> &Path {
        self.origin.worktree.as_ref().unwrap_or(&self.origin.workspace)
    }

    /// Gives each call an id of its own, as servers leave ids out and repeat them, and mends its syntax.
    pub fn mend_calls(&self, reply: &mut Reply) {
        let mut taken = HashSet::new();
        for (index, call) in reply.calls.iter_mut().enumerate() {
            let mut suffix = index;
            while call.id.0.trim().is_empty() || self.call_ids.contains(&call.id) || !taken.insert(call.id.clone()) {
                call.id = CallId(format!("call_{}_{suffix}", self.steps + 1));
                suffix += 1;
            }
            call.repaired = repair(call, &self.prompt.tools);
        }
    }

    /// Whether a chat's turn or a goal's work is in progress.
    pub fn is_working(&self) -> bool {
        self.goal.as_ref().map_or(self.in_turn, |goal| goal.standing() == Standing::Active)
    }

    /// Whether a person has asked for the work in flight to stop.
    pub fn is_stopping(&self) -> bool {
        self.stop.is_some()
    }

    /// What waits for a person's answer.
    pub fn open_request(&self) -> Option<&Request> {
        self.request.as_ref().filter(|(_, answer)| answer.is_none()).map(|(request, _)| request)
    }

    /// A peer's form, or else the same, or else what a subagent waits for.
    pub fn awaited_request(&self) -> Option<&Request> {
        self.from_peers.form.as_ref().or(self.open_request()).or(self.family.request.as_ref())
    }

    /// What a person has approved for the next call.
    pub fn approved(&self) -> Option<&Request> {
        self.request.as_ref().filter(|(_, answer)| *answer == Some(Answer::Approved)).map(|(request, _)| request)
    }

    pub fn next_request_id(&self) -> RequestId {
        RequestId { session: self.id, number: self.requests + 1 }
    }

    /// Whether the log ends in the middle of a command.
    pub fn lost_a_command(&self) -> bool {
        self.started.as_ref().is_some_and(|started| started.is_command)
    }

    /// The writes that the log ends in the middle of.
    pub fn lost_writes(&self) -> &[FileChange] {
        self.started.as_ref().map_or(&[], |started| &started.planned)
    }

    /// A warning, unless it has been given since a person last wrote.
    pub fn warn_once(&self, text: String) -> Option<EventKind> {
        (!self.warnings.contains(&text)).then_some(EventKind::Warning { text })
    }

    /// The news that `text` now holds on a topic, unless the model knows. An empty one says that nothing does.
    pub fn tell(&self, topic: String, digest: BlobId, text: String) -> Option<EventKind> {
        let told = self.prompt.told(&topic);
        let is_news = told.map_or(!text.is_empty(), |told| told != digest);
        is_news.then(|| EventKind::HostNews { text: words::news(&topic, text, told.is_some()), topic, digest })
    }

    /// The notice that these files have changed since the model read them.
    pub fn tell_stale(&self, files: Vec<String>) -> Option<EventKind> {
        (!files.is_empty()).then(|| EventKind::HostNotice {
            kind: NoticeKind::Stale,
            text: words::stale_files(&files),
            files,
        })
    }

    /// The notice that commands no longer get these variables, unless the model knows.
    pub fn tell_lost(&self, names: &[&str]) -> Option<EventKind> {
        let text = words::lost_variables(names);
        (!names.is_empty() && text != self.told_lost).then(|| EventKind::notice(NoticeKind::Lost, text))
    }

    /// Whether its last request to the model failed.
    pub fn has_failed_request(&self) -> bool {
        self.setback.is_some()
    }

    /// Whether its goal waits for a key or a config that the host should keep looking for.
    pub fn lacks_provider(&self) -> bool {
        self.goal.as_ref().is_some_and(|goal| goal.standing() == Standing::Waiting(WaitReason::Provider))
            && self.setback.as_ref().is_some_and(|setback| setback.failure.fault == Fault::Unconfigured)
    }
}
