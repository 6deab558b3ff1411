//! The chat completions format, as DeepSeek and OpenAI-compatible servers speak it.

mod request;
mod stream;

pub use request::Transcript;
pub use stream::{Broken, Stream};

/// In a reply's `opaque`: the key that its reasoning came under, and must go back under.
const REASONING_KEY: &str = "reasoning_key";
