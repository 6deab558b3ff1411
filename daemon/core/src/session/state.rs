//! The state itself, and the simple questions that it answers.

use std::{
    collections::{HashSet, VecDeque},
    path::Path,
    sync::Arc,
};

use jiff::Timestamp;
use reasonix_proto::{
    CallId, Event, EventKind, RequestId, SessionId, Standing, WaitReason,
    authority::{Answer, Authority, Request, RequestKind},
    change::{FileChange, Rewind},
    cost::Spend,
    event::{Fault, Finish, Origin, Stop, TurnEnd},
    family::{Account, SubagentRole},
    goal::Terms,
    review::{Tally, Todo, Worktree, WorktreeState},
    verdict::Finding,
};

use super::{
    files::{ChangedFiles, SeenByModel},
    peers::PeerSurfaces,
};
use crate::{
    cost::SentPrompts,
    goal::GoalState,
    inputs::GoalAllowance,
    model_choice::{ModelChoice, NamedModel},
    planning::Planning,
    prompt::Prompt,
    retry::RetryState,
    stall::StallDetector,
    subagents::Subagents,
    window::ContextUsage,
};

/// A call or a user's command whose start is in the log, and whose end is not.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct StartedCall {
    pub call: CallId,
    /// Whether it is a command whose changes to files are tracked.
    pub is_command: bool,
    /// What it was about to write, if it is a file tool.
    pub planned: Vec<FileChange>,
}

/// All that a session's log says of it. Only [`Session::apply`] changes it.
#[derive(Debug, Clone, PartialEq)]
pub struct Session {
    /// The session's id, which is also its goal's.
    pub id: SessionId,
    /// How it was created.
    pub origin: Origin,
    /// The number of the last event that was applied.
    pub seq: u64,
    /// The time of that event.
    pub updated: Timestamp,
    /// How many replies the model has given. [`Self::account`] adds those of the subagents.
    pub steps: u32,
    /// The conversation as the model sees it.
    pub prompt: Prompt,
    /// `None` for a chat or a subagent.
    pub goal: Option<GoalState>,
    /// What it may do without a person, as far as its own log says.
    pub authority: Authority,
    /// Its net effect on files.
    pub changed: ChangedFiles,
    /// What the model has seen. The running call shares it, and ends before the next result changes it.
    pub seen: Arc<SeenByModel>,
    /// Which model the next request goes to.
    pub model_choice: ModelChoice,
    /// The sessions that work for this one.
    pub subagents: Subagents,
    /// What MCP servers and extensions have put before people.
    pub peer_surfaces: PeerSurfaces,

    /// Whether a chat has a turn in progress.
    pub(crate) in_turn: bool,
    pub(crate) turns: u32,
    /// How a chat's last turn ended.
    pub(crate) last_turn_end: Option<TurnEnd>,
    /// Whether a person's message has yet to be sent to the model.
    pub(crate) has_unsent_message: bool,
    /// How the last reply finished, if it had no call and nothing has been sent since.
    pub(crate) finish_without_call: Option<Finish>,
    /// The time before which the model wants no next step.
    pub(crate) asleep_until: Option<Timestamp>,

    pub(crate) requested_stop: Option<Stop>,
    /// Whether the user's hooks have been told of the stop that is about to be recorded.
    pub(crate) have_stop_hooks_run: bool,
    pub(crate) started_call: Option<StartedCall>,
    pub(crate) unfinished_rewind: Option<Rewind>,
    /// The session whose write lock this one waits for.
    pub(super) blocked_by: Option<SessionId>,
    /// The commands that a person has typed, and that have not started.
    pub(crate) typed_commands: VecDeque<String>,
    pub(crate) running_typed_command: Option<String>,

    /// What the next call has put to a person, and their answer once they have given it.
    pub(crate) request: Option<(Request, Option<Answer>)>,
    /// How many requests have been put to a person.
    pub(crate) request_count: u32,

    pub(crate) retry: Option<RetryState>,
    pub(crate) stall: StallDetector,
    /// How often the daemon has crashed since a step was last seen through.
    pub(crate) crashes: u32,
    /// Whether every call of the last reply so far has a known outcome.
    pub(super) step_was_whole: bool,
    /// Whether the last reply came with no cost, so that a budget cannot be kept.
    pub(crate) unmetered: bool,

    /// What it has reported, if it is a reviewer.
    pub reported_findings: Option<Vec<Finding>>,
    pub(crate) planning: Planning,
    pub(crate) sent: SentPrompts,
    pub(crate) context_usage: ContextUsage,
    pub(crate) todos: Vec<Todo>,
    pub(super) call_ids: HashSet<CallId>,
    /// The last notice that told the model of variables which a restart had cost it.
    pub(super) lost_variables_notice: String,

