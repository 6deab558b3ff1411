//! Whether a session needs a person, and what a person can do to it. The daemon decides both, and clients draw them.

use crate::growing::growing_enum;

growing_enum! {
    /// Why a session needs a person. A goal that was paused, or that goes on by itself, needs nobody.
    pub enum AttentionReason as "snake_case" {
        /// A call waits to be approved or denied.
        Approval,
        /// A plan waits to be approved, changed or refused.
        Plan,
        /// A question waits for an answer, or the goal cannot go on until a person says how.
        Input,
        /// The goal has used up its steps, money or time.
        Budget,
        /// The goal makes no progress, or something that it works with is broken.
        Stalled,
        /// The model cannot be used until a person mends its key, balance or config.
        Provider,
        /// The disk is full.
        Storage,
        /// A later version of the daemon has written to the session, so this one leaves it alone.
        Upgrade,
        /// The goal has ended with changes in its worktree that are neither landed, applied nor discarded.
        Review,
    }
}

growing_enum! {
    /// Something that a person can do to a session as it stands.
    pub enum SessionAction as "snake_case" {
        /// `inbox.approve`, for the session's `request`.
        Approve,
        /// `inbox.answer`, for the session's `request`.
        Answer,
        /// `inbox.deny`, for the session's `request`.
        Deny,
        /// `session.say`.
        Say,
        /// `session.interrupt`, for a chat.
        Interrupt,
        /// `goal.pause`.
        Pause,
        /// `goal.resume`.
        Resume,
        /// `goal.cancel`.
        Cancel,
        /// `goal.edit`.
        Edit,
        /// `goal.retry`.
        Retry,
        /// `goal.check`.
        Check,
        /// `goal.land`.
        Land,
        /// `goal.apply`.
        Apply,
        /// `goal.discard`.
        Discard,
        /// `session.rewind`.
        Rewind,
        /// `session.remove`.
        Remove,
    }
}
