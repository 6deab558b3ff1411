//! Makes a new session, or says why it could not work before anything is stored.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use reasonix_core::words;
use reasonix_proto::{
    Code, Environment, EventKind, Problem, SessionView,
    authority::{Authority, Mode},
    event::{NoticeKind, Origin},
    goal::Terms,
};

use super::Scheduler;
use crate::{
    blocking,
    config::{Config, Model},
    lock,
    session::{Journal, Parted, Request, now, part},
    workspace,
};

/// A session that is asked for.
pub struct Draft {
    pub folder: PathBuf,
    pub text: Option<String>,
    pub env: Option<Environment>,
    pub model: Option<String>,
    pub mode: Option<Mode>,
    pub unattended: Option<bool>,
    pub goal: Option<Terms>,
}

impl Scheduler {
    pub async fn create(self: &Arc<Self>, draft: Draft) -> Result<SessionView, Problem> {
        self.refuse_if_stopping()?;
        let this = self.clone();
        // All in one piece, which a client that hangs up cannot cut short.
        let stored = blocking(move || this.store_and_start(draft)).await?;
        // It is on disk, so it exists whatever the answer.
        Ok(self.send(stored.id(), Request::Look(None)).await.unwrap_or(stored))
    }

    /// Says so if a goal will not find the work of the one that it follows.
    fn apart_from_predecessor(&self, terms: &Terms, workspace: &Path) -> Option<String> {
        let id = terms.after?;
        let earlier = self
            .board
            .view(id)
            .or_else(|| self.catalogued(id))
            .filter(|view| view.overview().workspace == workspace)?;
        match (earlier.goal()?.terms.worktree, terms.worktree) {
            (true, false) => Some(format!(
                "goal {id} works in a worktree, so this goal sees its changes only if you apply them first. With --worktree it would start from them"
            )),
            (false, true) => Some(format!(
                "goal {id} works in place, so this goal's worktree has its changes only if you commit them first"
            )),
            _ => None,
        }
    }

    fn store_and_start(self: &Arc<Self>, draft: Draft) -> Result<SessionView, Problem> {
        let workspace = workspace::root_for(&draft.folder)?;
        let config = Config::load(&self.places, &workspace, self.store.ledger.trusted(&workspace).as_deref())?;
        let env = draft.env.unwrap_or_else(reasonix_proto::environment);
        let model = config.model(draft.model.as_deref(), &env)?;
        let unsaved_key = config.key_warning(&model).filter(|_| draft.goal.is_some());
        let apart = draft.goal.as_ref().and_then(|terms| self.apart_from_predecessor(terms, &workspace));
        let warnings =
            unsaved_key.into_iter().chain(config.ignored.clone()).chain(apart).map(|text| EventKind::Warning { text });
        let message = draft.text.map(|mut text| {
            config.redactor(&env).clean(&mut text);
            EventKind::UserMessage { text }
        });
        let goal = draft.goal.map(|terms| complete(terms, &config, &model, &workspace)).transpose()?;
        let briefing = goal.as_ref().map(|terms| EventKind::notice(NoticeKind::Briefing, words::briefing(terms)));
        let unattended = draft.unattended.unwrap_or(config.unattended && goal.is_some());
        let Parted { plain, secret, withheld } = part(env, &config);
        let mut origin = Origin {
            workspace,
            worktree: None,
            model: model.reference(),
            currency: model.price.map(|price| price.currency),
            environment: self.store.blobs.put(&serde_json::to_vec(&plain).map_err(Problem::internal)?)?,
            withheld,
            authority: Authority { permission_mode: draft.mode.unwrap_or(config.mode), unattended },
            goal,
        };

        // Held throughout, or a client that guesses the id could start a second writer.
        let mut live = lock(&self.live);
        let journal = Journal::create(&self.store, |id| {
            origin.worktree =
                origin.goal.as_ref().filter(|terms| terms.worktree).map(|_| self.store.worktree_folder(id));

            [EventKind::SessionCreated(origin)].into_iter().chain(message).chain(briefing).chain(warnings).collect()
        })?;
        let view = journal.state().view();
        self.board.lend_secrets(view.id(), secret);
        self.board.publish(view.clone());
        live.insert(view.id(), self.spawn(view.id(), Some(journal)));
        Ok(view)
    }
}

/// Fills in the config's defaults, and refuses terms that could not be kept.
fn complete(terms: Terms, config: &Config, model: &Model, workspace: &Path) -> Result<Terms, Problem> {
    if terms.budget.is_some() && model.price.is_none() {
        return Err(Problem::unpriced(&model.reference()));
    }
    if terms.off_peak && model.price.as_ref().and_then(|price| price.off_peak.as_ref()?.next(now())).is_none() {
        let hint = "Give its provider `off_peak` in the config, or pick a time with --at.";
        return Err(Problem::new(Code::Config, format!("{} has no off-peak hours", model.reference()), hint));
    }
    if terms.worktree {
        workspace::worktree::head(workspace)?;
    } else if terms.setup.is_some() {
        return Err(Problem::new(Code::InvalidParams, "a set-up command prepares a worktree", "Add --worktree."));
    }
    let setup = terms.setup.or(config.setup.clone()).filter(|_| terms.worktree);
    Ok(Terms { verify: terms.verify.or(config.verify.clone()), setup, ..terms })
}
