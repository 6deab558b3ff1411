//! The methods that answer as soon as something about any session has changed.

use std::sync::Arc;

use reasonix_base::blocking;
use reasonix_proto::{
    Problem,
    input::Attention,
    method::{BoardWatch, GoalAttention},
    session::BoardChanges,
};
use reasonix_session::{SessionDirectory, SessionIndex};

#[derive(Clone)]
pub struct BoardMethods {
    directory: Arc<SessionDirectory>,
    index: Arc<SessionIndex>,
    /// Tells this daemon's cursors from those of an earlier one.
    cursor_prefix: String,
}

impl BoardMethods {
    pub fn new(directory: Arc<SessionDirectory>, index: Arc<SessionIndex>) -> Self {
        Self { directory, index, cursor_prefix: format!("{:x}.", fastrand::u64(..)) }
    }

    pub async fn watch(self, BoardWatch { after }: BoardWatch) -> Result<BoardChanges, Problem> {
        let known_count: Option<usize> =
            after.and_then(|cursor| cursor.strip_prefix(&self.cursor_prefix)?.parse().ok());
        let (count, changed) = {
            let mut changes = self.index.recent_changes();
            let changes =
                changes.wait_for(|changes| Some(changes.count) != known_count).await.map_err(Problem::internal)?;
            (changes.count, known_count.and_then(|known| changes.since(known)))
        };
        let cursor = format!("{}{count}", self.cursor_prefix);
        let Some(changed) = changed else {
            return Ok(BoardChanges {
                cursor,
                sessions: self.directory.all_sessions().await,
                removed: Vec::new(),
                whole: true,
            });
        };
        blocking(move || {
            let mut changes = BoardChanges { cursor, sessions: Vec::new(), removed: Vec::new(), whole: false };
            for id in changed {
                match self.directory.peek(id) {
                    Some(view) => changes.sessions.push(view),
                    None if !self.directory.exists(id) => changes.removed.push(id),
                    // A session that is being loaded has no view for a moment, and is announced again when it has.
                    None => {}
                }
            }
            Ok(changes)
        })
        .await
    }

    pub async fn attention(self, GoalAttention { known }: GoalAttention) -> Result<Attention, Problem> {
        let mut milestones = self.index.milestones();
        loop {
            let now = Attention { waiting: self.index.goals_needing_attention() };
            if Some(&now) != known.as_ref() {
                return Ok(now);
            }
            milestones.changed().await.map_err(Problem::internal)?;
        }
    }
}
