//! MCP servers: what is known of each without starting it, and the connections to them.
//!
//! [`McpServers`] gives an [`McpServerHandle`] for each server in the config, and that opens an [`McpConnection`] when
//! one is needed. `connection` and `requests` have what the host asks of a server, and `client` what a server may ask
//! of the host.

mod client;
mod connection;
mod content;
mod elicitation;
mod handle;
mod handshake;
mod listing;
mod listing_cache;
mod oauth;
mod registry;
mod requests;
mod setup;
mod sse;

pub use client::ProgressCallback;
pub use connection::McpConnection;
pub use handle::McpServerHandle;
pub use listing::{McpListing, McpPrompt};
pub use registry::McpServers;