    pub(super) first_message: Option<String>,
    pub(super) pauses: crate::cost::lifetime::RequestPauses,
    /// A person's comments on the diff that have yet to be sent.
    pub(super) comments: Vec<reasonix_proto::review::ReviewComment>,
    pub(super) created: Timestamp,
    pub(super) tally: Tally,
    /// What it has spent itself. [`Self::account`] adds what the subagents have.
    pub(super) spend: Spend,
    /// The latest call, in a line.
    pub last_action: Option<String>,
    /// What people have been warned of since a person last wrote.
    pub(super) warnings: Vec<String>,
}

impl Session {
    /// The state after a log's first event, or `None` if that is not `session_created`.
    pub fn begin(id: SessionId, event: &Event) -> Option<Self> {
        let EventKind::SessionCreated(origin) = &event.kind else { return None };
        Some(Self {
            id,
            origin: Origin::clone(origin),
            seq: event.seq,
            updated: event.time,
            steps: 0,
            prompt: Prompt::default(),
            goal: origin.goal.clone().map(GoalState::new),
            authority: origin.authority,
            changed: ChangedFiles::default(),
            seen: Arc::new(SeenByModel::starting_in(origin.goal.as_ref().and_then(|terms| terms.subfolder.as_deref()))),
            model_choice: ModelChoice::new(NamedModel {
                model: origin.model.clone(),
                currency: origin.currency.clone(),
            }),
            subagents: Subagents::default(),
            peer_surfaces: PeerSurfaces::default(),
            in_turn: false,
            turns: 0,
            last_turn_end: None,
            has_unsent_message: false,
            finish_without_call: None,
            asleep_until: None,
            requested_stop: None,
            have_stop_hooks_run: false,
            started_call: None,
            unfinished_rewind: None,
            blocked_by: None,
            typed_commands: VecDeque::new(),
            running_typed_command: None,
            request: None,
            request_count: 0,
            retry: None,
            stall: StallDetector::default(),
            crashes: 0,
            step_was_whole: false,
            unmetered: false,
            reported_findings: None,
            planning: Planning::default(),
            sent: SentPrompts::default(),
            context_usage: ContextUsage::default(),
            todos: Vec::new(),
            call_ids: HashSet::new(),
            lost_variables_notice: String::new(),
            first_message: None,
            comments: Vec::new(),
            pauses: Default::default(),
            created: event.time,
            tally: Tally::default(),
            spend: Spend::default(),
            last_action: None,
            warnings: Vec::new(),
        })
    }

    /// What the session has done and spent, with what its subagents have reported.
    pub fn account(&self) -> Account {
        let mut account =
            Account { seq: self.seq, steps: self.steps, spend: self.spend.clone(), tally: self.tally.clone() };
        self.subagents.add_to(&mut account);
        account
    }

    /// How this goal would stand against the budgets in `terms`.
    pub(crate) fn allowance(&self, terms: &Terms) -> GoalAllowance {
        let Account { steps, spend, .. } = self.account();
        let seconds = self.goal.as_ref().map_or(0, |goal| goal.active_time.as_secs().unsigned_abs());
        GoalAllowance { goal: self.id, terms: terms.clone(), steps, spend, seconds, working_subagents: 0 }
    }

    /// Whether what `model` costs can be added to what this session has spent, which needs one currency.
    pub fn can_price(&self, model: &NamedModel) -> bool {
        let spent_in = self.account().spend.cost.map(|cost| cost.currency);
        let currency = spent_in.or(self.model_choice.lasting().currency.clone());
        model.currency.is_some() && (currency.is_none() || currency == model.currency)
    }

    /// How many messages people have written to it.
    pub fn turns(&self) -> u32 {
        self.turns
    }

    /// A goal's objective, or a chat's first message.
    pub fn first_message(&self) -> &str {
        self.first_message.as_deref().unwrap_or_default()
    }

    /// The folder that it works in: its worktree if it has one, and else its workspace.
    pub fn root(&self) -> &Path {
        self.origin.worktree.as_ref().unwrap_or(&self.origin.workspace)
    }

    /// The goal's worktree, once that has been made.
    pub fn worktree(&self) -> Option<&Worktree> {
        self.goal.as_ref()?.checkout.as_ref()
    }

    /// The goal's worktree, if the goal can work in it.
    pub fn ready_worktree(&self) -> Option<&Worktree> {
        self.worktree().filter(|worktree| worktree.state == WorktreeState::Ready)
    }

