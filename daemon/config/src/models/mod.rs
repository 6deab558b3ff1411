//! Turns a reference such as `provider/model` into all that a request to that model needs.

mod describe;
mod from_environment;
mod key_source;
mod keys;
mod resolve;
mod resolved_model;

pub use describe::currency_code;
pub use from_environment::BASE_URL_VARIABLE;
pub(crate) use from_environment::{ENVIRONMENT_PROVIDER, names_environment_provider};
pub use key_source::KeySource;
pub use resolved_model::{ResolvedModel, ServerLaunch, ServerQuirk};
