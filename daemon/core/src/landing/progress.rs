//! One goal's way to a branch: what its log says of that, and the events for what the landing queue tells it.

use reasonix_proto::{
    Code, EventKind, Problem, Standing, WaitReason,
    event::GoalChange,
    landing::{ChangesOutcome, LandedWork, Landing, LandingStage, PreparedLanding, PullRequest},
    review::{Worktree, WorktreeState},
    verdict::Verdict,
};

use crate::{
    goal::{Explanation, GoalState, GoalTrigger},
    host_text,
    session::Session,
};

/// How often a goal is handed back before it waits for a person.
const MAX_RETURNS: u32 = 2;

/// What the landing queue tells a goal.
#[derive(Debug, Clone, PartialEq)]
pub enum LandingCommand {
    /// A person wants it on this branch, as it is.
    Request(String),
    /// Run its check on this commit, which has its work merged with others'.
    CheckMerged(String),
    /// The branch is about to move. It is refused if the goal has left the queue or has changed.
    Prepare(PreparedLanding),
    /// The branch has moved.
    Land(LandedWork),
    /// Its work does not fit the branch.
    HandBack(Obstacle),
    /// It cannot land, for this reason, which no model could mend.
    Stop(String),
    /// Its files are now those of this commit, which has a better message.
    RewriteTip(String),
    /// Its branch has been pushed, and has this pull request.
    Propose(PullRequest),
}

/// Why a goal's work does not fit a branch.
#[derive(Debug, Clone, PartialEq)]
pub enum Obstacle {
    /// These files conflict.
    Conflicts(Vec<String>),
    /// A check fails on the merged result.
    FailingCheck {
        /// Its command line, which may be another goal's.
        command: String,
        /// The end of what it printed.
        output: String,
    },
}

impl Obstacle {
    /// The obstacle in words.
    pub fn describe(&self, branch: &str) -> String {
        match self {
            Self::Conflicts(files) => format!("it conflicts with {branch} in {}", host_text::first_names(files)),
            Self::FailingCheck { command, .. } => format!("`{command}` fails once it is merged with {branch}"),
        }
    }
}

/// The part of a goal's state that says how far it is on its way to a branch.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LandingProgress {
    request: Option<Request>,
    returns: u32,
    /// Why it was last handed back.
    last_return: Option<String>,
    /// The files that had conflicts then.
    conflicts: Vec<String>,
    first_summary: Option<String>,
    stopped: Option<String>,
    prepared: Option<PreparedLanding>,
    /// What the model is to be told of a failed check, from a hand-back until the branch has been merged in.
    pub(crate) due_merge: Option<Option<String>>,
    /// What the model is to be told, while the merge is in the log and not yet in the files.
    pub(crate) unfinished_merge: Option<String>,
    /// Whether the host has landed the goal, and has yet to free its worktree.
    pub(crate) is_to_be_freed: bool,
    /// Whether the user has taken its work back out of their branch or files. It then lands only if they ask again.
    was_undone: bool,
    /// The goal's pull request, if it has one.
    pub pull_request: Option<PullRequest>,
}

/// A person's decision that a goal is to land.
#[derive(Debug, Clone, PartialEq)]
struct Request {
    branch: String,
    /// The verdict that they have accepted.
    verdict: Verdict,
    /// Whether the goal is still as they saw it.
    is_as_seen: bool,
}

