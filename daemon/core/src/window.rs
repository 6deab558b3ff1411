//! Keeps the prompt cheap and inside the model's window: measures it, and chooses to prune, summarise or stop.

use reasonix_proto::{
    EventKind,
    context::{Fill, PruneReason, Stub},
    cost::Charge,
    event::{Fault, Finish, Reply},
    review::TodoStatus,
};

use crate::{
    Session,
    goal::Explanation,
    host_text,
    prompt::{CacheRates, Prompt},
};

/// Until a provider has counted. Code is about this dense, and prose less.
const TOKENS_PER_BYTE: f64 = 0.3;
/// No tokenizer does better on a whole prompt, so a lower count means that the server dropped part of it.
const FEWEST_TOKENS_PER_BYTE: f64 = 1.0 / 7.0;
/// Summaries with hardly a step between them, before the window is taken to be too small.
const MAX_FUTILE: u32 = 3;
/// Steps before a summary that failed is tried again, unless the window is full.
const STEPS_AFTER_FAILURE: u32 = 8;
const MAX_FAILURES: u32 = 3;
const OUTPUT_BYTES: std::ops::RangeInclusive<usize> = 1500..=40_000;
const MAX_LISTED_FILES: usize = 200;

/// What is known of the model that the next request goes to.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct WindowLimits {
    /// In tokens.
    pub window: Option<u64>,
    /// What the request sets aside for the reply.
    pub reply_tokens: u64,
    /// How much of the window may fill.
    pub ratio: f64,
    /// `None` to prune only under pressure.
    pub rates: Option<CacheRates>,
}

/// What must happen before the next request.
#[derive(Debug, Clone, PartialEq)]
pub enum PromptUpkeep {
    Nothing,
    Prune(PruneReason, Vec<Stub>),
    Summarise,
    /// It cannot be made to fit.
    Stop(Explanation),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ContextUsage {
    per_byte: f64,
    window: Option<u64>,
    /// The size of the last request, and of the smallest that was refused as too long since a person stepped in.
    asked: usize,
    refused: Option<usize>,
    /// How many calls the last reply made.
    calls: usize,
    /// Whether the last request was one for a summary.
    pub summarising: bool,
    /// A person's wish for a summary, with its focus.
    pub wanted: Option<Option<String>>,
    /// The step of the last summary or attempt at one.
    tried_at: Option<u32>,
    futile: u32,
    failures: u32,
    failure: Option<String>,
}

impl Default for ContextUsage {
    fn default() -> Self {
        Self {
            per_byte: TOKENS_PER_BYTE,
            window: None,
            asked: 0,
            refused: None,
            calls: 0,
            summarising: false,
            wanted: None,
            tried_at: None,
            futile: 0,
            failures: 0,
            failure: None,
        }
    }
}

impl ContextUsage {
    pub fn apply(&mut self, event: &EventKind, prompt: &Prompt, step: u32) {
        match event {
            EventKind::ModelAsked { window, .. } => {
                (self.window, self.asked, self.summarising) = (*window, prompt.bytes(), false)
            }
            EventKind::SummaryAsked { bytes } => (self.asked, self.summarising) = (*bytes, true),
            EventKind::StopRequested { .. } if self.wanted.is_some() => {
                (self.wanted, self.failure) = (None, Some("it was interrupted".into()))
            }
            EventKind::ModelReplied(Reply { charge: Charge { usage, .. }, calls, .. }) => {
                self.calls = calls.len();
                let measured = usage.map_or(0, |usage| usage.input) as f64 / self.asked.max(1) as f64;
                self.per_byte = if measured < FEWEST_TOKENS_PER_BYTE { self.per_byte } else { measured };
            }
            EventKind::ModelFailed { failure, .. } if failure.fault == Fault::Overflow => {
                self.refused = Some(self.asked.min(self.refused.unwrap_or(usize::MAX)));
            }
            EventKind::CompactRequested { focus } => (self.wanted, self.failure) = (Some(focus.clone()), None),
            EventKind::Summarised { .. } => {
                self.futile = if self.tried_at.is_some_and(|at| step <= at + 1) { self.futile + 1 } else { 1 };
                (self.wanted, self.tried_at, self.failures, self.failure) = (None, Some(step), 0, None);
            }
            EventKind::SummaryFailed { why, .. } => {
                (self.wanted, self.tried_at, self.failure) = (None, Some(step), Some(why.clone()));
                self.failures += 1;
            }
            _ => {}
        }
    }

