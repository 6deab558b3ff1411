//! The steps that `decide` can ask for. Each effect of a session's loop is one of these.

use jiff::Timestamp;
use reasonix_proto::{
    EventKind, Standing,
    change::Rewind,
    event::{Call, Purpose},
    goal::Terms,
    landing::AppliedTrees,
    review::WorktreeState,
};

use crate::verification::DueCheck;

/// What a session does next.
#[derive(Debug, Clone, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum NextStep {
    /// Append this event to the log, and decide again.
    Record(EventKind),
    /// Ask the queue whether the goal may start.
    AskQueue,
    /// Send the prompt to the model.
    AskModel,
    /// Ask the model for the summary that a person wants.
    Summarise,
    /// Put the call to the gate, and run it if it passes.
    RunCall(Call),
    /// Ask a model whether the task needs a plan.
    AskWhetherToPlan,
    /// Put this question to the planner.
    AskPlanner(String),
    /// Start, stop or wait for the subagents, and take their answers.
    SuperviseSubagents,
    /// Write the files of a rewind that has been logged.
    FinishRewind(Rewind),
    /// Write the files of an apply that has been logged.
    FinishApply(Option<AppliedTrees>),
    /// Make the goal's worktree, or start again on one that was not finished.
    PrepareWorktree,
    /// Hold the worktree's files against the log, and put back those that are damaged.
    MendWorktree,
    /// Keep the worktree's files, and make its git folders and its dependencies anew.
    RefitWorktree,
    /// Commit the worktree's files, because the goal is about to be checked or to end.
    CommitWorktree,
    /// Merge the branch that the goal is to land on with its work, and log the result.
    MergeBranch,
    /// Bring the worktree's files up to that result, and then tell the model this.
    FinishBranchMerge(String),
    /// Free the worktree and the branch of a goal that has landed, unless that would lose files.
    FreeLandedWorktree,
    /// Remove the worktree's folder, which takes it to this state.
    RemoveWorktree(WorktreeState),
    /// Run a command that the user wrote: the goal's set-up, or a typed `!command`.
    RunUserCommand(Purpose, String),
    /// Find out what kinds of changes the goal has made, which starts a round of checks.
    SurveyChanges,
    /// Run the goal's check.
    RunCheck(DueCheck),
    /// Have a reviewer look at the goal's result.
    StartReview,
    /// Give the goal a fresh attempt on its stronger model. The first has ended for this reason.
    Escalate(String),
    /// Tell the user's hooks that the work is about to stop.
    RunStopHooks(WorkStop),
    /// Stop the work, because the folder that it is done in has gone.
    ReportMissingFolder,
    /// Queue the next run of a repeating goal, with these terms.
    QueueNextRun(Terms),
    /// Start nothing until the disk has room to record its result.
    WaitForDisk,
    /// See whether the config now has the key or the provider that the goal lacks.
    LookForProvider,
    /// Do nothing before this time, unless a person steps in.
    Sleep(Timestamp),
    /// Do nothing until a person steps in.
    Rest,
}

impl NextStep {
    /// Whether it belongs to a goal's own work, rather than to waiting or to something that a person does to a goal
    /// which has stopped.
    pub fn is_work(&self) -> bool {
        !matches!(
            self,
            Self::Rest
                | Self::Sleep(_)
                | Self::LookForProvider
                | Self::Summarise
                | Self::RunUserCommand(Purpose::Typed, _)
                | Self::FinishRewind(_)
                | Self::FinishApply(_)
                | Self::FreeLandedWorktree
                | Self::RemoveWorktree(_)
        )
    }
}

/// How a session's work stops.
#[derive(Debug, Clone, PartialEq)]
pub struct WorkStop {
    /// Where the goal will stand. `None` for the end of a chat's turn.
    pub standing: Option<Standing>,
    /// False if the work is done, or waits only for a person's input.
    pub has_failed: bool,
    /// Why it stops, in words.
    pub detail: Option<String>,
}
