//! The daemon: it owns every goal, session and provider connection. `docs/architecture.md` is the map.
//!
//! This crate is the top of it. `process` starts the `scheduler`, which gives sessions their tasks, and `rpc`, which
//! serves clients.

mod freshness;
mod landing;
mod logging;
#[cfg_attr(unix, path = "platform/unix.rs")]
#[cfg_attr(windows, path = "platform/windows.rs")]
mod platform;
mod process;
mod rpc;
mod scheduler;

pub use process::{run, run_if_helper};
pub use reasonix_config::decode_text;
