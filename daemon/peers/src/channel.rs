//! The way back from peers to sessions: what they ask of people, and show them.

use std::time::Duration;

use reasonix_core::tool_catalog::ToolSource;
use reasonix_proto::{SessionId, authority::Answer, form::Form, surface::Surface};
use tokio::sync::{mpsc, oneshot, watch};

/// Something that a peer wants of a session.
pub enum PeerMessage {
    /// Put a form to a person.
    Ask {
        /// The peer that asks.
        from: ToolSource,
        /// What it asks.
        form: Form,
        /// Where the answer goes. Dropping this says that nobody will answer.
        answer: oneshot::Sender<Answer>,
    },
    /// The peer no longer waits for some form. That form's `answer` is closed.
    Withdraw,
    /// Show this to people.
    Show(Surface),
    /// Take a form down, because its extension has taken its values.
    Close {
        /// The extension's name.
        extension: String,
        /// The id that the form was published with.
        id: String,
    },
}

/// The messages of all peers, each with the session that it is for.
pub type PeerMessages = mpsc::UnboundedReceiver<(SessionId, PeerMessage)>;

/// One peer's way to send messages to sessions. It counts that peer's open forms.
#[derive(Clone)]
pub(crate) struct PeerChannel {
    sender: mpsc::UnboundedSender<(SessionId, PeerMessage)>,
    open_forms: watch::Sender<usize>,
}

/// A peer's forms beyond this many at once are not put to anyone.
const MAX_OPEN_FORMS: usize = 8;

/// A form that waits for its answer. Dropping it early withdraws the form.
struct OpenForm<'a> {
    channel: &'a PeerChannel,
    session: SessionId,
    answer: oneshot::Receiver<Answer>,
}

impl Drop for OpenForm<'_> {
    fn drop(&mut self) {
        self.channel.open_forms.send_modify(|open| *open -= 1);
        if !self.answer.is_terminated() {
            self.answer.close();
            self.channel.post(self.session, PeerMessage::Withdraw);
        }
    }
}

impl PeerChannel {
    pub(crate) fn new() -> (Self, PeerMessages) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self { sender, open_forms: watch::Sender::new(0) }, receiver)
    }

    /// A channel to the same sessions, with its own count of open forms.
    pub(crate) fn for_one_peer(&self) -> Self {
        Self { sender: self.sender.clone(), open_forms: watch::Sender::new(0) }
    }

    pub(crate) fn post(&self, session: SessionId, message: PeerMessage) {
        // The receiver is gone only when the daemon is stopping.
        let _ = self.sender.send((session, message));
    }

    /// Puts a form to a person, and gives `None` if nobody is there to answer. Dropping the future withdraws the form.
    pub(crate) async fn ask(&self, session: SessionId, from: ToolSource, form: Form) -> Option<Answer> {
        if *self.open_forms.borrow() >= MAX_OPEN_FORMS {
            return None;
        }
        let (sender, answer) = oneshot::channel();
        self.open_forms.send_modify(|open| *open += 1);
        let mut open_form = OpenForm { channel: self, session, answer };
        self.post(session, PeerMessage::Ask { from, form, answer: sender });
        (&mut open_form.answer).await.ok()
    }

    pub(crate) async fn until_a_form_is_open(&self) {
        drop(self.open_forms.subscribe().wait_for(|open| *open > 0).await);
    }

    /// Runs `work`, and gives `None` if that takes over `limit`. The time does not run while a form is open, and starts
    /// again from zero after it.
    pub(crate) async fn timeout<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        let mut open = self.open_forms.subscribe();
        let time_runs_out = async {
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
            () = time_runs_out => None,
        }
    }
}
