//! A loaded session's task.

mod at_rest;
mod session_task;
mod wiring;

pub use wiring::SessionTask;
