//! The conversation as the model sees it, in no provider's format.
//!
//! Within an epoch it only grows, and whatever order the log has, every call is directly followed by its one result.
//! `conversation` has the [`Prompt`] and how it grows. `prune`, `fold` and `summary` are the three ways that it
//! shrinks, and `mending` takes out what a provider has refused.

mod conversation;
mod fold;
mod mending;
mod message;
mod outputs;
mod prune;
mod summary;
#[cfg(test)]
mod tests;
mod trial;

pub use conversation::Prompt;
pub use message::{AssistantMessage, PromptEntry, PromptMessage, parse_arguments};
pub use prune::CacheRates;
pub use trial::{TRIAL_WORD, TrialConversation};
