//! Carries out a person's commands, which may come at any moment.

use reasonix_base::blocking;
use reasonix_config::save;
use reasonix_core::{GoalChanges, Session, UserCommand, UserMessage, policy::widen_rule};
use reasonix_proto::{Code, Environment, EventKind, Problem, RequestId, authority::Answer};
use tokio::sync::oneshot;

use crate::{
    loaded::{LoadedSession, ModelResolver},
    shared::screening::screen_message,
};

pub struct CommandHandler {
    pub models: ModelResolver,
}

impl CommandHandler {
    /// Stores the events of a command. If it answers a peer's form, that answer is returned, to be passed on.
    pub async fn carry_out(
        &self,
        session: &mut LoadedSession,
        mut command: UserCommand,
        env: Option<Environment>,
    ) -> Result<Option<Answer>, Problem> {
        let env = env.unwrap_or_default();
        if session.state().has_failed_request() {
            session.env.take_server_address(&env);
        }
        session.env.renew_secrets(env);
        let remarks = self.prepare(session, &mut command).await?;
        let events = [session.state().events_for(command)?, remarks].concat();
        let open_form = session.state().peer_surfaces.form.as_ref().map(|form| form.id);
        let form_answer = events.iter().find_map(|event| match event {
            EventKind::RequestAnswered { request, answer } if Some(*request) == open_form => Some(answer.clone()),
            _ => None,
        });
        session.journal.append(events).await?;
        Ok(form_answer)
    }

    /// Does what the core cannot: resolves models, takes provider keys out of a person's words, and puts a message to
    /// hooks and extensions. Gives the events that are to follow the command's own.
    async fn prepare(&self, session: &LoadedSession, command: &mut UserCommand) -> Result<Vec<EventKind>, Problem> {
        let state = session.state();
        match command {
            UserCommand::Say(UserMessage { text, images, .. }, adjustment) => {
                session.ancestors.require_awaited(state)?;
                self.models.resolve_adjustment(session, adjustment, !images.is_empty()).await?;
                session.env.redactor().redact(text);
                if !state.is_subagent() {
                    return screen_message(&self.models.peers, &session.peer_context(), text, state.turns() + 1).await;
                }
            }
            UserCommand::Edit(GoalChanges { objective: Some(text), .. }) => {
                session.env.redactor().redact(text);
                return screen_message(&self.models.peers, &session.peer_context(), text, state.turns() + 1).await;
            }
            UserCommand::Comment(comments) => {
                let texts = comments.iter_mut().flat_map(|comment| [&mut comment.text, &mut comment.quote]);
                texts.for_each(|text| session.env.redactor().redact(text))
            }
            UserCommand::Run(_) => session.ancestors.require_awaited(state)?,
            UserCommand::Resume(adjustment) | UserCommand::Adjust(adjustment) => {
                self.models.resolve_adjustment(session, adjustment, false).await?
            }
            UserCommand::Answer(_, Answer::Text { text } | Answer::Denied { reason: Some(text) }) => {
                session.env.redactor().redact(text)
            }
            UserCommand::Check(_)
            | UserCommand::Edit(_)
            | UserCommand::NoteRetry(_)
            | UserCommand::Landing(_)
            | UserCommand::Answer(..)
            | UserCommand::Stop(_)
            | UserCommand::Note(_)
            | UserCommand::Compact(_) => {}
        }
        Ok(Vec::new())
    }

    /// Saves the rules that allow a call for good, and approves it. If they cannot be saved, nothing is approved.
    /// With no `workspace`, they hold in all.
    pub async fn approve_always(
        &self,
        session: &mut LoadedSession,
        id: RequestId,
        prefix: Option<String>,
        workspace: Option<std::path::PathBuf>,
        saved_rules: oneshot::Sender<Vec<String>>,
    ) -> Result<Option<Answer>, Problem> {
        let exact_rules = &session.state().request_that_takes(id, &Answer::Approved)?.always;
        let rules = match prefix {
            None => exact_rules.clone(),
            Some(prefix) => {
                vec![exact_rules.first().and_then(|exact| widen_rule(exact, &prefix)).ok_or_else(|| {
                    let message = format!("no rule for the prefix {prefix:?} would allow request {id}");
                    Problem::new(
                        Code::InvalidParams,
                        message,
                        "Give the first words of its command, or leave the prefix out.",
                    )
                })?]
            }
        };
        if !rules.is_empty() {
            let (path, rules) = (session.env.places().config.join("config.toml"), rules.clone());
            blocking(move || save::add_allow_rules(&path, workspace.as_deref(), &rules)).await?;
        }
        let form_answer = self.carry_out(session, UserCommand::Answer(id, Answer::Approved), None).await?;
        let _ = saved_rules.send(rules);
        Ok(form_answer)
    }
}

/// Refuses a request that needs a session which has stopped. `verb` is the `rx goal` command that stops a goal enough.
pub fn refusal_while_at_work(session: &Session, verb: &str) -> Problem {
    let id = session.id;
    if let Some(request) = session.awaited_request() {
        return Problem::new(Code::WrongState, format!("session {id} waits for an answer"), request.hint());
    }
    let hint = match session.goal {
        Some(_) => format!("Stop it first with `rx goal {verb} {id}`."),
        None => format!("Stop it first with `rx session interrupt {id}`."),
    };
    Problem::new(Code::WrongState, format!("session {id} is at work"), hint)
}
