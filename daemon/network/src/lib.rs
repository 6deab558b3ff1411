//! The daemon's way out of the machine: which proxy a request takes, and the connection pools.

pub mod clients;
mod route;

pub use route::{ProxyRoute, ip_address};