    /// Where the goal stands. `None` for a chat or a subagent.
    pub fn standing(&self) -> Option<Standing> {
        self.goal.as_ref().map(GoalState::standing)
    }

    /// Whether it works for another session.
    pub fn is_subagent(&self) -> bool {
        self.origin.parent.is_some()
    }

    /// Whether it reviews a goal's result for the host.
    pub fn is_reviewer(&self) -> bool {
        self.origin.parent.as_ref().is_some_and(|parent| parent.role == SubagentRole::Reviewer)
    }

    /// Whether it is a goal that has stopped, and whose check is being run again.
    pub fn is_rechecking(&self) -> bool {
        self.goal.as_ref().is_some_and(|goal| goal.verification.is_rechecking)
    }

    /// Whether its worktree's files may be behind its tip, because a merge is under way.
    pub fn has_unfinished_merge(&self) -> bool {
        self.goal.as_ref().is_some_and(|goal| goal.landing.unfinished_merge.is_some())
    }

    /// Whether the prompt has its prefix, which is made just before the first request.
    pub fn has_prefix(&self) -> bool {
        !self.prompt.system.is_empty()
    }

    /// Whether a chat's turn or a goal's work is in progress.
    pub fn is_working(&self) -> bool {
        self.standing().map_or(self.in_turn, |standing| standing == Standing::Active)
    }

    /// Whether a person has asked for the work in flight to stop.
    pub fn is_stopping(&self) -> bool {
        self.requested_stop.is_some()
    }

    /// The session's own approval, question or plan that waits for a person's answer.
    pub fn open_request(&self) -> Option<&Request> {
        match &self.request {
            Some((request, None)) => Some(request),
            _ => None,
        }
    }

    /// Whatever waits for a person's answer here: a peer's form, the session's own request, or a subagent's.
    pub fn awaited_request(&self) -> Option<&Request> {
        self.peer_surfaces.form.as_ref().or(self.open_request()).or(self.subagents.request.as_ref())
    }

    /// The request for the next call, if a person has approved it.
    pub fn approved_request(&self) -> Option<&Request> {
        match &self.request {
            Some((request, Some(Answer::Approved))) => Some(request),
            _ => None,
        }
    }

    /// A request with this session's next number, and with nothing filled in but what every request has.
    pub fn new_request(&self, kind: RequestKind, call: CallId, detail: String) -> Request {
        Request {
            id: RequestId { session: self.id, number: self.request_count + 1 },
            session: self.id,
            call,
            kind,
            detail,
            why: None,
            diff: None,
            choices: Vec::new(),
            always: Vec::new(),
            form: None,
            host: None,
        }
    }

    /// Whether the log ends in the middle of a command.
    pub fn lost_a_command(&self) -> bool {
        self.started_call.as_ref().is_some_and(|started| started.is_command)
    }

    /// The writes that the log ends in the middle of.
    pub fn lost_writes(&self) -> &[FileChange] {
        self.started_call.as_ref().map_or(&[], |started| &started.planned)
    }

    /// Whether its last request to the model failed.
    pub fn has_failed_request(&self) -> bool {
        self.retry.is_some()
    }

    /// Whether the host has given up on the model, for now, over something that another model may not have.
    pub fn needs_fallback(&self) -> bool {
        use Fault::{Balance, Content, Image, Refused, Transient};
        let given_up = self.retry.as_ref().filter(|retry| retry.retry_at.is_none());
        given_up.is_some_and(|retry| matches!(retry.failure.fault, Transient | Balance | Content | Image | Refused))
    }

    /// What its goal waits over, if that is a provider, a key or a balance that may turn up without a word to the goal.
    pub fn awaited_account_fault(&self) -> Option<Fault> {
        let fault =
            self.retry.as_ref().filter(|_| self.standing() == Some(Standing::Waiting(WaitReason::Provider)))?.own_fault;
        matches!(fault, Fault::Unconfigured | Fault::Key | Fault::Balance).then_some(fault)
    }

    /// How long its goal may still be active, if it is a goal with such a limit.
    pub fn own_seconds_left(&self) -> Option<u64> {
        self.allowance(&self.goal.as_ref()?.terms).seconds_left()
    }

    /// Whether the model has once said that it is done, has finished most of its own list, or reviews such work.
    pub fn is_nearly_done(&self) -> bool {
        let finished =
            self.todos.iter().filter(|todo| todo.status == reasonix_proto::review::TodoStatus::Completed).count();
        let has_claimed = self.goal.as_ref().is_some_and(|goal| goal.has_claimed_completion);
        has_claimed || self.is_reviewer() || finished > 0 && finished * 4 >= self.todos.len() * 3
    }
}