impl LandingProgress {
    /// `summary` is what the model has last said of its work.
    pub(crate) fn apply(&mut self, event: &EventKind, summary: Option<&String>) {
        match event {
            EventKind::LandingRequested { branch, verdict } => {
                self.request = Some(Request { branch: branch.clone(), verdict: *verdict, is_as_seen: true });
                self.stopped = None;
            }
            EventKind::LandingPrepared(prepared) => self.prepared = Some(prepared.clone()),
            EventKind::LandingStopped { why } => (self.stopped, self.prepared) = (Some(why.clone()), None),
            EventKind::HandedBack { why, conflicts, failure } => {
                self.returns += 1;
                (self.last_return, self.due_merge, self.prepared) = (Some(why.clone()), Some(failure.clone()), None);
                self.conflicts.clone_from(conflicts);
                self.first_summary = self.first_summary.take().or(summary.cloned());
                self.request.iter_mut().for_each(|request| request.is_as_seen = false);
            }
            EventKind::BranchMergeStarted { conflicts, notice } => {
                (self.due_merge, self.unfinished_merge) = (None, Some(notice.clone()));
                self.conflicts.clone_from(conflicts);
            }
            EventKind::BranchMergeFinished => self.unfinished_merge = None,
            EventKind::Landed(work) => {
                *self = Self {
                    is_to_be_freed: work.parent.is_some(),
                    pull_request: self.pull_request.take(),
                    ..Self::default()
                }
            }
            EventKind::LandedWorktreeKept | EventKind::WorktreeRemovalStarted { .. } => self.is_to_be_freed = false,
            EventKind::LandingUndone => (self.is_to_be_freed, self.was_undone) = (false, true),
            EventKind::PullRequestOpened(request) => self.pull_request = Some(request.clone()),
            // What a person has agreed to land is not what the goal makes of their next message.
            EventKind::UserMessage { .. } => {
                self.request.take_if(|request| request.is_as_seen);
                (self.stopped, self.is_to_be_freed) = (None, false);
            }
            EventKind::GoalChanged(change) if change.standing == Standing::Active => {
                self.request.iter_mut().for_each(|request| request.is_as_seen = false);
                self.stopped = None;
            }
            _ => {}
        }
    }
}

impl GoalState {
    /// The branch that the goal is to land on, if it is to land.
    pub fn landing_branch(&self) -> Option<&String> {
        match &self.landing.request {
            Some(request) => Some(&request.branch),
            None if self.landing.was_undone => None,
            None => self.terms.land.as_ref(),
        }
    }

    /// What the model is to be told of a failed check, if the branch is about to be merged in for that.
    pub fn failure_before_merge(&self) -> Option<&str> {
        self.landing.due_merge.as_ref()?.as_deref()
    }

    /// Where the goal stands on its way to a branch. `None` if it is not on its way, or has nothing to land.
    pub fn landing_view(&self) -> Option<Landing> {
        let (progress, branch) = (&self.landing, self.landing_branch()?.clone());
        let has_work = self.checkout.as_ref().is_some_and(Worktree::has_unlanded_changes);
        let (verdict, reason) = self.verification.verdict();
        let accepts = |accepted: fn(&Request, Verdict) -> bool| {
            progress.request.as_ref().is_some_and(|request| accepted(request, verdict))
        };
        let (stage, detail) = match self.standing() {
            standing if standing.has_ended() && !has_work => return None,
            _ if progress.stopped.is_some() => (LandingStage::Stopped, progress.stopped.clone()),
            standing if standing.is_settled() && has_work && accepts(|request, _| request.is_as_seen) => {
                (LandingStage::Queued, None)
            }
            Standing::Completed
                if verdict == Verdict::Verified || accepts(|request, verdict| request.verdict == verdict) =>
            {
                (LandingStage::Queued, None)
            }
            Standing::Completed => (LandingStage::Stopped, Some(reason.unwrap_or("it is not verified".into()))),
            Standing::Abandoned => (LandingStage::Stopped, Some("it was abandoned".into())),
            _ if progress.returns > 0 => (LandingStage::Returned, progress.last_return.clone()),
            _ => (LandingStage::Wanted, None),
        };
        let LandingProgress { returns, conflicts, first_summary: summary, prepared, .. } = progress.clone();
        Some(Landing { branch, stage, detail, returns, conflicts, summary, prepared })
    }

    pub(crate) fn is_in_landing_queue(&self) -> bool {
        self.landing_view().is_some_and(|landing| landing.stage == LandingStage::Queued)
    }
}

impl Session {
    /// Whether it is a goal that waits in the landing queue.
    pub fn is_in_landing_queue(&self) -> bool {
        self.goal.as_ref().is_some_and(GoalState::is_in_landing_queue)
    }

