//! OpenAI's Responses format, with nothing stored on the server.

mod decoder;
mod request;

pub(crate) use decoder::usage;
pub(crate) use request::ResponsesFormat;
