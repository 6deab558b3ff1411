//! The methods that add, steer and settle goals.

use std::path::PathBuf;

use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::definition::{Access, Method, MethodSchemas, methods};
use crate::{
    Environment, Goal, SessionId, SessionView,
    authority::Mode,
    goal::Predecessors,
    input::Attention,
    landing::LandingReport,
    list::AddedList,
    model::Attachment,
    report::Report,
    review::{Diff, Freed, ReviewComment, Settlement},
};

methods! {
    fn goal_schemas;

    /// Stores a goal and queues it.
    #[derive(Default)]
    Changes "goal.add": GoalAdd {
        /// What is to be done.
        #[serde(default)]
        #[schemars(!default)]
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
        /// The goals that must complete first. A worktree goal starts from all their results.
        pub after: Option<Predecessors>,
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
        /// The most that the whole group may spend, with what it has spent already.
        pub group_budget: Option<f64>,
    } -> Goal;

    /// Stores a goal for each item of a list, all or none. An item is not added again while its goal is open.
    #[derive(Default)]
    Changes "goal.add_list": GoalAddList {
        /// The list, as Markdown, plain text, JSON or JSON Lines.
        pub list: String,
        /// The name of its file, which errors and a new group are named after.
        pub name: Option<String>,
        /// The parameters of every goal, which an item's own replace. `objective` is not used, and `worktree` is true by default.
        pub each: GoalAdd,
        /// The environment for commands and keys, in place of that in `each`. The default is the daemon's.
        pub env: Option<Environment>,
        /// Only say what would be added, and what that can cost.
        #[serde(default)]
        pub dry_run: bool,
    } -> AddedList;

    /// Changes a goal, even one that is at work. A completed goal goes back to work for a new objective.
    #[derive(Default)]
    Changes "goal.edit": GoalEdit {
        /// The session.
        pub id: SessionId,
        /// What is to be done instead.
        pub objective: Option<String>,
        /// Its check from now on.
        pub verify: Option<String>,
        /// A new total of steps.
        pub max_steps: Option<u32>,
        /// A new total of money.
        pub budget: Option<f64>,
        /// A new total of active time, such as "2h".
        pub max_time: Option<String>,
        /// Higher goes first.
        pub priority: Option<i32>,
        /// Replaces the goal's keys and secret-looking variables.
        pub env: Option<Environment>,
    } -> Goal;

    /// Starts a goal that has stopped afresh, and answers with the new goal. The old one is cancelled if it is open, and
    /// the work in its worktree is discarded.
    #[derive(Default)]
    Changes "goal.retry": GoalRetry {
        /// The session.
        pub id: SessionId,
        /// Another objective.
        pub objective: Option<String>,
        /// Another model.
        pub model: Option<String>,
        /// Another set-up command.
        pub setup: Option<String>,
        /// Another total of steps.
        pub max_steps: Option<u32>,
        /// Another total of money.
        pub budget: Option<f64>,
        /// Another total of active time, such as "2h".
        pub max_time: Option<String>,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
    } -> Goal;

    /// Sets the most that a group may spend, with what it has spent already. It resumes no goal.
    Changes "budget.group": GroupBudgetSet {
        /// The group, which must exist.
        pub group: String,
        /// The amount, in the currency of its models' prices.
        pub amount: f64,
    } -> f64;

    /// Goals sorted by what a person should do about each.
    #[derive(Default)]
    Reads "report.get": ReportGet {
        /// Only the goals of this group.
        pub group: Option<String>,
        /// Only those that have moved since this time, such as "8h" or "22:00". The default is all of a group, or else
        /// the last 24 hours and every goal that is still open or needs a person.
        pub since: Option<String>,
        /// The environment that has the time zone.
        pub env: Option<Environment>,
    } -> Report;

    /// Keeps a comment on a line of a goal's or a chat's diff, in place of any that the line has. An empty text deletes it.
    Changes "review.comment": ReviewCommentSet {
        /// The session.
        pub id: SessionId,
        /// The comment.
        pub comment: ReviewComment,
    } -> SessionView;

    /// Sends a session its comments as one message, and deletes them.
    #[derive(Default)]
    Changes "review.send": ReviewSend {
        /// The session.
        pub id: SessionId,
        /// Words on the whole, which go before the comments.
        pub text: Option<String>,
        /// Replaces the session's keys and secret-looking variables.
        pub env: Option<Environment>,
    } -> SessionView;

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
        /// With `latest`, only this many of the older goals that are queued.
        pub max_queued: Option<usize>,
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
        /// A new total of money for the goal's group.
        pub group_budget: Option<f64>,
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
