//! What every crate of the daemon that does I/O stands on: the clock, safe file writes, programs and redaction.

pub mod clock;
mod content_id;
pub mod durable;
pub mod errors;
#[cfg_attr(unix, path = "files/unix.rs")]
#[cfg_attr(windows, path = "files/windows.rs")]
pub mod files;
pub mod paths;
pub mod programs;
mod redaction;
mod tasks;
pub mod terminal_output;
pub mod variables;

pub use content_id::content_id;
pub use redaction::Redactor;
pub use tasks::{blocking, lock};
