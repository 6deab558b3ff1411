//! A session's state, and what can be asked of it.

mod apply;
mod attention;
mod files;
mod news;
mod peers;
mod view;

use std::{
    collections::{HashSet, VecDeque},
    path::Path,
    sync::Arc,
};

pub use files::{ChangedFiles, SeenByModel};
use jiff::Timestamp;
use peers::PeerSurfaces;
use reasonix_proto::{
    CallId, Event, EventKind, RequestId, SessionId, Standing, WaitReason,
    authority::{Answer, Authority, Request},
    change::{FileChange, Rewind},
    cost::Spend,
    event::{Fault, Finish, Origin, Reply, Stop, TurnEnd},
    family::Account,
    review::{Tally, Todo},
};

use crate::{
    cost::SentPrompts,
    goal::GoalState,
    model_choice::{ModelChoice, NamedModel},
    plan::Planning,
    prompt::Prompt,
    repair::repair,
    retry::RetryState,
    stall,
    subagents::Subagents,
    window::ContextUsage,
};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct StartedCall {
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
    pub changed: ChangedFiles,
    /// Shared with the running call, which ends before the next result changes it.
    pub seen: Arc<SeenByModel>,

    /// Whether a chat has a turn in progress.
    pub(crate) in_turn: bool,
    /// Whether a person's message has yet to reach the model.
    pub(crate) unheard: bool,
    pub(crate) stop: Option<Stop>,
    /// The call that has started and not finished.
    pub(crate) started: Option<StartedCall>,
    /// What the next call has put to a person, and their answer.
    pub(crate) request: Option<(Request, Option<Answer>)>,
    pub(crate) requests: u32,
    pub(crate) rewinding: Option<Rewind>,
    blocked_by: Option<SessionId>,
    /// How the last reply finished, if it had no call and nothing has followed it.
    pub(crate) last_word: Option<Finish>,
    pub(crate) retry: Option<RetryState>,
    pub(crate) stall: stall::StallDetector,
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
    pub model_choice: ModelChoice,
    pub subagents: Subagents,
    pub peer_surfaces: PeerSurfaces,
    pub(crate) planning: Planning,
    pub(crate) sent: SentPrompts,
    pub(crate) context_usage: ContextUsage,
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
            seen: Arc::default(),
            unheard: false,
            told_lost: String::new(),
            in_turn: false,
            stop: None,
            started: None,
            last_word: None,
            retry: None,
            stall: stall::StallDetector::default(),
            crashes: 0,
            step_was_whole: false,
            call_ids: HashSet::new(),
            first_message: None,
            created: event.time,
            updated: event.time,
            turns: 0,
            ended: None,
            changed: ChangedFiles::default(),
            tally: Tally::default(),
            unmetered: false,
            asleep_until: None,
            authority: origin.authority,
            request: None,
            requests: 0,
            rewinding: None,
            blocked_by: None,
            spend: Spend::default(),
            model_choice: ModelChoice::new(NamedModel {
                model: origin.model.clone(),
                currency: origin.currency.clone(),
            }),
            subagents: Subagents::default(),
            peer_surfaces: PeerSurfaces::default(),
            planning: Planning::default(),
            sent: SentPrompts::default(),
            context_usage: ContextUsage::default(),
            todos: Vec::new(),
            last_action: None,
            typed: VecDeque::new(),
            running_typed: None,
            warnings: Vec::new(),
        })
    }

    pub fn account(&self) -> Account {
        let mut account =
            Account { seq: self.seq, steps: self.steps, spend: self.spend.clone(), tally: self.tally.clone() };
        self.subagents.add_to(&mut account);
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
        self.peer_surfaces.form.as_ref().or(self.open_request()).or(self.subagents.request.as_ref())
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

    /// Whether its last request to the model failed.
    pub fn has_failed_request(&self) -> bool {
        self.retry.is_some()
    }

    /// Whether its goal waits for a key or a config that the host should keep looking for.
    pub fn lacks_provider(&self) -> bool {
        self.goal.as_ref().is_some_and(|goal| goal.standing() == Standing::Waiting(WaitReason::Provider))
            && self.retry.as_ref().is_some_and(|setback| setback.failure.fault == Fault::Unconfigured)
    }
}
