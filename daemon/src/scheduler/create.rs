//! Makes a new session, or says why it could not work before anything is stored.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use reasonix_base::{blocking, clock::now};
use reasonix_config::{Config, ResolvedModel};
use reasonix_core::host_text;
use reasonix_peers::PeerContext;
use reasonix_proto::{
    Code, Environment, EventKind, Problem, SessionView,
    authority::{Authority, Mode},
    event::{Image, NoticeKind, Origin},
    goal::Terms,
};

use crate::{
    scheduler::Scheduler,
    session::{Journal, Parted, SessionRequest, check_takes_images, part, screen_message},
};

/// A session that is asked for.
#[derive(Default)]
pub struct NewSession {
    pub folder: PathBuf,
    pub text: Option<String>,
    pub env: Option<Environment>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub images: Vec<Image>,
    pub plan: bool,
    pub mode: Option<Mode>,
    pub unattended: Option<bool>,
    pub goal: Option<Terms>,
}

impl Scheduler {
    pub async fn create(self: &Arc<Self>, mut draft: NewSession) -> Result<SessionView, Problem> {
        self.refuse_if_stopping()?;
        let caller = self.caller(draft.folder.clone(), draft.env.take()).await?;
        let mut model = caller.config.model(draft.model.as_deref(), &caller.env)?;
        let has_budget = draft.goal.as_ref().is_some_and(|terms| terms.budget.is_some());
        let extension = self.peers.serving(&model, || caller.clone());
        if extension.is_some()
            || has_budget && model.price.is_none()
            || !draft.images.is_empty() && model.vision.is_none()
        {
            self.providers.complete(&mut model, extension, &Default::default()).await;
        }
        (!draft.images.is_empty()).then(|| check_takes_images(&model)).transpose()?;
        let mut remarks: Vec<_> = caller.config.warnings().map(|text| EventKind::Warning { text }).collect();
        if let Some(text) = &mut draft.text {
            caller.config.redactor(&caller.env).clean(text);
            remarks.extend(screen_message(self, &caller, text, 1).await?);
        }
        let this = self.clone();
        // All in one piece, which a client that hangs up cannot cut short.
        let stored = blocking(move || this.store_draft(draft, &caller, &model, remarks)).await?;
        // It is on disk, so it exists whatever the answer.
        Ok(self.send(stored.id(), SessionRequest::Look(None)).await.unwrap_or(stored))
    }

    /// A client in a folder, with no session.
    pub async fn caller(
        self: &Arc<Self>,
        folder: PathBuf,
        env: Option<Environment>,
    ) -> Result<Arc<PeerContext>, Problem> {
        let ((workspace, config), env) =
            (self.config_for(folder).await?, env.map_or_else(reasonix_proto::environment, reasonix_proto::as_on_unix));
        Ok(Arc::new(PeerContext { session: None, root: workspace.clone(), workspace, config: Arc::new(config), env }))
    }

    /// The workspace of a client in `folder`, and the config in force there.
    pub async fn config_for(self: &Arc<Self>, folder: PathBuf) -> Result<(PathBuf, Config), Problem> {
        let this = self.clone();
        blocking(move || {
            let workspace = reasonix_workspace::root_for(&folder)?;
            Config::load(&this.places, &workspace, this.store.ledger.trusted(&workspace).as_deref())
                .map(|config| (workspace, config))
        })
        .await
    }

    /// Says so if a goal will not find the work of the one that it follows.
    fn apart_from_predecessor(&self, terms: &Terms, workspace: &Path) -> Option<String> {
        let id = terms.after?;
        let earlier = self.peek(id).filter(|view| view.overview().workspace == workspace)?;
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

    fn store_draft(
        self: &Arc<Self>,
        draft: NewSession,
        caller: &PeerContext,
        model: &ResolvedModel,
        remarks: Vec<EventKind>,
    ) -> Result<SessionView, Problem> {
        let (workspace, config) = (caller.workspace.clone(), &*caller.config);
        let unsaved_key = config.key_warning(model).filter(|_| draft.goal.is_some());
        let apart = draft.goal.as_ref().and_then(|terms| self.apart_from_predecessor(terms, &workspace));
        let logout = draft.goal.as_ref().and_then(|_| crate::process::ends_at_logout());
        let logout = logout
            .map(|remedy| format!("logging out stops the daemon, and the goal waits for its next start. {remedy}"));
        let warnings =
            unsaved_key.into_iter().chain(logout).chain(apart).map(|text| EventKind::Warning { text }).chain(remarks);
        let message = draft.text.map(|text| EventKind::UserMessage { text, images: draft.images });
        let goal = draft.goal.map(|terms| complete(terms, config, model, &workspace)).transpose()?;
        let briefing = goal.as_ref().map(|terms| EventKind::notice(NoticeKind::Briefing, host_text::briefing(terms)));
        let effort = draft
            .effort
            .filter(|effort| effort != "auto")
            .map(|effort| EventKind::EffortChanged { effort: Some(effort) });
        let unattended = draft.unattended.unwrap_or(config.unattended && goal.is_some());

        let Parted { plain, secret, withheld } = part(caller.env.clone(), config);
        let origin = Origin {
            workspace,
            worktree: None,
            model: model.reference(),
            currency: model.currency(),
            environment: self.store.blobs.put(&serde_json::to_vec(&plain).map_err(Problem::internal)?)?,
            withheld,
            authority: Authority { permission_mode: draft.mode.unwrap_or(config.mode), unattended, plan: draft.plan },
            goal,
            parent: None,
            role: None,
        };
        self.store_session(origin, [message, briefing, effort].into_iter().flatten().chain(warnings).collect(), secret)
    }

    /// Writes a new log that goes on with `events`, and starts its task.
    pub fn store_session(
        self: &Arc<Self>,
        mut origin: Origin,
        events: Vec<EventKind>,
        secret: Environment,
    ) -> Result<SessionView, Problem> {
        self.bring_to_life(|id| {
            if origin.goal.as_ref().is_some_and(|terms| terms.worktree) {
                origin.worktree = Some(self.store.worktree_folder(id));
            }
            let events = [EventKind::SessionCreated(origin.into())].into_iter().chain(events).collect();
            Journal::create(&self.store, id, events).inspect(|_| self.board.lend_secrets(id, secret))
        })
    }
}

/// Fills in the config's defaults, and refuses terms that could not be kept.
fn complete(terms: Terms, config: &Config, model: &ResolvedModel, workspace: &Path) -> Result<Terms, Problem> {
    if terms.budget.is_some() && model.price.is_none() {
        return Err(Problem::unpriced(&model.reference()));
    }
    if terms.off_peak && model.price().and_then(|price| price.off_peak.as_ref()?.next(now())).is_none() {
        let hint = "Give its provider `off_peak` in the config, or pick a time with --at.";
        return Err(Problem::new(Code::Config, format!("{} has no off-peak hours", model.reference()), hint));
    }
    if terms.worktree {
        reasonix_workspace::worktree::head(workspace)?;
    } else if terms.setup.is_some() {
        return Err(Problem::new(Code::InvalidParams, "a set-up command prepares a worktree", "Add --worktree."));
    }
    let setup = terms.setup.or(config.setup.clone()).filter(|_| terms.worktree);
    Ok(Terms { verify: terms.verify.or(config.verify.clone()), setup, ..terms })
}
