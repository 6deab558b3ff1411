//! Chooses what must be done to a session's prompt before its next request, and makes the events for that.

use reasonix_proto::{
    EventKind,
    context::{Fill, PruneReason, Stub},
    event::{Finish, Reply},
    review::TodoStatus,
};

use super::Session;
use crate::{
    goal::Explanation,
    host_text,
    prompt::Prompt,
    window::{ByteLimits, MIN_TOKENS_PER_BYTE, WindowLimits, output_cap},
};

/// After this many summaries with hardly a step between them, the window is taken to be too small.
const MAX_SUMMARIES_IN_A_ROW: u32 = 3;
/// A summary that failed is tried again after this many steps, unless the provider refuses the prompt as too long.
const STEPS_AFTER_FAILURE: u32 = 8;
const MAX_SUMMARY_FAILURES: u32 = 3;
const MAX_LISTED_FILES: usize = 200;

/// What must happen before the next request.
#[derive(Debug, Clone, PartialEq)]
pub enum PromptUpkeep {
    /// The prompt can be sent as it is.
    Nothing,
    /// These stubs must take the place of their outputs.
    Prune(PruneReason, Vec<Stub>),
    /// The model must be asked for a summary.
    Summarise,
    /// The prompt cannot be made to fit, so the work must stop.
    Stop(Explanation),
}

impl Session {
    /// What the prompt needs before it goes to a model with these limits. Ask again once that has been done.
    pub fn upkeep(&self, limits: &WindowLimits) -> PromptUpkeep {
        let (usage, prompt) = (&self.context_usage, &self.prompt);
        let ByteLimits { soft, hard } = usage.byte_limits(limits);
        let size = prompt.bytes();

        if size <= soft {
            let stubs = limits.rates.map(|rates| prompt.stubs_paid_for(rates)).unwrap_or_default();
            return if stubs.is_empty() {
                PromptUpkeep::Nothing
            } else {
                PromptUpkeep::Prune(PruneReason::Rent, stubs)
            };
        }
        // A prune costs a cache miss, so it must buy room for more than a few steps.
        let prune = prompt.least_relevant(soft / 4, size - soft / 2);
        if size - prune.saved_bytes <= soft / 6 * 5 {
            return PromptUpkeep::Prune(PruneReason::Pressure, prune.stubs);
        }

        let was_refused = usage.refused_bytes.is_some_and(|refused| size >= refused);
        let summaries_are_futile =
            usage.summaries_in_a_row >= MAX_SUMMARIES_IN_A_ROW && prompt.prefix_bytes() > soft / 2;
        if summaries_are_futile || was_refused && prompt.prefix_bytes() > soft {
            return PromptUpkeep::Stop(self.explain_no_room(limits));
        }
        let steps_since_summary = usage.last_summary_step.map_or(u32::MAX, |step| self.steps.saturating_sub(step));
        let may_summarise = if was_refused {
            usage.summary_failures < MAX_SUMMARY_FAILURES
        } else if usage.summary_failures == 0 {
            steps_since_summary > 0 && prompt.has_reply()
        } else {
            steps_since_summary >= STEPS_AFTER_FAILURE
        };
        if may_summarise {
            return PromptUpkeep::Summarise;
        }

        let last_resort = prompt.least_relevant(0, size - soft);
        if size > hard && last_resort.saved_bytes > 0 {
            PromptUpkeep::Prune(PruneReason::Pressure, last_resort.stubs)
        } else if was_refused {
            PromptUpkeep::Stop(self.explain_no_room(limits))
        } else {
            // The estimate may be wrong, and the server will say if it is not.
            PromptUpkeep::Nothing
        }
    }

    /// The event for [`PromptUpkeep::Prune`].
    pub fn prune_event(&self, reason: PruneReason, mut stubs: Vec<Stub>) -> EventKind {
        let folded = self.prompt.fold(&mut stubs);
        EventKind::Pruned { reason, stubs, folded }
    }

