//! Prices a request to a model, names the cause of its cache miss, and adds requests up.

mod bill;
mod charge;
mod sent;

pub use bill::bill;
pub use charge::aside;
pub(crate) use sent::SentPrompts;
