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
    /// As `provider/model`.
    pub model: String,
    /// Null when the provider reported none.
    pub usage: Option<Usage>,
    /// Null when the price or the usage is unknown.
    pub cost: Option<Money>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<Saved>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub miss: Option<Miss>,
}

/// In the currency of the cost beside it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Saved {
    /// Against paying the full price for every token.
    pub cache: f64,
    /// An estimate: the rent on what was pruned, less the miss that a prune causes. It is below 0 until a prune has paid.
    pub pruning: f64,
}

/// Tokens that were paid for in full although they were not new, or that began the session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Miss {
    pub cause: MissCause,
    pub tokens: u64,
    /// For an `interceptor`, whose it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extension: Option<String>,
}

growing_enum! {
    #[derive(Default)]
    pub enum MissCause as "snake_case" {
        #[default]
        FirstRequest,
        Prune,
        Summary,
        Rewind,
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
    pub requests: u32,
    /// Null when the provider reported none.
    pub usage: Option<Usage>,
    /// Null when no request had both a price and a usage.
    pub cost: Option<Money>,
    /// Requests that `cost` leaves out, as their price or usage is unknown, or their currency is another.
    pub unpriced: u32,
    pub saved: Option<Saved>,
}

impl From<&Charge> for Spend {
    fn from(Charge { usage, cost, saved, .. }: &Charge) -> Self {
        Self { requests: 1, usage: *usage, cost: cost.clone(), unpriced: cost.is_none().into(), saved: *saved }
    }
}

impl Spend {
    pub fn add(&mut self, other: &Self) {
        self.requests += other.requests;
        other.usage.into_iter().for_each(|usage| *self.usage.get_or_insert_default() += usage);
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

/// What `rx cost` shows. A name has a line for each currency that it spent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Bill {
    #[serde(flatten)]
    pub total: Spend,
    pub sessions: Vec<Line>,
    /// In the daemon's zone.
    pub days: Vec<Line>,
    pub models: Vec<Line>,
    /// The lines of `models`, for each day.
    #[serde(default)]
    pub day_models: BTreeMap<String, Vec<Line>>,
    /// The latest large misses, oldest first.
    pub misses: Vec<Missed>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Line {
    pub name: String,
    #[serde(flatten)]
    pub spend: Spend,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Missed {
    pub session: SessionId,
    pub time: Timestamp,
    #[serde(flatten)]
    pub miss: Miss,
}