    fn explain_no_room(&self, limits: &WindowLimits) -> Explanation {
        let window = limits.window.map(|tokens| format!(" of {tokens} tokens")).unwrap_or_default();
        let refusal = self.retry.as_ref().map(|retry| format!(". {}", retry.failure.message)).unwrap_or_default();
        match &self.context_usage.summary_failure {
            Some(failure) if self.context_usage.summary_failures > 0 => Explanation::new(
                format!(
                    "the conversation does not fit the model's window{window}, and cannot be summarised: {failure}{refusal}"
                ),
                format!("Try `rx session compact {}`, or another model.", self.id),
            ),
            _ => Explanation::new(
                format!(
                    "the fixed context (system text, tools and instructions, about {} tokens) does not fit the model's window{window} with room to work{refusal}",
                    self.context_usage.tokens(self.prompt.prefix_bytes())
                ),
                "Give the model a larger context window, or shorten the instruction files and start a new session.",
            ),
        }
    }

    /// The prompt that asks the model for a summary. `guidance` is added to the focus that a person gave.
    pub fn summary_request(&self, limits: &WindowLimits, guidance: &str) -> Prompt {
        let ByteLimits { soft, hard } = self.context_usage.byte_limits(limits);
        let length = (soft / 60).clamp(100, 1500);
        let wanted_focus = self.context_usage.wanted_summary.as_ref().and_then(|wanted| wanted.focus.as_deref());
        let focus = [wanted_focus.unwrap_or_default(), guidance].join("\n");
        let request = host_text::ask_for_summary(length, Some(focus.trim()).filter(|focus| !focus.is_empty()));
        // Room is left for the summary itself.
        let max_bytes = hard.saturating_sub(length * 4).max(self.prompt.prefix_bytes() + 2000);
        self.prompt.with_summary_request(request, max_bytes)
    }

    /// The event for the reply to [`Self::summary_request`]: the summary with what is carried over, or its failure.
    pub fn summary_event(&self, limits: &WindowLimits, reply: Reply) -> EventKind {
        if let Some(why) = why_not_a_summary(&reply) {
            return EventKind::SummaryFailed { why: why.into(), charge: Some(reply.charge) };
        }
        let limit = self.context_usage.byte_limits(limits).soft;
        let room = (limit.saturating_sub(self.prompt.prefix_bytes()) / 4).max(2000);
        let keep_from = self.prompt.tail_start(limit);
        let files: Vec<String> = self.changed.paths().into_iter().collect();
        let open_todos = self.todos.iter().filter(|todo| todo.status != TodoStatus::Completed);
        let mut parts = vec![
            host_text::SUMMARY_FOLLOWS.into(),
            format!("<summary>\n{}\n</summary>", host_text::abridge(reply.text.trim(), room)),
        ];
        parts.extend(self.prompt.carried_over(keep_from, room));
        parts.extend(host_text::changed_files(&files, MAX_LISTED_FILES.max(room / 100)));
        parts.extend(host_text::open_todos(open_todos.map(|todo| todo.content.as_str())));
        EventKind::Summarised { text: parts.join("\n\n"), keep_from, charge: reply.charge }
    }

    /// The most bytes that each output of the present step may have.
    pub fn output_cap(&self) -> usize {
        let usage = &self.context_usage;
        let learned_window = usage.refused_bytes.map(|bytes| usage.tokens(bytes));
        // The outputs of one step share twice what one may have, or they could not all be read before a summary.
        let share =
            |window: Option<u64>| output_cap(window.map(|tokens| tokens * 2 / usage.calls_in_last_reply.max(2) as u64));
        share(usage.window).min(share(learned_window))
    }

    /// Whether a count of the last request's tokens is too low for all of it to have been read.
    pub fn seems_truncated(&self, counted_tokens: u64) -> bool {
        // Images are left out, since a provider may count next to nothing for one.
        let text_bytes = self.context_usage.last_request_bytes.saturating_sub(self.prompt.image_bytes());
        counted_tokens > 0 && (counted_tokens as f64) < text_bytes as f64 * MIN_TOKENS_PER_BYTE
    }

    /// How full the window is, for the session's view.
    pub(crate) fn fill(&self) -> Fill {
        let usage = &self.context_usage;
        Fill {
            tokens: usage.tokens(self.prompt.bytes()),
            window: usage.window,
            compacting: usage.wanted_summary.is_some(),
            failure: usage.summary_failure.clone(),
        }
    }
}

fn why_not_a_summary(reply: &Reply) -> Option<&'static str> {
    if !reply.calls.is_empty() {
        return Some("the model made a tool call instead");
    }
    if reply.text.trim().is_empty() {
        return Some("the model's reply had no text");
    }
    match reply.finish {
        Finish::Length | Finish::Filtered => Some("the model's reply was cut off"),
        Finish::Stop => None,
    }
}
