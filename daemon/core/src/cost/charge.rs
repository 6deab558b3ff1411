//! What one request costs.

use jiff::Timestamp;
use reasonix_proto::{cost::Charge, money::Usage};

use crate::price::Price;

/// How far a request has come, which says what it costs if it goes no further.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct RequestProgress {
    /// Whether it has left this machine.
    pub is_sent: bool,
    /// Whether the model has begun its reply.
    pub has_begun: bool,
    /// What the provider has counted so far.
    pub usage: Option<Usage>,
    /// How much the model has written.
    pub output_bytes: usize,
}

/// The charge for a request that is no part of the conversation. `reported` has what its provider said of it.
///
/// The provider's own figure for the cost is taken, unless the model's price is in another currency.
pub fn charge_aside(model: String, price: Option<&Price>, reported: &Charge, time: Timestamp) -> Charge {
    let stated = reported.cost.clone().filter(|cost| price.is_none_or(|price| price.currency == cost.currency));
    let cost = stated.or_else(|| Some(price?.cost_of(reported.usage?, time)));
    Charge { model, usage: reported.usage, cost, is_estimate: reported.is_estimate, saved: None, miss: None }
}
