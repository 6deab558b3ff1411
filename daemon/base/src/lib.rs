//! What every crate of the daemon that does I/O builds on: the clock, safe file writes, finding programs, and keeping
//! provider keys out of text.

pub mod clock;
mod content_id;
pub mod durable;
pub mod errors;
pub mod files;
pub mod paths;
pub mod programs;
mod redaction;
pub mod secrets;
mod tasks;
pub mod terminal_output;
pub mod trees;
mod umask;
pub mod variables;

pub use content_id::content_id;
pub use redaction::Redactor;
pub use tasks::{blocking, lock};
pub use umask::Umask;
