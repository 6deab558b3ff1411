//! The Extension Protocol as a wire format: requests to a side-car's model, and prompts for interceptors.

mod decoder;
mod model;
pub mod prompt;
mod request;

pub(crate) use model::{model_facts, send};
pub(crate) use request::ExtensionFormat;