    /// A person may have given the model more room.
    pub fn start_afresh(&mut self) {
        (self.refused, self.tried_at, self.futile, self.failures) = (None, None, 0, 0);
    }

    pub fn tokens(&self, bytes: usize) -> u64 {
        (bytes as f64 * self.per_byte) as u64
    }

    /// In bytes: where pressure begins, and the most that can be sent.
    fn limits(&self, fit: &WindowLimits) -> (usize, usize) {
        let room = fit.window.map(|window| (window - fit.reply_tokens.min(window / 2)) as f64 / self.per_byte);
        let learned = self.refused.map(|bytes| bytes as f64 * 0.8);
        let most = room.unwrap_or(f64::MAX).min(learned.unwrap_or(f64::MAX));
        ((most * fit.ratio) as usize, (most * 0.95) as usize)
    }
}

/// The most bytes that one tool output may have: about an eighth of the window.
pub fn output_cap(window: Option<u64>) -> usize {
    window
        .map_or(usize::MAX, |tokens| (tokens as f64 / TOKENS_PER_BYTE / 8.0) as usize)
        .clamp(*OUTPUT_BYTES.start(), *OUTPUT_BYTES.end())
}

/// About how long a text of this many tokens is.
pub fn bytes_of(tokens: u64) -> usize {
    (tokens as f64 / TOKENS_PER_BYTE) as usize
}

impl Session {
    pub fn upkeep(&self, fit: &WindowLimits) -> PromptUpkeep {
        let (gauge, prompt) = (&self.context_usage, &self.prompt);
        let ((limit, most), size) = (gauge.limits(fit), prompt.bytes());

        if size <= limit {
            let paid = fit.rates.map(|rates| prompt.paid_for(rates)).filter(|stubs| !stubs.is_empty());
            return paid.map_or(PromptUpkeep::Nothing, |stubs| PromptUpkeep::Prune(PruneReason::Rent, stubs));
        }
        // A prune costs a miss, so it must buy room for more than a few steps.
        let (stubs, gain) = prompt.least_relevant(limit / 4, size - limit / 2);
        if size - gain <= limit / 6 * 5 {
            return PromptUpkeep::Prune(PruneReason::Pressure, stubs);
        }
        let was_refused = gauge.refused.is_some_and(|refused| size >= refused);
        if gauge.futile >= MAX_FUTILE && prompt.fixed_bytes() > limit / 2 || was_refused && prompt.fixed_bytes() > limit
        {
            return PromptUpkeep::Stop(self.no_room(fit));
        }
        let since = gauge.tried_at.map_or(u32::MAX, |at| self.steps.saturating_sub(at));
        let may_summarise = match gauge.failures {
            _ if was_refused => gauge.failures < MAX_FAILURES,
            0 => since > 0 && prompt.has_reply(),
            _ => since >= STEPS_AFTER_FAILURE,
        };
        match prompt.least_relevant(0, size - limit) {
            _ if may_summarise => PromptUpkeep::Summarise,
            (stubs, 1..) if size > most => PromptUpkeep::Prune(PruneReason::Pressure, stubs),
            _ if was_refused => PromptUpkeep::Stop(self.no_room(fit)),
            // The estimate may be wrong, and the server will say if it is not.
            _ => PromptUpkeep::Nothing,
        }
    }

    /// The event for [`PromptUpkeep::Prune`].
    pub fn pruned(&self, reason: PruneReason, mut stubs: Vec<Stub>) -> EventKind {
        let folded = self.prompt.fold(&mut stubs);
        EventKind::Pruned { reason, stubs, folded }
    }

