//! OpenAI's Responses format, with nothing stored on the server.

mod request;
mod stream;

pub use request::Responses;

/// In a reply's `opaque`: its output items in order, each `function_call` without its call.
const ITEMS: &str = "items";
