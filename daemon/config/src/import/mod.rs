//! Reads what was written for other agents, so that a setup for Reasonix or Claude Code works here as it is.

pub(crate) mod claude;
pub(crate) mod claude_plugin;
pub(crate) mod claude_restrictions;
pub(crate) mod hooks;
pub(crate) mod mcp_json;
pub(crate) mod reasonix;
