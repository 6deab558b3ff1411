//! `board.watch`.

use std::sync::{Arc, LazyLock};

use reasonix_base::blocking;
use reasonix_proto::{Problem, method::BoardWatch, session::BoardChanges};

use crate::scheduler::Scheduler;

/// Tells this daemon's cursors from those of an earlier one.
static RUN: LazyLock<String> = LazyLock::new(|| format!("{:x}.", fastrand::u64(..)));

pub async fn watch(host: Arc<Scheduler>, BoardWatch { after }: BoardWatch) -> Result<BoardChanges, Problem> {
    let known: Option<usize> = after.and_then(|cursor| cursor.strip_prefix(&*RUN)?.parse().ok());
    let (count, stirred) = {
        let mut stirs = host.board.stirs();
        let stirs = stirs.wait_for(|stirs| Some(stirs.count) != known).await.map_err(Problem::internal)?;
        (stirs.count, known.and_then(|known| stirs.since(known)))
    };
    let (cursor, mut sessions, mut removed) = (format!("{}{count}", *RUN), Vec::new(), Vec::new());
    let Some(stirred) = stirred else {
        return Ok(BoardChanges { cursor, sessions: host.list(true).await, removed, whole: true });
    };
    blocking(move || {
        for id in stirred {
            match host.peek(id) {
                Some(view) => sessions.push(view),
                // One that is being loaded has no view for a moment, and stirs again when it has.
                None => removed.extend(host.store.log_len(id).is_none().then_some(id)),
            }
        }
        Ok(BoardChanges { cursor, sessions, removed, whole: false })
    })
    .await
}
