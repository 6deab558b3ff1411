//! Makes many goals at once, all or none. They are stored at rest, and the dispatcher loads each when its turn comes.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use reasonix_base::{blocking, clock::now};
use reasonix_core::{DecisionInputs, Session};
use reasonix_proto::{Environment, Event, EventKind, Problem, SessionId};
use reasonix_store::CatalogueEntry;

use super::{
    drafting::{Drafter, NewSession, SessionDraft},
    factory::SessionFactory,
};
use crate::journal::number_events;

/// Whether hooks and extensions see the objectives of goals that are drafted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Screening {
    /// They do, and may change or refuse each.
    Real,
    /// They do not, because the goals will not be stored.
    Skipped,
}

impl SessionFactory {
    /// Works out each goal, and stores none. An error comes with the position of the goal that it is about.
    pub async fn draft_all(
        &self,
        env: &Environment,
        goals: Vec<NewSession>,
        screening: Screening,
    ) -> Result<Vec<SessionDraft>, (usize, Problem)> {
        let mut drafters: HashMap<(PathBuf, Option<String>), Arc<Drafter>> = HashMap::new();
        let mut drafts = Vec::with_capacity(goals.len());
        for (position, new) in goals.into_iter().enumerate() {
            let draft = async {
                let key = (new.folder.clone(), new.model.clone());
                if !drafters.contains_key(&key) {
                    drafters.insert(key.clone(), self.drafter(&new, Some(env.clone())).await?);
                }
                self.draft_with(drafters[&key].clone(), new, screening).await
            };
            drafts.push(Box::pin(draft).await.map_err(|problem| (position, problem))?);
        }
        Ok(drafts)
    }

    /// Stores the goals, and gives their ids. Each comes with the positions of the earlier ones that it follows.
    pub async fn store_all(
        self: &Arc<Self>,
        drafts: Vec<(SessionDraft, Vec<usize>)>,
    ) -> Result<Vec<SessionId>, Problem> {
        self.directory.refuse_if_stopping()?;
        if drafts.is_empty() {
            return Ok(Vec::new());
        }
        let (this, keeps_daemon_up) = (self.clone(), self.tasks.token());
        blocking(move || {
            let stored = this.write_batch(drafts);
            drop(keeps_daemon_up);
            stored
        })
        .await
    }

    fn write_batch(&self, drafts: Vec<(SessionDraft, Vec<usize>)>) -> Result<Vec<SessionId>, Problem> {
        let ids = self.store.next_ids(drafts.len())?;
        let batch = self.store.begin_batch()?;
        let mut logs = Vec::new();
        for (&id, (mut draft, earlier)) in ids.iter().zip(drafts) {
            if let Some(terms) = &mut draft.origin.goal {
                terms.follow(earlier.iter().map(|position| ids[*position]));
            }
            let secrets = draft.secrets.clone();
            let (events, lines) = self.first_events(id, draft);
            logs.push((id, events, batch.write(id, &lines)?, secrets));
        }
        batch.commit()?;
        for (id, events, log_len, secrets) in logs {
            self.loans.keep_secrets(id, secrets);
            let view = Session::replay(id, &events).expect("the first event creates the session").view();
            let entry = CatalogueEntry { view, log_len };
            if self.store.catalogue.put_unflushed(&entry) {
                self.index.note_new_goal_at_rest(&entry.view);
            } else {
                let _ = self.store.mark(id);
                self.index.publish(entry.view);
            }
        }
        self.store.catalogue.flush();
        self.index.announce_milestone();
        Ok(ids)
    }

    /// A goal that waits for a time or for other goals says so from the start, or it would be loaded just to say it.
    fn first_events(&self, id: SessionId, draft: SessionDraft) -> (Vec<Event>, Vec<u8>) {
        let off_peak = draft.model.price().and_then(|price| price.off_peak.clone());
        let inputs = DecisionInputs { off_peak, ..DecisionInputs::at(now().to_zoned(draft.zone)) };
        let kinds = [self.creation_of(id, draft.origin)].into_iter().chain(draft.events).collect();
        let (mut events, mut lines) = number_events(0, kinds);
        let hold: Option<EventKind> = Session::replay(id, &events).and_then(|session| session.first_hold(&inputs));
        let (last_event, last_line) = number_events(events.len() as u64, Vec::from_iter(hold));
        events.extend(last_event);
        lines.extend(last_line);
        (events, lines)
    }
}
