//! Prices requests to a model, remembers what each model was sent, and adds requests up.

mod bill;
mod charge;
pub mod lifetime;
mod sent;

pub use bill::bill;
pub use charge::{RequestProgress, charge_aside};
pub(crate) use sent::SentPrompts;
