//! The daemon: it owns every goal, session and provider connection. `docs/architecture.md` is the map.

mod config;
mod context;
mod gate;
mod hooks;
mod peers;
mod process;
mod providers;
mod rpc;
mod sandbox;
mod scheduler;
mod session;
mod store;
mod tools;
mod workspace;

pub use process::{help, run};

/// Runs file work off the async threads. A panic in it is the caller's.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop the caller too.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// The deepest cause says most.
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}

/// Takes a lock even if a holder panicked: one session's panic must not spread to the others.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
