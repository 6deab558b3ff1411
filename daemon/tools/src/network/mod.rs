//! How a session's commands reach anything beyond their sandbox, where the network is a list.
//!
//! ```text
//! command ── the session's loopback ── proxy port ── daemon ── a listed host, or the user's own proxy
//!                                   ├─ a port that allow_hosts names ── daemon ── that service on this machine
//!                                   └─ a job's server ── daemon ── a port of this machine, for the user's browser
//! ```
//!
//! `admission` decides on each host, `registries` learns which hosts the user's package managers need, and `ports` has
//! the sockets.

mod admission;
mod ports;
mod registries;

pub use admission::{HostAdmission, HostNews, HostQuestion, HostRules};
pub(crate) use ports::SessionPorts;
pub use registries::Registries;
