//! The parts of a session's task that several steps use. Each has its own state, and borrows the control to wait.

mod briefing;
mod gates;
pub(crate) mod hooks;
pub(crate) mod interceptors;
mod peer_tools;
mod stale_files;
mod writes;

pub(crate) use briefing::{Briefing, profiles};
pub(crate) use gates::GateBuilder;
pub(crate) use peer_tools::PeerTools;
pub(crate) use writes::{WorkspaceWrites, change_events};
