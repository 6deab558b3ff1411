//! What is known of the session on screen.

use std::time::Instant;

use reasonix_proto::SessionView;

use super::{daemon::SubscriptionGuard, transcript::TranscriptCells};

#[derive(Default)]
pub struct ChatState {
    /// `None` until a new chat has had its first input.
    pub view: Option<SessionView>,
    pub transcript: TranscriptCells,
    /// How many cells are in the scrollback.
    pub printed_cells: usize,
    /// Whether the transcript lacks earlier events.
    pub is_partial: bool,
    /// The last event whose change the transcript has had.
    pub seq: u64,
    pub subscription: Option<SubscriptionGuard>,
    /// Its subagents that are awaited, and theirs.
    pub subagents: Vec<SessionView>,
    pub busy_since: Option<Instant>,
}

/// Whether the daemon has been asked for the session's view, and has yet to answer.
#[derive(Default, PartialEq)]
pub enum ViewRefresh {
    #[default]
    None,
    Asked,
    /// It has been asked, and events have come since, so it must be asked again.
    Behind,
}
