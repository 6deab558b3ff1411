//! The settings in force for a workspace: the user's files, with the project's over them.
//!
//! [`Config::load`] is the place to start. From the bottom up:
//!
//! - `text` turns a file into text, and `file`, `dotenv` and `import` parse it. `import` has the formats of Reasonix
//!   and of Claude Code.
//! - `provider`, `mcp_server`, `hooks`, `roles` and [`package`] are the parts of a config.
//! - `config` is the whole. `load` reads its files, `trust` says whether a project's count, and `merge` says which
//!   file wins.
//! - `models` finds a model and its key in it, `report` shows it to people, and [`save`] changes its files.

mod config;
mod dotenv;
mod file;
mod guard_keys;
mod hooks;
mod import;
pub mod keyring;
mod load;
mod mcp_server;
mod merge;
mod models;
pub mod package;
mod presets;
mod project;
mod provider;
mod report;
mod resources;
mod rewrite;
mod roles;
pub mod save;
mod secrets;
mod stamp;
#[cfg(test)]
mod test_files;
mod text;
mod trust;
mod values;

pub use config::Config;
pub use hooks::{Hook, HookEvent, Hooks};
pub use import::{
    claude::claude_tool_name, claude_restrictions::our_rules as rules_for_claude_rule, hooks::DeclaredHooks,
    mcp_json::MCP_JSON,
};
pub use mcp_server::{LentServers, McpServerConfig, McpServerError, McpTimeouts, OAuthConfig};
pub use models::{BASE_URL_VARIABLE, KeySource, ResolvedModel, ServerLaunch, ServerQuirk, currency_code};
pub use package::Package;
pub use presets::presets;
pub use project::only_tightens;
pub use provider::{Thinking, WireFormatKind};
pub use report::{settings, unknown_keys};
pub use resources::{ResourceKind, SkillSettings};
pub use roles::ModelRoles;
pub use secrets::{is_dotenv_name, secrets_in_dotenv};
pub use stamp::ConfigStamp;
pub use text::{decode_text, read_small_file, unreadable_file};
pub use trust::{trust_of, trust_record};
pub use values::{HttpUrl, InvalidValue};
