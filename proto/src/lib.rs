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
pub mod landing;
pub mod list;
pub mod live;
pub mod method;
pub mod model;
pub mod money;
pub mod openrpc;
pub mod peer;
pub mod problem;
pub mod report;
pub mod review;
mod schema;
pub mod session;
#[cfg(feature = "socket")]
pub mod socket;
pub mod surface;
pub mod transcript;
pub mod verdict;

pub use event::{Event, EventKind};
pub use goal::{QueueReason, Standing, WaitReason};
pub use id::{BlobId, CallId, RequestId, SessionId};
pub use problem::{Code, Problem};
pub use session::{Chat, Goal, SessionView};

/// The version of this build, shared by the daemon and `rx`.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A client's environment variables.
pub type Environment = std::collections::BTreeMap<String, String>;

/// The variable of an [`Environment`] that has the client's umask, in octal. A session's new files follow it.
pub const UMASK_VARIABLE: &str = "REASONIX_UMASK";

/// This process's umask, where the system has one.
pub fn umask() -> Option<u32> {
    #[cfg(all(unix, feature = "socket"))]
    {
        // A umask can only be read by setting it. A file that another thread makes meanwhile is merely private.
        static UMASK: std::sync::LazyLock<rustix::fs::Mode> = std::sync::LazyLock::new(|| {
            let umask = rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
            rustix::process::umask(umask);
            umask
        });
        #[allow(clippy::useless_conversion, reason = "a mode has 16 bits on macOS")]
        Some(UMASK.as_raw_mode().into())
    }
    #[cfg(not(all(unix, feature = "socket")))]
    None
}

/// This process's environment with its umask, less the variables that are not UTF-8.
pub fn environment() -> Environment {
    let all =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    as_on_unix(all.chain(umask().map(|mask| (UMASK_VARIABLE.into(), format!("{mask:03o}")))).collect())
}

/// On Windows, makes an environment read as on Unix: names are in upper case, and `HOME` is set from `USERPROFILE`.
pub fn as_on_unix(env: Environment) -> Environment {
    if !cfg!(windows) {
        return env;
    }
    let env: Environment = env.into_iter().map(|(name, value)| (name.to_uppercase(), value)).collect();
    env.get("USERPROFILE").map(|home| ("HOME".into(), home.clone())).into_iter().chain(env).collect()
}
