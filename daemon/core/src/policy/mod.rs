//! Whether a call may run, must be asked about, or is refused.
//!
//! [`Policy::judge`] takes a [`PolicyAction`] and gives a [`PolicyVerdict`]. It looks, in order, at the `deny` rules,
//! what the mode forbids, the `ask` rules, the `allow` rules, the default `ask` rules, and the mode.

mod action;
mod address;
mod defaults;
mod hosts;
mod judge;
mod rule;
mod shell;
mod spelling;
mod subject;
#[cfg(test)]
mod tests;

pub use action::{FileNames, PolicyAction};
pub use address::is_private;
pub use hosts::{Endpoint, HostPattern, HostVerdict, InvalidHost};
pub use judge::{Policy, PolicyVerdict, widen_rule};
pub use rule::{InvalidRule, Rule};
