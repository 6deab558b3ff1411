//! Tokens and what they cost.

use std::{fmt, ops::AddAssign};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Tokens as the provider counted them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// The whole prompt, cached part included.
    pub input: u64,
    /// The part of `input` that the cache had. Null when the provider did not say.
    pub cached: Option<u64>,
    /// Of `input`, what was written to the cache at a price of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written: Option<u64>,
    /// The reply, reasoning included.
    pub output: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        let sum = |ours: Option<u64>, theirs| ours.into_iter().chain(theirs).reduce(u64::saturating_add);
        (self.cached, self.written) = (sum(self.cached, other.cached), sum(self.written, other.written));
    }
}

/// An amount in a currency.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Money {
    /// The amount, in whole units such as dollars.
    pub amount: f64,
    /// An ISO 4217 code.
    pub currency: String,
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { amount, currency } = self;
        if *amount < 0.0 {
            return write!(f, "-{}", Self { amount: -amount, currency: currency.clone() });
        }
        let whole_cents = ((amount * 100.0).round() - amount * 100.0).abs() < 1e-9;
        let digits = if *amount > 0.0 && *amount < 0.0001 {
            6
        } else if *amount >= 1.0 || whole_cents {
            2
        } else {
            4
        };
        match currency.as_str() {
            "USD" => write!(f, "${amount:.digits$}"),
            "CNY" => write!(f, "¥{amount:.digits$}"),
            _ => write!(f, "{amount:.digits$} {currency}"),
        }
    }
}
