//! The built-in tools. Each is a struct of its arguments.
//!
//! The doc comments on those structs and on their fields are what the model is told of the tool. A change to one
//! changes every prompt, and so the `first_request` snapshot. Use a plain comment for anything else.

pub(crate) mod bash;
pub(crate) mod edit;
pub(crate) mod fetch;
pub(crate) mod grep;
pub(crate) mod list;
pub(crate) mod memory;
pub(crate) mod read;
pub(crate) mod recall;
pub(crate) mod session;
pub(crate) mod skill;
mod walk;
pub(crate) mod write;
