//! Changes the user's config, keeping its comments, layout, encoding and line ends.

mod edit;
mod mcp_server;
mod provider;
mod settings;

pub use mcp_server::{add_server, remove_server};
pub use provider::{provider, trial};
pub use settings::{allow, default_model};
