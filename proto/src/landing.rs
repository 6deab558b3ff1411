//! A goal's way onto a branch of the user's, and what has become of its changes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{SessionId, growing::growing_enum};

growing_enum! {
    /// What has become of a goal's changes.
    pub enum ChangesOutcome as "snake_case" {
        /// They are only in its worktree and on its own branch.
        Pending,
        /// They are in the user's files, and not committed.
        Applied,
        /// They are on a branch of the user's.
        Landed,
        /// They were dropped.
        Discarded,
    }
}

/// Where a goal stands on its way to a branch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Landing {
    /// The branch, without `refs/heads/`.
    pub branch: String,
    /// How far it is.
    pub stage: LandingStage,
    /// Why it was handed back, or why it has stopped.
    pub detail: Option<String>,
    /// How often it has been handed back.
    pub returns: u32,
    /// The files that conflicted when it was last handed back.
    pub conflicts: Vec<String>,
    /// What the model said of its work before it was first handed back, which is the body of its commit.
    pub summary: Option<String>,
    /// The move of the branch that is under way.
    pub prepared: Option<PreparedLanding>,
}

growing_enum! {
    /// How far a goal is on its way to a branch.
    pub enum LandingStage as "snake_case" {
        /// It joins the queue once it is verified.
        Wanted,
        /// It is in the queue.
        Queued,
        /// It was handed back, and joins the queue again once it is verified.
        Returned,
        /// It cannot land until a person does something, and asks again.
        Stopped,
    }
}

/// A goal's part in a move of a branch, which is logged before that move.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PreparedLanding {
    /// The goal's own latest commit.
    pub tip: String,
    /// The commit that has its work on the branch.
    pub commit: String,
    /// That commit's parent.
    pub parent: String,
    /// Where the branch is. Null if it is yet to be made.
    pub from: Option<String>,
    /// Where the branch goes, with all the goals that land together.
    pub to: String,
}

/// Where a goal's work is on a branch of the user's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LandedWork {
    /// The branch, without `refs/heads/`.
    pub branch: String,
    /// The commit on it that has the work.
    pub commit: String,
    /// That commit's parent, if the host made it. Null for work that the user took by hand.
    pub parent: Option<String>,
    /// The goal's own commit up to which its work is there.
    pub tip: String,
}

/// A pull request that has a goal's branch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PullRequest {
    /// Its address.
    pub url: String,
    /// The commit that was last pushed.
    pub pushed: String,
}

/// What has come of asking for one goal to land.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LandingReport {
    /// The goal.
    pub id: SessionId,
    /// The subject of its commit.
    pub subject: String,
    /// What has come of it.
    pub result: LandingResult,
    /// The branch that it is for.
    pub branch: Option<String>,
    /// Its commit on that branch.
    pub commit: Option<String>,
    /// The address of its pull request.
    pub url: Option<String>,
    /// Why it has not landed.
    pub detail: Option<String>,
}

growing_enum! {
    /// What has come of asking for a goal to land.
    pub enum LandingResult as "snake_case" {
        /// It is on the branch.
        Landed,
        /// It has a pull request.
        Proposed,
        /// In a dry run: it merges, and would land if the checks pass.
        WouldLand,
        /// It has no changes.
        Empty,
        /// It is still in the queue.
        Queued,
        /// It was handed back, and lands by itself once it is verified again.
        Returned,
        /// It does not land unless a person does something.
        Left,
    }
}

impl LandingResult {
    /// Whether nothing is left to do about the goal.
    pub fn is_done(self) -> bool {
        matches!(self, Self::Landed | Self::Proposed | Self::WouldLand | Self::Empty)
    }
}

/// A file of the user's that an apply writes or removes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AppliedFile {
    /// The file, relative to the workspace.
    pub path: String,
}

/// The user's files before and after an apply, as trees in their repository.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AppliedTrees {
    /// The files as they were, with the user's uncommitted work.
    pub from: String,
    /// The same, with the goal's changes merged in.
    pub to: String,
}
