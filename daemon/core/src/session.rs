//! A session's state: a fold over its events.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use jiff::Timestamp;
use reasonix_proto::{
    BlobId, CallId, Chat, Event, EventKind, Goal, SessionId, SessionView, Standing, WaitReason,
    event::{CallResult, ClaimedStatus, Fault, Finish, GoalChange, NoticeKind, Origin, Outcome, Reply, Stop, TurnEnd},
    money::{Money, Usage},
    session::Overview,
};

use crate::{goal::GoalState, prompt::Prompt, retry::Setback, stall, words};

const TITLE_CHARS: usize = 120;
const MAX_WARNINGS: usize = 8;

/// What earlier calls left for later ones.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Known {
    /// The content of each file when the model last saw it.
    pub files: HashMap<String, BlobId>,
    /// Longer outputs that the model may ask for.
    pub outputs: Vec<BlobId>,
    /// The number of the last background job.
    pub last_job: u32,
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
    /// Shared with the running call, which ends before the next result changes it.
    pub known: Arc<Known>,

    /// Whether a chat has a turn in progress.
    pub(crate) in_turn: bool,
    /// Whether a person's message has yet to reach the model.
    pub(crate) unheard: bool,
    pub(crate) stop: Option<Stop>,
    /// The call that has started and not finished.
    pub(crate) started: Option<CallId>,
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
    updated: Timestamp,
    turns: u32,
    ended: Option<TurnEnd>,
    changed_files: BTreeSet<String>,
    usage: Option<Usage>,
    cost: Option<Money>,
    warnings: Vec<String>,
}

impl Session {
    /// The state after a log's first event, or `None` if that is not `session_created`.
    pub fn begin(id: SessionId, event: &Event) -> Option<Self> {
        let EventKind::SessionCreated(origin) = &event.kind else { return None };
        Some(Self {
            id,
            origin: origin.clone(),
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
            changed_files: BTreeSet::new(),
            usage: None,
            cost: None,
            warnings: Vec::new(),
        })
    }

    /// Takes any event in any state, so that a log with a damaged record still loads.
    pub fn apply(&mut self, event: &Event) {
        self.seq = event.seq;
        self.updated = event.time;
        match &event.kind {
            EventKind::EpochStarted { system, tools } => self.prompt.start_epoch(system, tools),
            EventKind::UserMessage { text } => self.on_message(text),
            EventKind::HostNotice { kind, text } => {
                self.prompt.hold(words::notice(text));
                match kind {
                    NoticeKind::Stall => self.stall.warned(),
                    NoticeKind::Lost => self.told_lost.clone_from(text),
                    _ => {}
                }
            }
            EventKind::ModelAsked { .. } => self.on_ask(),
            EventKind::ModelReplied(reply) => self.on_reply(reply),
            EventKind::ModelFailed { failure, attempt, retry_at } => {
                let (failure, attempt, retry_at) = (failure.clone(), *attempt, *retry_at);
                self.setback = Some(Setback { failure, attempt, retry_at, reported: false });
            }
            EventKind::CallStarted { call } => self.started = Some(call.clone()),
            EventKind::CallFinished(result) => self.on_result(result),
            EventKind::GoalClaimed { status, summary } => {
                if let Some(goal) = &mut self.goal {
                    goal.summary = Some(summary.clone());
                    goal.claim = Some(*status).filter(|status| *status != ClaimedStatus::Active);
                }
            }
            EventKind::GoalChanged(change) => self.on_goal_change(change),
            EventKind::TermsChanged(terms) => {
                if let Some(goal) = &mut self.goal {
                    goal.terms = terms.clone();
                }
            }
            EventKind::StopRequested { how } => self.stop = Some(*how),
            EventKind::TurnEnded(end) => {
                self.in_turn = false;
                self.stop = None;
                self.ended = Some(end.clone());
            }
            EventKind::DaemonRestarted { crashed } => self.crashes += u32::from(*crashed),
            EventKind::Warning { text } => {
                self.warnings.retain(|known| known != text);
                self.warnings.drain(..self.warnings.len().saturating_sub(MAX_WARNINGS - 1));
                self.warnings.push(text.clone());
            }
            EventKind::SessionCreated(_) | EventKind::Unknown => {}
        }
    }

    fn on_message(&mut self, text: &str) {
        self.first_message.get_or_insert_with(|| text.into());
        self.prompt.hold(text.into());
        self.turns += 1;
        self.in_turn = self.goal.is_none();
        self.ended = None;
        self.unheard = true;
        self.warnings.clear();
        self.start_afresh();
    }

    fn on_ask(&mut self) {
        self.prompt.release();
        self.unheard = false;
        self.last_word = None;
        if let Some(goal) = &mut self.goal {
            goal.claim = None;
        }
        if std::mem::take(&mut self.step_was_whole) {
            self.crashes = 0;
        }
    }

