//! Keeps the prompt cheap and inside the model's window: measures it, and chooses to prune, summarise or stop.

mod limits;
mod upkeep;
mod usage;

pub use limits::{WindowLimits, bytes_of, output_cap};
pub use upkeep::PromptUpkeep;
pub(crate) use usage::ContextUsage;
