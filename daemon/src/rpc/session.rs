//! The methods that make, steer and remove chats and goals alike.

use std::sync::Arc;

use reasonix_core::{Adjustment, UserCommand, UserMessage};
use reasonix_proto::{
    Code, Problem, SessionView,
    change::RewindReport,
    event::Stop,
    method::{
        SessionCompact, SessionCreate, SessionFork, SessionGet, SessionInterrupt, SessionList, SessionRemove,
        SessionRewind, SessionSay, SessionWait,
    },
    model::Switch,
};
use reasonix_session::{NewSession, SessionDirectory, SessionFactory, SessionRequest};
use reasonix_store::Blobs;
use tokio::sync::oneshot;

use super::{
    input::with_command_expanded,
    params::{checked_text, model_change, store_images},
};

#[derive(Clone)]
pub struct SessionMethods {
    pub configs: reasonix_session::ConfigLoader,
    pub directory: Arc<SessionDirectory>,
    pub factory: Arc<SessionFactory>,
    pub blobs: Blobs,
}

impl SessionMethods {
    pub async fn create(self, mut chat: SessionCreate) -> Result<SessionView, Problem> {
        if let Some(text) = chat.text {
            chat.text = Some(with_command_expanded(&self.configs, &chat.workspace, chat.env.as_ref(), text).await?);
        }
        let new = NewSession {
            folder: chat.workspace,
            text: chat.text.map(|text| checked_text("message", text)).transpose()?,
            images: store_images(&self.blobs, chat.images).await?,
            model: chat.model,
            effort: chat.effort,
            add_dirs: chat.add_dirs,
            plan: chat.plan,
            mode: chat.permission_mode,
            unattended: chat.unattended,
            ..NewSession::default()
        };
        self.factory.create(new, chat.env).await
    }

    pub async fn get(self, SessionGet { id }: SessionGet) -> Result<SessionView, Problem> {
        self.directory.view(id).await
    }

    pub async fn list(self, SessionList {}: SessionList) -> Result<Vec<SessionView>, Problem> {
        Ok(self.directory.all_sessions().await)
    }

    pub async fn say(self, say: SessionSay) -> Result<SessionView, Problem> {
        let adjustment = Adjustment {
            mode: say.permission_mode,
            unattended: say.unattended,
            plan: say.plan,
            effort: say.effort,
            model: model_change(say.model, if say.keep_model { Switch::Session } else { Switch::Turn }),
            ..Adjustment::default()
        };
        let mut text = checked_text("message", say.text)?;
        if text.starts_with('/') {
            let workspace = self.directory.view(say.id).await?.overview().workspace.clone();
            text = with_command_expanded(&self.configs, &workspace, say.env.as_ref(), text).await?;
        }
        let message = UserMessage { text, images: store_images(&self.blobs, say.images).await?, notes: Vec::new() };
        self.directory.command(say.id, UserCommand::Say(message, adjustment), say.env).await
    }

    pub async fn interrupt(self, SessionInterrupt { id }: SessionInterrupt) -> Result<SessionView, Problem> {
        self.directory.command(id, UserCommand::Stop(Stop::Interrupt), None).await
    }

    pub async fn wait(self, SessionWait { id, env }: SessionWait) -> Result<SessionView, Problem> {
        self.directory.wait_until_settled(id, env).await
    }

    pub async fn remove(self, SessionRemove { id }: SessionRemove) -> Result<SessionView, Problem> {
        self.directory.send(id, SessionRequest::Remove).await
    }

    pub async fn rewind(
        self,
        SessionRewind { id, to, scope, dry_run }: SessionRewind,
    ) -> Result<RewindReport, Problem> {
        let (report, done) = oneshot::channel();
        self.directory.send(id, SessionRequest::Rewind { target: to, scope, dry_run, report }).await?;
        done.await.map_err(Problem::internal)
    }

    pub async fn fork(self, SessionFork { id, before }: SessionFork) -> Result<SessionView, Problem> {
        self.factory.fork(id, before).await
    }

    pub async fn compact(self, SessionCompact { id, focus, env }: SessionCompact) -> Result<SessionView, Problem> {
        let focus = focus.filter(|focus| !focus.trim().is_empty());
        self.directory.command(id, UserCommand::Compact(focus), env).await?;
        let view = self.directory.wait_until(id, |view| !view.overview().context.compacting).await?;
        match &view.overview().context.failure {
            Some(why) => Err(Problem::new(
                Code::Provider,
                format!("the summary failed: {why}"),
                "The conversation is as it was. Try again.",
            )),
            None => Ok(view),
        }
    }
}
