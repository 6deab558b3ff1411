//! What clients send a session, and what it does about each.

use reasonix_base::blocking;
use reasonix_core::{UserCommand, UserMessage, policy::widen};
use reasonix_peers::PeerMessage;
use reasonix_proto::{
    Code, Environment, Problem, RequestId, SessionView,
    authority::Answer,
    change::{RewindReport, Scope, Target},
    review::{Settlement, WorktreeState},
};
use reasonix_store::FeedNotice;
use tokio::sync::oneshot;

use crate::session::{Leave, SessionTask, Settle, screen_message};

pub struct Envelope {
    pub request: SessionRequest,
    /// Gets the session's view once the request has had its effect.
    pub reply: oneshot::Sender<Result<SessionView, Problem>>,
}

pub enum SessionRequest {
    /// With the environment of the person's client, whose secrets replace the session's.
    Order(UserCommand, Option<Environment>),
    /// Saves a rule, exact or with this prefix, then approves. The rules go to the sender.
    ApproveAlways(RequestId, Option<String>, oneshot::Sender<Vec<String>>),
    /// Asks only for its view, and offers the keys in a client's environment.
    Look(Option<Environment>),
    Rewind {
        target: Target,
        scope: Scope,
        dry_run: bool,
        report: oneshot::Sender<RewindReport>,
    },
    Settle(Settle, Option<oneshot::Sender<Settlement>>),
    /// A goal that built on this one was applied, and took this one's changes up to this commit along.
    AppliedWith(String),
    /// From one of its peers.
    Appeal(PeerMessage),
    Remove,
}

impl SessionTask {
    /// Reads a letter while work is in flight.
    pub(super) async fn read(&mut self, Envelope { request, reply }: Envelope) {
        self.setting.refresh(&self.host);
        let result = match request {
            SessionRequest::Order(order, env) => self.obey(order, env).await,
            SessionRequest::ApproveAlways(id, prefix, saved) => {
                self.approve_always(id, prefix).await.map(|rules| drop(saved.send(rules)))
            }
            SessionRequest::Look(env) => {
                self.setting.borrow_keys(env.unwrap_or_default());
                Ok(())
            }
            SessionRequest::Appeal(appeal) => {
                self.hear_appeal(appeal);
                Ok(())
            }
            SessionRequest::AppliedWith(commit) => self.note_applied(commit).await,
            SessionRequest::Rewind { .. } | SessionRequest::Settle(..) => Err(self.at_work("pause")),
            SessionRequest::Remove => Err(self.at_work("cancel")),
        };
        self.owe(reply, result);
    }

    /// Reads a letter while nothing is in flight, which is when a session can be rewound or removed.
    pub(super) async fn read_at_rest(&mut self, Envelope { request, reply }: Envelope) -> Result<(), Leave> {
        match request {
            request if self.journal.state().subagents.is_at_work() => self.read(Envelope { request, reply }).await,
            SessionRequest::Rewind { target, scope, dry_run, report } => {
                let result = self.rewind(target, scope, dry_run).await.map(|done| drop(report.send(done)));
                self.owe(reply, result);
            }
            SessionRequest::Settle(how, report) => {
                let result = self.settle(how).await.map(|done| drop(report.map(|report| report.send(done))));
                self.owe(reply, result);
            }
            SessionRequest::Remove if !self.journal.state().is_working() => {
                if let Err(problem) = self.remove_worktree(self.checkout(), WorktreeState::Discarded).await {
                    self.owe(reply, Err(problem));
                    return Ok(());
                }
                for child in self.journal.state().subagents.ids() {
                    // One that a person has set to work of their own stays.
                    let _ = self.host.send(child, SessionRequest::Remove).await;
                }
                let (store, id) = (self.host.store.clone(), self.id);
                let removed = blocking(move || store.remove(id)).await;
                if removed.is_ok() {
                    self.removal_hooks();
                    self.host.peers.release(id);
                    self.journal.feed().announce(FeedNotice::Removed);
                    self.host.forget(id, &mut self.mailbox, &Problem::no_session(id));
                    let _ = reply.send(Ok(self.journal.state().view()));
                    return Err(Leave);
                }
                self.owe(reply, removed);
            }
            request => self.read(Envelope { request, reply }).await,
        }
        Ok(())
    }

    fn owe(&mut self, reply: oneshot::Sender<Result<SessionView, Problem>>, result: Result<(), Problem>) {
        match result {
            Ok(()) => self.owed.push(reply),
            Err(problem) => drop(reply.send(Err(problem))),
        }
    }

    async fn obey(&mut self, mut order: UserCommand, env: Option<Environment>) -> Result<(), Problem> {
        let env = env.unwrap_or_default();
        if self.journal.state().has_failed_request() {
            self.setting.redirect(&env);
        }
        self.setting.renew(env);
        if matches!(order, UserCommand::Say(..) | UserCommand::Run(_)) {
            self.check_awaited()?;
        }
        match &mut order {
            UserCommand::Say(words, adjustment) => self.resolve(adjustment, !words.images.is_empty()).await?,
            UserCommand::Resume(adjustment) | UserCommand::Adjust(adjustment) => {
                self.resolve(adjustment, false).await?
            }
            _ => {}
        }
        if let UserCommand::Say(UserMessage { text, .. }, _)
        | UserCommand::Answer(_, Answer::Text { text } | Answer::Denied { reason: Some(text) }) = &mut order
        {
            self.setting.redactor().clean(text);
        }
        let remarks = match &mut order {
            UserCommand::Say(UserMessage { text, .. }, _) if !self.is_subagent() => {
                screen_message(&self.host, &self.caller(), text, self.journal.state().turns() + 1).await?
            }
            _ => Vec::new(),
        };
        let events = [self.journal.state().obey(order)?, remarks].concat();
        let answer = self.form_answer(&events);
        self.journal.append(events).await?;
        answer.into_iter().for_each(|answer| self.pass_on(answer));
        Ok(())
    }

    /// If the rule cannot be saved, nothing is approved either.
    async fn approve_always(&mut self, id: RequestId, prefix: Option<String>) -> Result<Vec<String>, Problem> {
        let request = self.journal.state().request_for(id, &Answer::Approved)?;
        let rules = match (request.always.first(), prefix) {
            (_, None) => request.always.clone(),
            (exact, Some(prefix)) => vec![exact.and_then(|exact| widen(exact, &prefix)).ok_or_else(|| {
                let message = format!("no rule for the prefix {prefix:?} would allow request {id}");
                Problem::new(
                    Code::InvalidParams,
                    message,
                    "Give the first words of its command, or leave the prefix out.",
                )
            })?],
        };
        let (path, saving) = (self.host.places.config.join("config.toml"), rules.clone());
        if !rules.is_empty() {
            blocking(move || reasonix_config::save::allow(&path, &saving)).await?;
        }
        self.obey(UserCommand::Answer(id, Answer::Approved), None).await.map(|()| rules)
    }

    /// `verb` is the `rx goal` command that would stop a goal enough.
    pub(super) fn at_work(&self, verb: &str) -> Problem {
        if let Some(request) = self.journal.state().awaited_request() {
            return Problem::new(Code::WrongState, format!("session {} waits for an answer", self.id), request.hint());
        }
        let hint = match self.journal.state().goal {
            Some(_) => format!("Stop it first with `rx goal {verb} {}`.", self.id),
            None => format!("Stop it first with `rx session interrupt {}`.", self.id),
        };
        Problem::new(Code::WrongState, format!("session {} is at work", self.id), hint)
    }
}
