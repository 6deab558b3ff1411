//! A session's dealings with the outside while it works: it stores and shows its events, and takes requests.

mod commands;
mod forms;
mod notifications;
mod session_control;

pub(crate) use commands::refusal_while_at_work;
pub(crate) use session_control::{Interrupted, POLL_INTERVAL, SessionControl};
