//! The two waits that cannot be written to a session's log, and so are laid over its view.

use reasonix_proto::{
    Problem, SessionView, Standing, WaitReason,
    attention::AttentionReason,
    event::{TurnEnd, TurnEndReason},
};

/// Shows that a session is held up by a full disk.
pub(super) fn show_storage_wait(view: &mut SessionView, Problem { message, hint, .. }: &Problem) {
    let (detail, hint) = (Some(message.clone()), Some(format!("{hint} The work then goes on by itself.")));
    let overview = match view {
        SessionView::Goal(goal) => {
            (goal.standing, goal.detail, goal.hint) = (Standing::Waiting(WaitReason::Storage), detail, hint);
            &mut goal.overview
        }
        SessionView::Chat(chat) => {
            chat.working = false;
            chat.ended = Some(TurnEnd { reason: TurnEndReason::Storage, detail, hint, until: None });
            &mut chat.overview
        }
    };
    if overview.parent.is_none() {
        overview.attention = Some(AttentionReason::Storage);
    }
    // Nothing that would write is taken just now.
    overview.actions.clear();
}

/// Shows that a later version has written to a session, so that this version does nothing with it.
pub(super) fn show_upgrade_wait(view: &mut SessionView, Problem { message, hint, .. }: &Problem) {
    let overview = match view {
        SessionView::Goal(goal) => {
            goal.standing = Standing::Waiting(WaitReason::Upgrade);
            (goal.detail, goal.hint, goal.until) = (Some(message.clone()), Some(hint.clone()), None);
            // The events that this version cannot read may have voided the check.
            (goal.verdict, goal.verified, goal.fails_before, goal.rechecking) = Default::default();
            // Nobody could take the lease from it, so it would keep other goals out for ever.
            goal.holds_lease = false;
            &mut goal.overview
        }
        SessionView::Chat(chat) => {
            chat.working = false;
            chat.overview.warnings = vec![format!("{message}. {hint}")];
            &mut chat.overview
        }
    };
    overview.attention = Some(AttentionReason::Upgrade);
    overview.actions.clear();
    overview.request = None;
    overview.context.compacting = false;
}
