//! What requests cost, what was saved, and why the cache missed.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    SessionId,
    growing::growing_enum,
    money::{Money, Usage},
};

/// One request's part of the bill.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Charge {
    /// The model that was asked, as `provider/model`.
    pub model: String,
    /// The tokens. Null when the provider reported none.
    pub usage: Option<Usage>,
    /// What it cost. Null when the price or the usage is unknown.
    pub cost: Option<Money>,
    /// What the cache and pruning saved on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<Saved>,
    /// A large cache miss, if it had one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub miss: Option<Miss>,
    /// Whether the request was cut off, so that some of its usage is the host's estimate.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_estimate: bool,
}

/// Money that was saved, in the currency of the cost beside it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Saved {
    /// What the cache saved, against paying the full price for every token.
    pub cache: f64,
    /// An estimate of what pruning saved: the cost of sending the pruned outputs again, less the miss that a prune
    /// causes. It is below 0 until a prune has paid.
    pub pruning: f64,
}

/// Tokens that were paid for in full although they were not new, or that began the session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Miss {
    /// Why the cache did not have them.
    pub cause: MissCause,
    /// How many there were.
    pub tokens: u64,
    /// The extension that rewrote the prompt, if the cause is `interceptor`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extension: Option<String>,
}

growing_enum! {
    /// Why a request missed the provider's cache.
    #[derive(Default)]
    pub enum MissCause as "snake_case" {
        /// Nothing was cached yet.
        #[default]
        FirstRequest,
        /// Old outputs were replaced with stubs.
        Prune,
        /// A summary took the place of the earlier conversation.
        Summary,
        /// The conversation went back.
        Rewind,
        /// Another model has another cache.
        ModelChange,
        /// An extension rewrote the prompt.
        Interceptor,
        /// The prompt only grew, so the provider had dropped it.
        ProviderEviction,
    }
}

/// A sum of charges.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Spend {
    /// How many requests to a model there were.
    pub requests: u32,
    /// Their tokens. Null when the provider reported none.
    pub usage: Option<Usage>,
    /// What they cost. Null when no request had both a price and a usage.
    pub cost: Option<Money>,
    /// Requests that `cost` leaves out, as their price or usage is unknown, or their currency is another.
    pub unpriced: u32,
    /// How many of the requests were cut off, and have an estimate in place of their cost.
    pub estimated: u32,
    /// What the cache and pruning saved.
    pub saved: Option<Saved>,
}

impl From<&Charge> for Spend {
    fn from(Charge { usage, cost, saved, is_estimate, .. }: &Charge) -> Self {
        Self {
            requests: 1,
            usage: *usage,
            cost: cost.clone(),
            unpriced: cost.is_none().into(),
            estimated: (*is_estimate).into(),
            saved: *saved,
        }
    }
}

impl Spend {
    /// Adds `other` to this sum. If its currency is another, its requests count as unpriced.
    pub fn add(&mut self, other: &Self) {
        self.requests += other.requests;
        self.estimated += other.estimated;
        if let Some(usage) = other.usage {
            *self.usage.get_or_insert_default() += usage;
        }
        match (&mut self.cost, &other.cost) {
            (Some(total), Some(cost)) if total.currency != cost.currency => return self.unpriced += other.requests,
            (Some(total), Some(cost)) => total.amount += cost.amount,
            (total @ None, cost) => total.clone_from(cost),
            (Some(_), None) => {}
        }
        self.unpriced += other.unpriced;
        if let Some(Saved { cache, pruning }) = other.saved {
            let total = self.saved.get_or_insert_default();
            (total.cache, total.pruning) = (total.cache + cache, total.pruning + pruning);
        }
    }
}

/// What `rx cost` shows. A session, day or model has a line for each currency that it spent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Bill {
    /// The sum of all.
    #[serde(flatten)]
    pub total: Spend,
    /// The lines by session.
    pub sessions: Vec<Line>,
    /// The lines by day, in the daemon's zone.
    pub days: Vec<Line>,
    /// The lines by model.
    pub models: Vec<Line>,
    /// The lines of `models`, for each day.
    #[serde(default)]
    pub day_models: BTreeMap<String, Vec<Line>>,
    /// The latest large misses, oldest first.
    pub misses: Vec<Missed>,
    /// Today's date by the daemon's clock, as `days` names it.
    #[serde(default)]
    pub today: String,
}

/// One line of a bill.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Line {
    /// The session's id, the day or the model.
    pub name: String,
    /// What it spent.
    #[serde(flatten)]
    pub spend: Spend,
}

/// A large cache miss, with where and when it was.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Missed {
    /// The session that had it.
    pub session: SessionId,
    /// When it was.
    pub time: Timestamp,
    /// Its size and its cause.
    #[serde(flatten)]
    pub miss: Miss,
}
