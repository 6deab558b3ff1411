//! The charge for one request: its cost, what caching and pruning saved, and why the cache missed.

use jiff::Timestamp;
use reasonix_proto::{
    cost::{Charge, Miss, MissCause, Saved},
    money::Usage,
};

use super::Session;
use crate::{
    cost::{RequestProgress, charge_aside},
    price::Price,
    window::RequestState,
};

/// A smaller miss is not reported. Providers cache in blocks, and some cache nothing shorter than this.
const MIN_MISS_TOKENS: u64 = 1024;

impl Session {
    /// The charge for a request with the prompt as it is now, sent at `time`.
    pub fn charge(&self, model: String, price: Option<&Price>, reported: &Charge, time: Timestamp) -> Charge {
        let usage = reported.usage.filter(|_| !reported.is_estimate);
        let miss = usage.and_then(|usage| self.cache_miss(&model, usage));
        let cached = usage.and_then(|usage| usage.cached);
        let saved = price.zip(cached).map(|(price, cached)| self.savings(price, cached, miss.as_ref(), time));
        Charge { saved, miss, ..charge_aside(model, price, reported, time) }
    }

    /// What stands for the provider's report on a request that ended at `progress`. Usage that came is kept, and the
    /// rest is estimated from the sizes of the prompt and of the output.
    pub fn estimate(&self, model: &str, progress: RequestProgress) -> Charge {
        let output = self.context_usage.tokens(progress.output_bytes);
        let usage = match progress.usage {
            Some(usage) if usage.output * 4 >= output => usage,
            // Some providers count the output only at its end.
            Some(usage) => Usage { output, ..usage },
            None => {
                let input = self.context_usage.tokens(self.context_usage.last_request_bytes);
                let earlier =
                    self.sent.by_model.get(model).filter(|sent| sent.epoch == self.prompt.epoch && sent.reports_cache);
                Usage { input, cached: earlier.map(|sent| sent.tokens.min(input)), written: None, output }
            }
        };
        Charge { usage: Some(usage), is_estimate: Some(usage) != progress.usage, ..Charge::default() }
    }

    /// Whether the session's pauses have been such that Anthropic's long cache lifetime is the cheaper.
    pub fn favours_long_cache_lifetime(&self) -> bool {
        self.pauses.favour_long_lifetime()
    }

    /// How long ago the session last sent its prompt.
    pub fn time_since_request(&self, now: Timestamp) -> jiff::SignedDuration {
        self.pauses.since_last(now)
    }

    /// Whether a crash has cut off a request that has yet to be charged.
    pub fn has_lost_request(&self) -> bool {
        self.context_usage.request == RequestState::Lost
    }

    fn savings(&self, price: &Price, cached: u64, miss: Option<&Miss>, time: Timestamp) -> Saved {
        let cost =
            |input, cached| price.cost_of(Usage { input, cached: Some(cached), ..Usage::default() }, time).amount;
        let discount = |tokens| cost(tokens, 0) - cost(tokens, tokens);
        let pruned = self.context_usage.tokens(self.prompt.pruned_bytes());
        let resent = miss.filter(|miss| miss.cause == MissCause::Prune).map_or(0, |miss| miss.tokens);
        // More digits would only lengthen the log.
        let round = |amount: f64| (amount * 1e9).round() / 1e9;
        Saved { cache: round(discount(cached)), pruning: round(cost(pruned, pruned) - discount(resent)) }
    }

    fn cache_miss(&self, model: &str, usage: Usage) -> Option<Miss> {
        let cached = usage.cached?;
        let (cause, cacheable) = match self.sent.by_model.get(model) {
            None if self.sent.by_model.is_empty() => (MissCause::FirstRequest, usage.input),
            None => (MissCause::ModelChange, usage.input),
            Some(_) if self.sent.last_model != model => (MissCause::ModelChange, usage.input),
            Some(sent) if sent.epoch != self.prompt.epoch => (self.prompt.epoch_cause, usage.input),
            Some(sent) if self.context_usage.is_summarising => (MissCause::Summary, usage.input.min(sent.tokens)),
            Some(sent) => (MissCause::ProviderEviction, usage.input.min(sent.tokens)),
        };
        let tokens = cacheable.saturating_sub(cached);
        (tokens >= MIN_MISS_TOKENS).then_some(Miss { cause, tokens, extension: None })
    }
}
