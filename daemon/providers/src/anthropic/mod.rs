//! Anthropic's Messages format.

mod request;
mod stream;

pub use request::Anthropic;

/// In the `opaque` of a reply that has thinking: its blocks in order, each `tool_use` without its call.
const BLOCKS: &str = "blocks";
