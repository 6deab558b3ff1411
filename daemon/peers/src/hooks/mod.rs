//! Runs the user's hooks. They are the user's own programs, so they run outside the sandbox.

mod claude;
mod run;

pub use claude::context_for_model;
pub use run::{HookResults, HookRun};
