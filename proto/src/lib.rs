//! What the daemon and its clients agree on: events, methods, errors, and how to reach the socket.

pub mod attention;
pub mod authority;
mod call;
pub mod change;
pub mod context;
pub mod cost;
pub mod event;
pub mod family;
pub mod form;
pub mod goal;
pub mod growing;
pub mod health;
pub mod id;
mod image;
pub mod input;
pub mod live;
pub mod method;
pub mod model;
pub mod money;
pub mod openrpc;
pub mod peer;
pub mod problem;
pub mod review;
mod schema;
pub mod session;
#[cfg(feature = "socket")]
pub mod socket;
pub mod surface;
pub mod transcript;

pub use event::{Event, EventKind};
pub use goal::{QueueReason, Standing, WaitReason};
pub use id::{BlobId, CallId, RequestId, SessionId};
pub use problem::{Code, Problem};
pub use session::{Chat, Goal, SessionView};

/// The version of this build, shared by the daemon and `rx`.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A client's environment variables.
pub type Environment = std::collections::BTreeMap<String, String>;

/// This process's environment, less the variables that are not UTF-8.
pub fn environment() -> Environment {
    let all =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    as_on_unix(all.collect())
}

/// On Windows, makes an environment read as on Unix: names are in upper case, and `HOME` is set from `USERPROFILE`.
pub fn as_on_unix(env: Environment) -> Environment {
    if !cfg!(windows) {
        return env;
    }
    let env: Environment = env.into_iter().map(|(name, value)| (name.to_uppercase(), value)).collect();
    env.get("USERPROFILE").map(|home| ("HOME".into(), home.clone())).into_iter().chain(env).collect()
}
