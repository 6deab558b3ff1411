//! What a session does next, as pure functions of its log. Nothing here does I/O or reads a clock.
//!
//! The daemon's loop is: [`decide`], do it, append what happened, [`Session::apply`].

mod decide;
pub mod goal;
mod order;
pub mod policy;
pub mod price;
pub mod prompt;
pub mod queue;
mod retry;
pub mod rewind;
mod session;
mod stall;
pub mod words;

pub use decide::{Next, decide};
pub use order::{Adjustment, Order};
pub use session::{Known, Session};
