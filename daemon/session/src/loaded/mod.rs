//! One loaded session, and all that can be worked out from it without waiting for a person.

mod ancestors;
mod env;
pub(crate) mod hook_runs;
mod models;
mod session;

pub(crate) use ancestors::Rights;
pub(crate) use env::SessionEnv;
pub use env::{OwnersRepository, repository_of};
pub(crate) use models::{ModelDetail, ModelResolver};
pub(crate) use session::LoadedSession;
