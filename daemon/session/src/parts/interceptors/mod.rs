//! The points at which a session lets extensions step in. `docs/extensions.md` lists them.

mod asking;
pub(crate) mod calls;
mod lifecycle;
pub(crate) mod replies;
mod requests;

pub(crate) use asking::Interceptors;
pub(crate) use lifecycle::ExtensionLifecycle;
pub(crate) use requests::RequestRewriter;
