//! The daemon's way out of the machine: which proxy a request takes, the connection pools, and the
//! proxy that it is itself for commands.

pub mod clients;
pub mod proxy;
mod route;

pub use route::{ProxyRoute, ip_address};
