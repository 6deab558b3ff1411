//! One file for each thing that `decide` can ask for, and for what a person can ask of a session that has stopped.
//!
//! A step that needs several parts is a struct of borrows, which names exactly what the step uses.

mod apply;
mod call;
mod check;
mod check_files;
pub(crate) mod escalate;
mod gate_passage;
mod idle;
pub(crate) mod inputs;
mod make_worktree;
mod merge_branch;
mod model_request;
pub(crate) mod queueing;
mod recovery;
mod refresh;
mod rewind;
mod settle;
mod start_subagent;
mod supervise;
mod worktree;

pub(crate) use call::CallStep;
pub(crate) use check::CheckStep;
pub(crate) use gate_passage::GatePassage;
pub(crate) use idle::{Idle, LONGEST_SLEEP, StepResult};
pub(crate) use model_request::{ModelRequestStep, RequestState};
pub use recovery::account_for_lost_call;
pub(crate) use rewind::RewindStep;
pub(crate) use settle::SettleStep;
pub(crate) use start_subagent::SubagentStarter;
pub(crate) use supervise::SupervisionStep;
pub(crate) use worktree::WorktreeStep;
