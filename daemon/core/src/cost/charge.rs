//! The charge for a request whose prompt is its own.

use jiff::Timestamp;
use reasonix_proto::{cost::Charge, money::Usage};

use crate::price::Price;

/// The charge for a request that is no part of the conversation.
pub fn charge_aside(model: String, price: Option<&Price>, usage: Option<Usage>, time: Timestamp) -> Charge {
    Charge {
        model,
        usage,
        cost: price.zip(usage).map(|(price, usage)| price.cost_of(usage, time)),
        saved: None,
        miss: None,
    }
}
