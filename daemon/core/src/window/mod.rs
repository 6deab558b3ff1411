//! Measures a prompt against the model's window. `Session::upkeep` chooses what to do about it.

mod limits;
mod usage;

pub use limits::{WindowLimits, estimated_bytes, output_cap};
pub(crate) use usage::{ByteLimits, ContextUsage, MIN_TOKENS_PER_BYTE, RequestState};
