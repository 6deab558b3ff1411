//! Changes the user's config, keeping its comments, layout, encoding and line ends.

mod edit;
mod mcp_server;
mod provider;
mod settings;

pub use mcp_server::{add_server, remove_server};
pub use provider::{add_provider, remove_provider, saved_providers, try_provider};
pub use settings::{add_allow_rules, set_daily_budget, set_default_model};
