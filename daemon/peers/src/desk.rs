//! The way back from peers to sessions: what they ask of people, and show them.

use std::time::Duration;

use reasonix_core::tool_catalog::ToolSource;
use reasonix_proto::{SessionId, authority::Answer, form::Form, surface::Surface};
use tokio::sync::{mpsc, oneshot, watch};

pub enum PeerMessage {
    /// Dropping `answer` says that nobody will answer.
    Ask {
        from: ToolSource,
        form: Form,
        answer: oneshot::Sender<Answer>,
    },
    /// Some form is no longer waited for.
    Withdraw,
    Show(Surface),
    /// An extension has taken the values of its form.
    Close {
        extension: String,
        id: String,
    },
}

pub type PeerMessages = mpsc::UnboundedReceiver<(SessionId, PeerMessage)>;

/// One peer's way back. It counts that peer's open forms.
#[derive(Clone)]
pub struct PeerChannel {
    appeals: mpsc::UnboundedSender<(SessionId, PeerMessage)>,
    open: watch::Sender<usize>,
}

/// More than these at once are not put to anyone.
const MAX_OPEN: usize = 8;

struct Asking<'a> {
    desk: &'a PeerChannel,
    session: SessionId,
    answer: oneshot::Receiver<Answer>,
}

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        self.desk.open.send_modify(|open| *open -= 1);
        if !self.answer.is_terminated() {
            self.answer.close();
            self.desk.post(self.session, PeerMessage::Withdraw);
        }
    }
}

impl PeerChannel {
    pub(super) fn new() -> (Self, PeerMessages) {
        let (appeals, receiver) = mpsc::unbounded_channel();
        (Self { appeals, open: watch::Sender::new(0) }, receiver)
    }

    pub(super) fn for_one_peer(&self) -> Self {
        Self { appeals: self.appeals.clone(), open: watch::Sender::new(0) }
    }

    pub(super) fn post(&self, session: SessionId, appeal: PeerMessage) {
        // Only a daemon that is stopping does not listen.
        let _ = self.appeals.send((session, appeal));
    }

    /// `None` if nobody is there to answer. Dropping the future withdraws the form.
    pub(super) async fn ask(&self, session: SessionId, from: ToolSource, form: Form) -> Option<Answer> {
        (*self.open.borrow() < MAX_OPEN).then_some(())?;
        let (sender, answer) = oneshot::channel();
        self.open.send_modify(|open| *open += 1);
        let mut asking = Asking { desk: self, session, answer };
        self.post(session, PeerMessage::Ask { from, form, answer: sender });
        (&mut asking.answer).await.ok()
    }

    pub(super) async fn until_asking(&self) {
        drop(self.open.subscribe().wait_for(|open| *open > 0).await);
    }

    /// A time-out that does not count the time that a person takes, and starts again after it.
    pub(super) async fn within<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        let mut open = self.open.subscribe();
        let run_out = async {
            loop {
                drop(open.wait_for(|open| *open == 0).await);
                if tokio::time::timeout(limit, open.changed()).await.is_err() {
                    break;
                }
            }
        };
        tokio::select! {
            biased;
            result = work => Some(result),
            () = run_out => None,
        }
    }
}
