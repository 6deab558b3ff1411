//! Anthropic's Messages format.

mod decoder;
mod request;

pub(crate) use request::AnthropicFormat;