    fn no_room(&self, fit: &WindowLimits) -> Explanation {
        let window = fit.window.map(|tokens| format!(" of {tokens} tokens")).unwrap_or_default();
        let said = self.retry.as_ref().map(|setback| format!(". {}", setback.failure.message)).unwrap_or_default();
        match &self.context_usage.failure {
            Some(failure) if self.context_usage.failures > 0 => Explanation::new(
                format!(
                    "the conversation does not fit the model's window{window}, and cannot be summarised: {failure}{said}"
                ),
                format!("Try `rx session compact {}`, or another model.", self.id),
            ),
            _ => Explanation::new(
                format!(
                    "the fixed context (system text, tools and instructions, about {} tokens) does not fit the model's window{window} with room to work{said}",
                    self.context_usage.tokens(self.prompt.fixed_bytes())
                ),
                "Give the model a larger context window, or shorten the instruction files and start a new session.",
            ),
        }
    }

    pub fn summary_request(&self, fit: &WindowLimits, guidance: &str) -> Prompt {
        let (limit, most) = self.context_usage.limits(fit);
        let length = (limit / 60).clamp(100, 1500);
        let focus = [self.context_usage.wanted.clone().flatten().unwrap_or_default().as_str(), guidance].join("\n");
        let request = host_text::ask_for_summary(length, Some(focus.trim()).filter(|focus| !focus.is_empty()));
        // Room is left for the summary itself.
        self.prompt.asking(request, most.saturating_sub(length * 4).max(self.prompt.fixed_bytes() + 2000))
    }

    /// What becomes of the reply to [`Self::summary_request`].
    pub fn summarised(&self, fit: &WindowLimits, Reply { text, calls, finish, charge, .. }: Reply) -> EventKind {
        let fault = match finish {
            _ if !calls.is_empty() => "the model made a tool call instead",
            _ if text.trim().is_empty() => "the model's reply had no text",
            Finish::Length | Finish::Filtered => "the model's reply was cut off",
            Finish::Stop => "",
        };
        if !fault.is_empty() {
            return EventKind::SummaryFailed { why: fault.into(), charge: Some(charge) };
        }
        let limit = self.context_usage.limits(fit).0;
        let room = (limit.saturating_sub(self.prompt.fixed_bytes()) / 4).max(2000);
        let keep_from = self.prompt.tail(limit);
        let files: Vec<String> = self.changed.paths().into_iter().collect();
        let open = self.todos.iter().filter(|todo| todo.status != TodoStatus::Completed);
        let parts = [
            vec![
                host_text::SUMMARY_FOLLOWS.into(),
                format!("<summary>\n{}\n</summary>", host_text::abridge(text.trim(), room)),
            ],
            self.prompt.carried(keep_from, room),
            Vec::from_iter(host_text::changed_files(&files, MAX_LISTED_FILES.max(room / 100))),
            Vec::from_iter(host_text::open_todos(open.map(|todo| todo.content.as_str()))),
        ];
        EventKind::Summarised { text: parts.concat().join("\n\n"), keep_from, charge }
    }

    pub fn output_cap(&self) -> usize {
        let learned = self.context_usage.refused.map(|bytes| self.context_usage.tokens(bytes));
        // The outputs of one step share twice what one may have, or they could not all be read before a summary.
        let share =
            |window: Option<u64>| output_cap(window.map(|tokens| tokens * 2 / self.context_usage.calls.max(2) as u64));
        share(self.context_usage.window).min(share(learned))
    }

    /// Whether a count of the last request's tokens is too low for all of it to have been read.
    pub fn seems_truncated(&self, counted: u64) -> bool {
        // An image may cost next to nothing.
        let text = self.context_usage.asked.saturating_sub(self.prompt.image_bytes());
        counted > 0 && (counted as f64) < text as f64 * FEWEST_TOKENS_PER_BYTE
    }

    pub(crate) fn fill(&self) -> Fill {
        let ContextUsage { window, wanted, failure, .. } = &self.context_usage;
        Fill {
            tokens: self.context_usage.tokens(self.prompt.bytes()),
            window: *window,
            compacting: wanted.is_some(),
            failure: failure.clone(),
        }
    }
}
