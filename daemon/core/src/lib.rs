//! What a session does next, as pure functions of its log. Nothing here does I/O or reads a clock.
//!
//! The daemon's loop is: [`decide`], do it, append what happened, [`Session::apply`].

pub mod cost;
mod decide;
mod editing;
pub mod goal;
pub mod goal_list;
pub mod history;
pub mod host_text;
mod inputs;
mod labels;
pub mod landing;
pub mod list_cost;
pub mod model_choice;
mod next_step;
pub mod planning;
pub mod policy;
pub mod price;
pub mod prompt;
pub mod queue;
pub mod repair;
pub mod report;
mod retry;
pub mod rewind;
pub mod schedule;
mod session;
mod stall;
pub mod subagents;
pub mod tally;
pub mod test_changes;
#[cfg(test)]
mod tests;
pub mod tool_catalog;
mod user_command;
pub mod verification;
pub mod window;
pub mod worktree_damage;

pub use decide::decide;
pub use editing::GoalChanges;
pub use inputs::{DailyBudget, DecisionInputs, GoalAllowance, GroupBudget, WorktreeCondition};
pub use next_step::{NextStep, WorkStop};
pub use session::{ChangedFiles, PeerSurfaces, PromptUpkeep, SeenByModel, Session};
pub use user_command::{Adjustment, UserCommand, UserMessage};
