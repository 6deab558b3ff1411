//! The model's tools, and the gate that each call to one passes.
//!
//! A call goes through these steps:
//!
//! 1. [`Tool::parse`] reads its arguments. The table in `tool` gives each built-in tool its name, schema and parser.
//! 2. [`gate::Gate::judge`] holds its [`CallAccess`] against the policy and the sandbox policy.
//! 3. A file tool makes a [`WritePlan`], which is recorded before it is carried out.
//! 4. [`Tool::run`] runs it with a [`CallContext`], and gives a [`ToolOutput`].
//!
//! `builtin` has the built-in tools, and `peer` the calls to MCP servers and extensions. `text` is their pure logic.
//! [`network`] is how commands reach other hosts.

mod access;
mod builtin;
mod capture;
mod command_launch;
mod context;
pub mod gate;
mod jobs;
pub mod network;
mod output;
mod peer;
mod sandbox_hints;
mod schema;
mod shorten;
mod text;
mod tool;
mod write_plan;

pub use access::CallAccess;
pub use builtin::{
    fetch::{MAX_REDIRECTS, WebFetch},
    session::ReportFindings,
};
pub use context::CallContext;
pub use jobs::SessionShell;
pub use output::{CallDescription, Refusal, ToolOutput};
pub use peer::{FindTools, PeerCall, PeerTarget, UseTool};
pub use schema::{arguments, spec};
pub use tool::{Tool, specs};
pub use write_plan::{RecordedWrite, WritePlan};