    /// A person has stepped in, so what went wrong before no longer counts.
    fn start_afresh(&mut self) {
        self.stall = stall::Watch::default();
        self.setback = None;
        self.crashes = 0;
    }

    fn on_reply(&mut self, reply: &Reply) {
        self.steps += 1;
        self.setback = None;
        self.step_was_whole = true;
        self.last_word = reply.calls.is_empty().then_some(reply.finish);
        self.call_ids.extend(reply.calls.iter().map(|call| call.id.clone()));
        self.prompt.reply(reply);
        self.stall.step();
        if let Some(usage) = reply.usage {
            *self.usage.get_or_insert_default() += usage;
        }
        match (&mut self.cost, &reply.cost) {
            (Some(total), Some(cost)) => total.amount += cost.amount,
            (total @ None, cost) => total.clone_from(cost),
            (Some(_), None) => {}
        }
    }

    fn on_result(&mut self, result: &CallResult) {
        self.started = None;
        self.step_was_whole &= result.outcome != Outcome::Unknown;
        if let Some(call) = self.prompt.answer(&result.call, &result.output) {
            self.stall.result(&call, result);
        }
        let known = Arc::make_mut(&mut self.known);
        for seen in &result.facts.seen {
            match seen.content {
                Some(content) => known.files.insert(seen.path.clone(), content),
                None => known.files.remove(&seen.path),
            };
        }
        known.outputs.extend(result.facts.full_output);
        known.last_job = result.facts.job.unwrap_or(known.last_job);
        self.changed_files.extend(result.facts.changes.iter().map(|change| change.path.clone()));
    }

    fn on_goal_change(&mut self, change: &GoalChange) {
        let Some(goal) = &mut self.goal else { return };
        let from = std::mem::replace(&mut goal.position, change.clone()).standing;
        if change.standing.is_settled() {
            goal.claim = None;
            self.stop = None;
            if let Some(setback) = &mut self.setback {
                setback.reported = true;
            }
        } else if matches!(from, Standing::Waiting(WaitReason::Stalled | WaitReason::Paused)) {
            self.start_afresh();
        }
    }

    /// Gives each call an id of its own. Servers leave ids out, and repeat them.
    pub fn mend_call_ids(&self, reply: &mut Reply) {
        let mut taken = HashSet::new();
        for (index, call) in reply.calls.iter_mut().enumerate() {
            let mut suffix = index;
            while call.id.0.trim().is_empty() || self.call_ids.contains(&call.id) || !taken.insert(call.id.clone()) {
                call.id = CallId(format!("call_{}_{suffix}", self.steps + 1));
                suffix += 1;
            }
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

    /// The notice that commands no longer get these variables, unless the model knows.
    pub fn tell_lost(&self, names: &[&str]) -> Option<EventKind> {
        let text = words::lost_variables(names);
        (!names.is_empty() && text != self.told_lost).then_some(EventKind::HostNotice { kind: NoticeKind::Lost, text })
    }

    /// Whether its goal waits for a key or a config that the host should keep looking for.
    pub fn lacks_provider(&self) -> bool {
        self.goal.as_ref().is_some_and(|goal| goal.standing() == Standing::Waiting(WaitReason::Provider))
            && self.setback.as_ref().is_some_and(|setback| setback.failure.fault == Fault::Unconfigured)
    }

    pub fn view(&self) -> SessionView {
        let nothing_yet = self.origin.currency.clone().filter(|_| self.steps == 0);
        let overview = Overview {
            id: self.id,
            workspace: self.origin.workspace.clone(),
            model: self.origin.model.clone(),
            created: self.created,
            updated: self.updated,
            seq: self.seq,
            turns: self.turns,
            steps: self.steps,
            changed_files: self.changed_files.iter().cloned().collect(),
            usage: self.usage,
            cost: self.cost.clone().or(nothing_yet.map(|currency| Money { amount: 0.0, currency })),
            warnings: self.warnings.clone(),
        };
        let first_message = self.first_message.as_deref().unwrap_or_default();
        match &self.goal {
            Some(goal) => SessionView::Goal(Box::new(Goal {
                overview,
                objective: first_message.into(),
                standing: goal.standing(),
                detail: goal.position.detail.clone(),
                hint: goal.position.hint.clone(),
                summary: goal.summary.clone(),
                verified: None,
                terms: goal.terms.clone(),
            })),
            None => SessionView::Chat(Box::new(Chat {
                overview,
                title: first_message.trim().lines().next().unwrap_or_default().chars().take(TITLE_CHARS).collect(),
                working: self.in_turn,
                ended: self.ended.clone(),
            })),
        }
    }
}