    /// What has become of the goal's changes. `None` if it has none.
    pub(crate) fn outcome(&self, goal: &GoalState) -> Option<ChangesOutcome> {
        let has_files = !self.changed.paths().is_empty();
        match &goal.checkout {
            None if has_files => Some(ChangesOutcome::Applied),
            None => (goal.was_rewound && goal.standing().has_ended()).then_some(ChangesOutcome::Discarded),
            Some(worktree) if worktree.is_landed() => Some(ChangesOutcome::Landed),
            Some(worktree) if worktree.is_applied() => Some(ChangesOutcome::Applied),
            // What a goal that has not ended has written may not be committed yet.
            Some(worktree) if worktree.tip == worktree.base && (goal.standing().has_ended() || !has_files) => None,
            Some(worktree) if worktree.state == WorktreeState::Discarded => Some(ChangesOutcome::Discarded),
            Some(_) => Some(ChangesOutcome::Pending),
        }
    }

    pub(crate) fn landing_events(&self, command: LandingCommand) -> Result<Vec<EventKind>, Problem> {
        let goal = self.goal.as_ref().ok_or_else(|| Problem::not_a_goal(self.id))?;
        let has_changed =
            || Problem::new(Code::WrongState, format!("goal {} has changed, or has left the queue", self.id), "");
        let is_at = |tip: &str| self.worktree().is_some_and(|worktree| worktree.tip == tip);
        Ok(match command {
            LandingCommand::Request(branch) => {
                vec![EventKind::LandingRequested { branch, verdict: goal.verification.verdict().0 }]
            }
            LandingCommand::RewriteTip(tip) if goal.standing().is_settled() => vec![EventKind::TipRewritten { tip }],
            LandingCommand::Propose(request) => vec![EventKind::PullRequestOpened(request)],
            LandingCommand::Land(work) => {
                // A goal that a person has landed while it waited has nothing left to wait for.
                let is_over = matches!(goal.standing(), Standing::Waiting(_))
                    && is_at(&work.tip)
                    && self.awaited_request().is_none();
                let completed = GoalChange { standing: Standing::Completed, detail: None, hint: None, until: None };
                [EventKind::Landed(work)]
                    .into_iter()
                    .chain(is_over.then_some(EventKind::GoalChanged(completed)))
                    .collect()
            }
            _ if !goal.is_in_landing_queue() => return Err(has_changed()),
            LandingCommand::CheckMerged(commit) if !self.is_rechecking() => {
                vec![EventKind::RecheckRequested { merged: Some(commit) }]
            }
            LandingCommand::Prepare(prepared) if is_at(&prepared.tip) => vec![EventKind::LandingPrepared(prepared)],
            LandingCommand::CheckMerged(_) | LandingCommand::Prepare(_) | LandingCommand::RewriteTip(_) => {
                return Err(has_changed());
            }
            LandingCommand::Stop(why) => vec![EventKind::LandingStopped { why }],
            LandingCommand::HandBack(obstacle) => self.hand_back(goal, obstacle),
        })
    }

    fn hand_back(&self, goal: &GoalState, obstacle: Obstacle) -> Vec<EventKind> {
        let branch = goal.landing_branch().map_or("", String::as_str);
        let why = obstacle.describe(branch);
        // Only a goal that thought itself done, and rightly, is set to work without being asked.
        if goal.standing() != Standing::Completed || goal.verification.verdict().0 == Verdict::Failed {
            return vec![EventKind::LandingStopped { why }];
        }
        let wait = |reason, Explanation { detail, hint, until }| {
            EventKind::GoalChanged(GoalChange { standing: Standing::Waiting(reason), detail, hint, until })
        };
        let goal_move = match self.allowance(&goal.terms).exhausted() {
            Some(spent) => {
                let detail = Some(format!("{why}, and {}", spent.detail.unwrap_or_default()));
                Some(wait(WaitReason::Budget, Explanation { detail, ..spent }))
            }
            None if goal.landing.returns >= MAX_RETURNS => {
                let hint = format!("`rx goal resume {}` has it try again. Its work is as it left it.", self.id);
                Some(wait(
                    WaitReason::Stalled,
                    Explanation::new(format!("after {} returns, {why}", goal.landing.returns), hint),
                ))
            }
            None => goal.event_for(GoalTrigger::Message, Explanation::default()),
        };
        let (conflicts, failure) = match obstacle {
            Obstacle::Conflicts(files) => (files, None),
            Obstacle::FailingCheck { command, output } => {
                (Vec::new(), Some(host_text::merged_check_failed(&command, &output)))
            }
        };
        [EventKind::HandedBack { why, conflicts, failure }].into_iter().chain(goal_move).collect()
    }
}
