//! Starts a chat from another session's history.

use std::sync::Arc;

use reasonix_base::blocking;
use reasonix_core::rewind::locate;
use reasonix_proto::{Problem, SessionId, SessionView, change::Target};

use crate::{
    scheduler::Scheduler,
    session::{Journal, SessionRequest},
};

impl Scheduler {
    pub async fn fork(self: &Arc<Self>, from: SessionId, before: Option<Target>) -> Result<SessionView, Problem> {
        let events = self.events(from).await?;
        let last =
            before.map(|target| locate(from, &events, target, false)).transpose()?.map_or(u64::MAX, |(seq, _)| seq);
        let last = events.iter().map(|event| event.seq).take_while(|seq| *seq <= last).last().unwrap_or(0);
        let this = self.clone();
        let fork = blocking(move || this.bring_to_life(|id| Journal::fork(&this.store, id, from, last))).await?;
        self.send(fork.id(), SessionRequest::Look(None)).await
    }
}
