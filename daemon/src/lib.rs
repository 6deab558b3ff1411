//! The daemon: it owns every goal, session and provider connection. `docs/architecture.md` is the map.

mod process;
mod rpc;
mod scheduler;
mod session;

pub use process::{help, run};
