//! The charge for one request: its cost, what caching and pruning saved, and why the cache missed.

use jiff::Timestamp;
use reasonix_proto::{
    cost::{Charge, Miss, MissCause, Saved},
    money::Usage,
};

use super::Session;
use crate::{cost::charge_aside, price::Price};

/// A smaller miss is not reported. Providers cache in blocks, and some cache nothing shorter than this.
const MIN_MISS_TOKENS: u64 = 1024;

impl Session {
    /// The charge for a request with the prompt as it is now, sent at `time`.
    pub fn charge(&self, model: String, price: Option<&Price>, usage: Option<Usage>, time: Timestamp) -> Charge {
        let miss = usage.and_then(|usage| self.cache_miss(&model, usage));
        let cached = usage.and_then(|usage| usage.cached);
        let saved = price.zip(cached).map(|(price, cached)| self.savings(price, cached, miss.as_ref(), time));
        Charge { saved, miss, ..charge_aside(model, price, usage, time) }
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
