//! The decisions of the landing queue.
//!
//! - `progress` is one goal's way to a branch, as its own log has it.
//! - [`next_for_stack`] says which check to run on a stack of merged goals, and which goal a failure is put down to.
//! - [`message`] has the words of a goal's commit and of its pull request.

pub mod message;
mod progress;
mod stack;

pub use progress::{LandingCommand, LandingProgress, Obstacle};
pub use stack::{StackStep, StackedCheck, next_for_stack};
