//! The methods that add, steer and settle goals.

use std::path::PathBuf;

use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::definition::{Access, Method, MethodSchemas, methods};
use crate::{
    Environment, Goal, SessionId,
    authority::Mode,
    input::Attention,
    landing::LandingReport,
    model::Attachment,
    review::{Diff, Freed, Settlement},
};

methods! {
    fn goal_schemas;

    /// Stores a goal and queues it.
    #[derive(Default)]
    Changes "goal.add": GoalAdd {
        /// What is to be done.
        pub objective: String,
        /// An absolute path. The workspace is its git top level, else the folder itself. `verify` and `setup` run here.
        pub workspace: PathBuf,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
        /// A provider's name, a model's, or `provider/model`. The default is the config's.
        pub model: Option<String>,
        /// How hard the model thinks, in its provider's own words, such as "high".
        pub effort: Option<String>,
        /// Images that go with the message.
        #[serde(default)]
        pub images: Vec<Attachment>,
        /// Other folders to work in. A relative one starts from `workspace`.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub add_dirs: Vec<PathBuf>,
        /// Only read, until a person approves a plan.
        #[serde(default)]
        pub plan: bool,
        /// What runs without asking. The default is the config's.
        pub permission_mode: Option<Mode>,
        /// Refuse what would need approval, and go on.
        pub unattended: Option<bool>,
        /// The most replies of the model. The default is 1000.
        pub max_steps: Option<u32>,
        /// The most to spend, in the currency of the model's price.
        pub budget: Option<f64>,
        /// The most active time, such as "2h".
        pub max_time: Option<String>,
        /// A command that must pass before the goal completes.
        pub verify: Option<String>,
        /// Have a second session review the result. The default is the config's.
        pub review: Option<bool>,
        /// The model that gets one fresh attempt if the goal stalls or gives up. The default is the config's.
        pub escalate: Option<String>,
        /// Higher goes first. The default is 0.
        pub priority: Option<i32>,
        /// A goal that must complete first.
        pub after: Option<SessionId>,
        /// When to start, such as "23:30", "tomorrow 9:00" or "+2h", in the zone that `env` has.
        pub at: Option<String>,
        /// How often to run it again, such as "1d".
        pub every: Option<String>,
        /// Work only in the provider's cheap hours.
        pub off_peak: Option<bool>,
        /// Work in a copy of the project, on a branch of its own.
        pub worktree: Option<bool>,
        /// A command that prepares the worktree.
        pub setup: Option<String>,
        /// The branch, tag or commit that the worktree starts from. The default is what is checked out now.
        pub base: Option<String>,
        /// Start the worktree with the uncommitted work too. That work is never part of the goal's result.
        pub with_changes: Option<bool>,
        /// A branch to land on once it is verified, and to start from. It is made if need be. This implies `worktree`.
        pub land: Option<String>,
        /// The name of a group to join.
        pub group: Option<String>,
    } -> Goal;

    /// One goal.
    Reads "goal.get": GoalGet {
        /// The session.
        pub id: SessionId,
    } -> Goal;

    /// The goals of every workspace, oldest first.
    #[derive(Default)]
    Reads "goal.list": GoalList {
        /// Only this many latest goals, and any that is open or has a worktree to apply.
        pub latest: Option<usize>,
        /// Only the goals of this group, which must exist.
        pub group: Option<String>,
    } -> Vec<Goal>;

    /// Stops a goal where it is, until it is resumed.
    Changes "goal.pause": GoalPause {
        /// The session.
        pub id: SessionId,
    } -> Goal;

    /// Lets a waiting goal go on.
    #[derive(Default)]
    Changes "goal.resume": GoalResume {
        /// The session.
        pub id: SessionId,
        /// Replaces the goal's keys and secret-looking variables.
        pub env: Option<Environment>,
        /// Changes what runs without asking.
        pub permission_mode: Option<Mode>,
        /// Switches the model for the rest of the goal.
        pub model: Option<String>,
        /// A new total of steps.
        pub max_steps: Option<u32>,
        /// A new total of money.
        pub budget: Option<f64>,
        /// A new total of active time, such as "2h".
        pub max_time: Option<String>,
    } -> Goal;

    /// Abandons a goal. Its changes to files stay.
    Changes "goal.cancel": GoalCancel {
        /// The session.
        pub id: SessionId,
    } -> Goal;

    /// Runs the check of a goal that has stopped again, and answers with the verdict. A goal that is at work only takes
    /// the command.
    #[derive(Default)]
    Changes "goal.check": GoalCheck {
        /// The session.
        pub id: SessionId,
        /// The goal's check from now on. The default is the one that it has, or else its `suggested_check`.
        pub verify: Option<String>,
        /// Gives the goal its secret-looking variables again.
        pub env: Option<Environment>,
    } -> Goal;

    /// What a goal or a chat has changed.
    #[derive(Default)]
    Reads "goal.diff": GoalDiff {
        /// The session.
        pub id: SessionId,
        /// Leave the patch out.
        #[serde(default)]
        pub files_only: bool,
        /// Lines of context in the patch. The default is 3.
        pub context: Option<u32>,
        /// Only this file.
        pub path: Option<String>,
        /// Give each file that is not UTF-8 text as a binary patch, so that `git apply` takes all of it.
        #[serde(default)]
        pub exact: bool,
        /// Show the first attempt of a goal that was escalated.
        #[serde(default)]
        pub first_attempt: bool,
    } -> Diff;

    /// Puts goals in the landing queue, which makes each one commit on a branch. `goal.wait_for_landing` follows them.
    #[derive(Default)]
    Changes "goal.land": GoalLand {
        /// The goals to land, whatever their verdicts.
        #[serde(default)]
        pub ids: Vec<SessionId>,
        /// An absolute path. Every verified goal of its workspace lands too.
        pub all_in: Option<PathBuf>,
        /// Every verified goal of this group lands too.
        pub group: Option<String>,
        /// The branch, which is made if need be. The default is the one that each goal started from.
        pub into: Option<String>,
        /// Push each goal's own branch and open a pull request, and move no branch of the user's.
        #[serde(default)]
        pub pr: bool,
        /// Only merge, and say what would happen.
        #[serde(default)]
        pub dry_run: bool,
        /// The environment for git, its hooks and `gh`, and for the keys of a goal that is handed back.
        pub env: Option<Environment>,
    } -> Vec<LandingReport>;

    /// What has come of these goals, once the landing queue has dealt with them.
    Reads "goal.wait_for_landing": GoalLandingWait {
        /// The goals.
        pub ids: Vec<SessionId>,
        /// Also wait for those that are handed back.
        #[serde(default)]
        pub for_returned: bool,
    } -> Vec<LandingReport>;

    /// Merges a worktree's changes into the user's checkout, uncommitted, or changes nothing.
    Changes "goal.apply": GoalApply {
        /// The session.
        pub id: SessionId,
    } -> Settlement;

    /// Drops a goal's changes, abandoning it if it has not ended.
    Changes "goal.discard": GoalDiscard {
        /// The session.
        pub id: SessionId,
    } -> Settlement;

    /// Brings back the work of a goal that was discarded or removed.
    Changes "goal.restore": GoalRestore {
        /// The session.
        pub id: SessionId,
    } -> Settlement;

    /// Deletes for good what is kept of a goal that was discarded or removed.
    Changes "goal.purge": GoalPurge {
        /// The session.
        pub id: SessionId,
    } -> Freed;

    /// The goals that need a person, as soon as they are others than `known`.
    Reads "goal.attention": GoalAttention {
        /// The last answer. Without one, it answers at once.
        pub known: Option<Attention>,
    } -> Attention;
}
