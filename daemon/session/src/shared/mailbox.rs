//! What can be sent to a session's task.

use reasonix_core::UserCommand;
use reasonix_peers::PeerMessage;
use reasonix_proto::{
    Environment, Problem, RequestId, SessionView,
    change::{RewindReport, Scope, Target},
    review::Settlement,
};
use reasonix_tools::network::HostQuestion;
use tokio::sync::{mpsc, oneshot};

/// How many requests may wait for one session.
pub(super) const MAILBOX_SIZE: usize = 1024;

/// The requests that wait for one session.
pub struct Mailbox(pub(crate) mpsc::Receiver<Envelope>);

/// A request, with the way back to whoever sent it.
pub(crate) struct Envelope {
    pub request: SessionRequest,
    pub reply: ReplySender,
}

/// Gets the session's view once the request has had its effect, or else why the request was refused.
pub(crate) type ReplySender = oneshot::Sender<Result<SessionView, Problem>>;

/// Something that a client, a peer or another session wants of a session.
pub enum SessionRequest {
    /// A person's command, with the environment of their client, whose secrets replace the session's.
    Command(UserCommand, Option<Environment>),
    /// Saves a rule that allows the call for good, and then approves it.
    ApproveAlways {
        /// The approval that waits.
        request: RequestId,
        /// The first words of the commands that the rule is to allow. With none, it allows just this call.
        prefix: Option<String>,
        /// Whether the rule is to hold in every workspace.
        everywhere: bool,
        /// Gets the rules that were saved.
        saved_rules: oneshot::Sender<Vec<String>>,
    },
    /// Asks only for the view, and offers the provider keys in a client's environment.
    View(Option<Environment>),
    /// Takes the session back to before a point.
    Rewind {
        /// The point.
        target: Target,
        /// Whether the files, the conversation or both go back.
        scope: Scope,
        /// Whether only to report what would be done.
        dry_run: bool,
        /// Gets what was done.
        report: oneshot::Sender<RewindReport>,
    },
    /// Does something with a goal's changes, and reports what that did to the user's files.
    Settle(SettleAction, oneshot::Sender<Settlement>),
    /// A goal that built on this one was applied, and took this one's changes up to this commit along.
    AppliedUpTo(String),
    /// One of the session's peers asks or shows something.
    FromPeer(PeerMessage),
    /// One of its commands waits to reach a host, or with `None` has stopped waiting.
    AboutHost(Option<HostQuestion>),
    /// Deletes the session.
    Remove,
}

impl SessionRequest {
    /// For a caller that wants only the session's view afterwards.
    pub fn settle_without_report(action: SettleAction) -> Self {
        Self::Settle(action, oneshot::channel().0)
    }
}

/// What a person, or `rx gc`, wants done with a goal's changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SettleAction {
    /// Merge them into the user's checkout.
    Apply,
    /// Drop them, and abandon the goal if it has not ended.
    Discard,
    /// Take a discard back.
    Restore,
    /// Put back what an unclean stop has damaged in the worktree, so that its diff can be believed.
    Mend,
    /// Commit the worktree's files as they are, so that those are what lands.
    Commit,
    /// Hold the goal's verdict and its outcome against its files and the user's repository.
    Refresh,
    /// Remove the worktree's folder, if it holds nothing that has not been applied, and no ignored file that the goal made.
    Free,
    /// The same, whatever ignored files it has.
    Expire,
}
