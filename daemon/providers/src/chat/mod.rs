//! The chat completions format, as DeepSeek and OpenAI-compatible servers speak it.

mod request;
mod stream;
#[cfg(test)]
mod tests;

pub use request::Chat;

/// In a reply's `opaque`: the key that its reasoning came under, and must go back under.
const REASONING_KEY: &str = "reasoning_key";
/// OpenRouter's, which goes back as it came.
const DETAILS: &str = "reasoning_details";
