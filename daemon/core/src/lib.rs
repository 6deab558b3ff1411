//! What a session does next, as pure functions of its log. Nothing here does I/O or reads a clock.
//!
//! The daemon's loop is: [`decide`], do it, append what happened, [`Session::apply`].

mod bounds;
pub mod choice;
pub mod cost;
mod decide;
pub mod family;
pub mod goal;
pub mod history;
pub mod offer;
mod order;
pub mod plan;
pub mod policy;
pub mod price;
pub mod prompt;
pub mod queue;
pub mod repair;
mod retry;
pub mod rewind;
pub mod schedule;
mod session;
mod stall;
pub mod tally;
#[cfg(test)]
mod tests;
pub mod window;
pub mod words;

pub use bounds::{Allowance, Outlook};
pub use decide::{Next, decide};
pub use order::{Adjustment, Order, Words};
pub use session::{Changed, Known, Session};
