//! Makes a new session, or says why it could not work before anything is stored.

use std::{path::PathBuf, sync::Arc};

use reasonix_core::words;
use reasonix_proto::{
    Environment, EventKind, Problem, SessionView,
    authority::{Authority, Mode},
    event::{NoticeKind, Origin},
    goal::Terms,
};

use super::Scheduler;
use crate::{
    blocking,
    config::Config,
    lock,
    session::{Journal, Parted, Request, part},
    tools, workspace,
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

    fn store_and_start(self: &Arc<Self>, draft: Draft) -> Result<SessionView, Problem> {
        let workspace = workspace::root_for(&draft.folder)?;
        let config = Config::load(&self.places, &workspace, self.store.ledger.trusted(&workspace).as_deref())?;
        let env = draft.env.unwrap_or_else(reasonix_proto::environment);
        let model = config.model(draft.model.as_deref(), &env)?;
        let unsaved_key = config.key_warning(&model).filter(|_| draft.goal.is_some());
        let warnings = unsaved_key.into_iter().chain(config.ignored.clone()).map(|text| EventKind::Warning { text });
        let message = draft.text.map(|mut text| {
            config.redactor(&env).clean(&mut text);
            EventKind::UserMessage { text }
        });
        let briefing =
            EventKind::HostNotice { kind: NoticeKind::Briefing, text: words::BRIEFING.into(), files: Vec::new() };
        let briefing = draft.goal.is_some().then_some(briefing);
        let epoch =
            EventKind::EpochStarted { system: words::system(&workspace, std::env::consts::OS), tools: tools::specs() };
        let Parted { plain, secret, withheld } = part(env, &config);
        let created = EventKind::SessionCreated(Origin {
            workspace,
            model: model.reference(),
            currency: model.price.map(|price| price.currency),
            environment: self.store.blobs.put(&serde_json::to_vec(&plain).map_err(Problem::internal)?)?,
            withheld,
            authority: Authority {
                permission_mode: draft.mode.unwrap_or(config.mode),
                unattended: draft.unattended.unwrap_or(false),
            },
            goal: draft.goal,
        });

        // Held throughout, or a client that guesses the id could start a second writer.
        let mut live = lock(&self.live);
        let journal = Journal::create(
            &self.store,
            [created, epoch].into_iter().chain(message).chain(briefing).chain(warnings).collect(),
        )?;
        let view = journal.state().view();
        self.board.lend_secrets(view.id(), secret);
        self.board.publish(view.clone());
        live.insert(view.id(), self.spawn(view.id(), Some(journal)));
        Ok(view)
    }
}
