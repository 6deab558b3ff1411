//! The size of a model's window, and the sizes that follow from it.

use crate::prompt::CacheRates;

/// The estimate until a provider has counted. Code is about this dense, and prose less.
pub(super) const DEFAULT_TOKENS_PER_BYTE: f64 = 0.3;
const MIN_OUTPUT_CAP: usize = 1500;
const MAX_OUTPUT_CAP: usize = 40_000;

/// What is known of the model that the next request goes to.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct WindowLimits {
    /// The size of its window in tokens, if that is known.
    pub window: Option<u64>,
    /// What the request sets aside for the reply.
    pub reply_tokens: u64,
    /// How much of the window may fill before the prompt is made to shrink, from 0 to 1.
    pub ratio: f64,
    /// The prices that rent is reckoned in. Without them, only a full window causes a prune.
    pub rates: Option<CacheRates>,
}

/// The most bytes that one tool output may have: about an eighth of the window.
pub fn output_cap(window: Option<u64>) -> usize {
    window
        .map_or(usize::MAX, |tokens| (tokens as f64 / DEFAULT_TOKENS_PER_BYTE / 8.0) as usize)
        .clamp(MIN_OUTPUT_CAP, MAX_OUTPUT_CAP)
}

/// About how long a text of this many tokens is.
pub fn estimated_bytes(tokens: u64) -> usize {
    (tokens as f64 / DEFAULT_TOKENS_PER_BYTE) as usize
}
