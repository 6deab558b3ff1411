//! What a session has learned of its prompt's size, and how its summaries have gone.

use reasonix_proto::{
    EventKind,
    cost::Charge,
    event::{Fault, Reply},
};

use super::limits::{DEFAULT_TOKENS_PER_BYTE, WindowLimits};
use crate::prompt::Prompt;

/// No tokenizer does better on a whole prompt, so a lower count means that the server dropped part of it.
pub(crate) const MIN_TOKENS_PER_BYTE: f64 = 1.0 / 7.0;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct ContextUsage {
    /// The density of the prompt, as a provider last counted it.
    measured_tokens_per_byte: Option<f64>,
    /// The window of the model that was last asked.
    pub(crate) window: Option<u64>,
    pub(crate) last_request_bytes: usize,
    pub(crate) request: RequestState,
    /// The size of the smallest request that was refused as too long since a person stepped in.
    pub(crate) refused_bytes: Option<usize>,
    pub(crate) calls_in_last_reply: usize,
    /// Whether the last request was one for a summary.
    pub(crate) is_summarising: bool,
    /// A person's wish for a summary, until it is met or fails.
    pub(crate) wanted_summary: Option<WantedSummary>,
    /// The step of the last summary, or of the last attempt at one.
    pub(crate) last_summary_step: Option<u32>,
    /// How many summaries have come with hardly a step between them.
    pub(crate) summaries_in_a_row: u32,
    /// How many attempts at a summary have failed since one last worked.
    pub(crate) summary_failures: u32,
    /// Why the last attempt failed.
    pub(crate) summary_failure: Option<String>,
}

/// What has become of the last request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum RequestState {
    #[default]
    Over,
    InFlight,
    /// A crash has cut it off.
    Lost,
}

/// A summary that a person has asked for.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct WantedSummary {
    /// What it should dwell on.
    pub(crate) focus: Option<String>,
}

/// Sizes of the prompt, in bytes.
pub(crate) struct ByteLimits {
    /// Above this, the prompt is made to shrink.
    pub(crate) soft: usize,
    /// Above this, the provider would probably refuse it.
    pub(crate) hard: usize,
}

impl ContextUsage {
    /// Takes in an event that has already been applied to `prompt`.
    pub(crate) fn apply(&mut self, event: &EventKind, prompt: &Prompt, step: u32) {
        self.request = match (event, self.request) {
            (EventKind::ModelAsked { .. } | EventKind::SummaryAsked { .. }, _) => RequestState::InFlight,
            (EventKind::DaemonRestarted { crashed: true }, RequestState::InFlight) => RequestState::Lost,
            (
                EventKind::ModelFailed { .. }
                | EventKind::DaemonRestarted { .. }
                | EventKind::TurnEnded(_)
                | EventKind::GoalChanged(_),
                RequestState::InFlight,
            )
            | (EventKind::Forked { .. }, _) => RequestState::Over,
            _ if event.charge().is_some() => RequestState::Over,
            (_, unchanged) => unchanged,
        };
        match event {
            // One model's limit says nothing of another's.
            EventKind::ModelChanged { .. } => self.refused_bytes = None,
            EventKind::ModelAsked { window, .. } => {
                self.window = *window;
                self.last_request_bytes = prompt.bytes();
                self.is_summarising = false;
            }
            EventKind::SummaryAsked { bytes } => {
                self.last_request_bytes = *bytes;
                self.is_summarising = true;
            }
            EventKind::StopRequested { .. } if self.wanted_summary.is_some() => {
                self.wanted_summary = None;
                self.summary_failure = Some("it was interrupted".into());
            }
            EventKind::ModelReplied(Reply { charge: Charge { usage, .. }, calls, .. }) => {
                self.calls_in_last_reply = calls.len();
                let measured = usage.map_or(0, |usage| usage.input) as f64 / self.last_request_bytes.max(1) as f64;
                if measured >= MIN_TOKENS_PER_BYTE {
                    self.measured_tokens_per_byte = Some(measured);
                }
            }
            EventKind::ModelFailed { failure, .. } if failure.fault == Fault::Overflow => {
                self.refused_bytes = Some(self.last_request_bytes.min(self.refused_bytes.unwrap_or(usize::MAX)));
            }
            EventKind::CompactRequested { focus } => {
                self.wanted_summary = Some(WantedSummary { focus: focus.clone() });
                self.summary_failure = None;
            }
            EventKind::Summarised { .. } => {
                let follows_another = self.last_summary_step.is_some_and(|last| step <= last + 1);
                self.summaries_in_a_row = if follows_another { self.summaries_in_a_row + 1 } else { 1 };
                self.wanted_summary = None;
                self.last_summary_step = Some(step);
                self.summary_failures = 0;
                self.summary_failure = None;
            }
            EventKind::SummaryFailed { why, .. } => {
                self.wanted_summary = None;
                self.last_summary_step = Some(step);
                self.summary_failures += 1;
                self.summary_failure = Some(why.clone());
            }
            _ => {}
        }
    }

    /// Forgets what did not fit, because a person has stepped in and may have given the model more room.
    pub(crate) fn start_afresh(&mut self) {
        self.refused_bytes = None;
        self.last_summary_step = None;
        self.summaries_in_a_row = 0;
        self.summary_failures = 0;
    }

    fn tokens_per_byte(&self) -> f64 {
        self.measured_tokens_per_byte.unwrap_or(DEFAULT_TOKENS_PER_BYTE)
    }

    /// About how many tokens this much of the prompt has.
    pub(crate) fn tokens(&self, bytes: usize) -> u64 {
        (bytes as f64 * self.tokens_per_byte()) as u64
    }

    /// Goes by the model's window, or by a request that was refused if that shows less room.
    pub(crate) fn byte_limits(&self, limits: &WindowLimits) -> ByteLimits {
        let stated =
            limits.window.map(|window| (window - limits.reply_tokens.min(window / 2)) as f64 / self.tokens_per_byte());
        let learned = self.refused_bytes.map(|bytes| bytes as f64 * 0.8);
        let room = stated.unwrap_or(f64::MAX).min(learned.unwrap_or(f64::MAX));
        ByteLimits { soft: (room * limits.ratio) as usize, hard: (room * 0.95) as usize }
    }
}
