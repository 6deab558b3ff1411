//! The programs that add to the daemon: MCP servers, extensions and hooks. They run outside the sandbox.
//!
//! [`Peers`] is the way in. [`mcp`] and [`extension`] each speak their protocol on top of the same parts: a
//! [`PeerPool`] starts and stops copies of a peer, a [`PeerProcess`] is one copy's process, a [`PeerLog`] keeps what it
//! printed, and [`PeerMessages`] take its forms and surfaces back to a session. [`hooks`] stands alone.

mod channel;
mod context;
mod error;
pub mod extension;
pub mod hooks;
mod log;
pub mod mcp;
mod output;
mod peers;
mod pool;
mod process;

pub use channel::{PeerMessage, PeerMessages};
pub use context::PeerContext;
pub use error::{PeerError, PeerErrorKind};
pub use log::PeerLog;
pub use output::PeerOutput;
pub use peers::Peers;
pub use pool::{PeerClaim, PeerHandle, PeerOwner, PeerPool, PoolKey, PooledPeer};
pub use process::PeerProcess;
