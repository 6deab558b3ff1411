//! The chat completions format, as DeepSeek and OpenAI-compatible servers speak it.

mod decoder;
mod request;
#[cfg(test)]
mod tests;

pub(crate) use request::ChatFormat;
