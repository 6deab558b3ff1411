//! Side-cars: the programs of installed packages, which speak the Extension Protocol. Each session has its own.
//!
//! [`Extensions`] gives an [`ExtensionHandle`] for each package, and that starts a [`Sidecar`] when one is needed.
//! `sidecar` and `stream` have what the host asks of it, and `host_methods` what it may ask of the host.

mod chain;
mod connection;
mod handle;
mod handshake;
mod host_methods;
mod payloads;
mod registry;
mod setup;
mod sidecar;
mod stream;
mod stream_router;
mod surface;

pub use chain::{Interception, InterceptorChain, InterceptorVerdict};
pub use handle::ExtensionHandle;
pub use registry::Extensions;
pub use sidecar::Sidecar;
pub use stream::{SidecarStream, SidecarStreamError};
