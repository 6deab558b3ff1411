//! Starts the task of each session that needs one, and starts it again if it panics.

use std::sync::Arc;

use reasonix_base::blocking;
use reasonix_proto::{EventKind, Problem};
use reasonix_session::{Journal, SessionServices, SessionTask, SessionToStart};
use tokio::sync::mpsc::UnboundedReceiver;
use tracing::{Instrument, info_span};

/// The core stalls a session after five crashes. This limit is for one that panics even when it is stalled.
const MAX_PANICS: u32 = 8;

/// Runs until the daemon stops. A session that is still in the queue then is marked on disk, if it has work.
pub async fn start_tasks(services: Arc<SessionServices>, mut queue: UnboundedReceiver<SessionToStart>) {
    while let Some(Some(session)) = services.stopping.run_until_cancelled(queue.recv()).await {
        let span = info_span!(parent: None, "session", id = %session.id);
        services.tasks.spawn(supervise(services.clone(), session).instrument(span));
    }
}

/// A panic in one session is a crash of that session alone, and is recovered from like any other crash.
async fn supervise(services: Arc<SessionServices>, mut session: SessionToStart) {
    let id = session.id;
    for panics in 0..MAX_PANICS {
        if tokio::spawn(load_and_run(services.clone(), session, panics > 0).in_current_span()).await.is_ok() {
            return;
        }
        session = SessionToStart { id, journal: None, mailbox: services.directory.new_mailbox(id) };
    }
    services.directory.forget(id, &mut session.mailbox, &Problem::internal(format!("session {id} keeps failing")));
}

async fn load_and_run(
    services: Arc<SessionServices>,
    SessionToStart { id, journal, mut mailbox }: SessionToStart,
    has_crashed: bool,
) {
    let store = services.store.clone();
    match blocking(move || journal.map_or_else(|| Journal::open(&store, id), Ok)).await {
        Ok(mut journal) => {
            if has_crashed {
                journal.stage(EventKind::DaemonRestarted { crashed: true });
            }
            Box::pin(SessionTask::new(services, journal, mailbox).await.run()).await;
        }
        Err(problem) => blocking(move || services.directory.forget(id, &mut mailbox, &problem)).await,
    }
}
