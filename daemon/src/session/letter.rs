//! What clients send a session, and what it does about each.

use reasonix_core::Order;
use reasonix_proto::{Code, Environment, Problem, SessionView};
use tokio::sync::oneshot;

use super::{Leave, Live};
use crate::{blocking, store::Pulse};

pub struct Letter {
    pub request: Request,
    pub reply: oneshot::Sender<Result<SessionView, Problem>>,
}

pub enum Request {
    /// With the environment of the person's client, whose secrets replace the session's.
    Order(Order, Option<Environment>),
    /// Asks only for its view, and offers the keys in a client's environment.
    Look(Option<Environment>),
    Remove,
}

impl Live {
    pub(super) async fn read(&mut self, Letter { request, reply }: Letter) {
        self.setting.refresh(&self.host.places);
        let result = match request {
            Request::Order(order, env) => self.obey(order, env).await,
            Request::Look(env) => {
                self.setting.borrow_keys(env.unwrap_or_default());
                Ok(())
            }
            Request::Remove => Err(self.at_work()),
        };
        match result {
            Ok(()) => self.owed.push(reply),
            Err(problem) => drop(reply.send(Err(problem))),
        }
    }

    async fn obey(&mut self, mut order: Order, env: Option<Environment>) -> Result<(), Problem> {
        self.setting.renew(env.unwrap_or_default());
        if let Order::Say(text) = &mut order {
            self.setting.redactor().clean(text);
        }
        let events = self.journal.state().obey(order)?;
        self.journal.append(events).await
    }

    /// Like [`Self::read`], for when nothing is in flight, which is when a session can be removed.
    pub(super) async fn read_or_remove(&mut self, letter: Letter) -> Result<(), Leave> {
        if !matches!(letter.request, Request::Remove) || self.journal.state().is_working() {
            self.read(letter).await;
            return Ok(());
        }
        let (store, id) = (self.host.store.clone(), self.id);
        let removed = blocking(move || store.remove(id)).await;
        let next = if removed.is_ok() { Err(Leave) } else { Ok(()) };
        if removed.is_ok() {
            self.journal.feed().announce(Pulse::Removed);
            self.host.forget(id, &mut self.mailbox, &Problem::no_session(id));
        }
        let _ = letter.reply.send(removed.map(|()| self.journal.state().view()));
        next
    }

    fn at_work(&self) -> Problem {
        let hint = match self.journal.state().goal {
            Some(_) => format!("Stop it first with `rx goal cancel {}`.", self.id),
            None => format!("Stop it first with `rx session interrupt {}`.", self.id),
        };
        Problem::new(Code::WrongState, format!("session {} is at work", self.id), hint)
    }
}
