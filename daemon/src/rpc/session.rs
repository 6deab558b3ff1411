//! The `session.*` methods that are more than a line.

use reasonix_core::{Adjustment, UserCommand, UserMessage};
use reasonix_proto::{
    Problem, SessionView,
    change::RewindReport,
    method::{SessionCreate, SessionRewind, SessionSay},
};
use tokio::sync::oneshot;

use crate::{
    rpc::{Host, params, params::words},
    scheduler::NewSession,
    session::SessionRequest,
};

pub async fn create(host: Host, chat: SessionCreate) -> Result<SessionView, Problem> {
    let SessionCreate { workspace: folder, text, env, model, effort, images, plan, permission_mode: mode, unattended } =
        chat;
    let (text, images) = (text.map(|text| words("message", text)).transpose()?, params::images(&host, images).await?);
    host.create(NewSession { folder, text, env, model, effort, images, plan, mode, unattended, goal: None }).await
}

pub async fn say(host: Host, say: SessionSay) -> Result<SessionView, Problem> {
    let SessionSay { id, text, env, permission_mode: mode, unattended, model, keep_model, effort, images, plan } = say;
    let adjustment =
        Adjustment { mode, unattended, plan, effort, model: params::wish(model, keep_model), ..Adjustment::default() };
    let words =
        UserMessage { text: words("message", text)?, images: params::images(&host, images).await?, notes: Vec::new() };
    host.send(id, SessionRequest::Order(UserCommand::Say(words, adjustment), env)).await
}

pub async fn rewind(
    host: Host,
    SessionRewind { id, to, scope, dry_run }: SessionRewind,
) -> Result<RewindReport, Problem> {
    let (report, done) = oneshot::channel();
    host.send(id, SessionRequest::Rewind { target: to, scope, dry_run, report }).await?;
    done.await.map_err(Problem::internal)
}
