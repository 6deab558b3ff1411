//! Gives a goal whose first attempt has failed a second one, on a stronger model.

use reasonix_proto::{EventKind, Problem, goal::Terms};

use super::rewind::RewindStep;
use crate::loaded::{ModelDetail, ModelResolver};

/// If that cannot be done, the goal stops as it would have without a second model.
pub async fn escalate(mut rewinding: RewindStep<'_>, models: &ModelResolver, why: String) {
    let Some(terms) = rewinding.control.session.state().goal.as_ref().map(|goal| goal.terms.clone()) else { return };
    if let Err(problem) = start_again(&mut rewinding, models, &terms, why).await {
        let session = &mut rewinding.control.session;
        session.warn_once(format!("the goal could not be escalated: {problem}"));
        session.stage(EventKind::TermsChanged(Terms { escalate: None, ..terms }));
    }
}

async fn start_again(
    rewinding: &mut RewindStep<'_>,
    models: &ModelResolver,
    terms: &Terms,
    why: String,
) -> Result<(), Problem> {
    let session = &mut rewinding.control.session;
    rewinding.writes.end_jobs(session).await;
    session.refresh_config();
    let model =
        models.resolve_within_budget(session, terms.escalate.as_deref().unwrap_or_default(), ModelDetail::Full).await?;
    let mut events = vec![session.state().escalation_event(model, why)];
    // A worktree is made anew. Files in place are rewound, and that is logged together with its cause.
    if !terms.worktree {
        session.journal.flush().await?;
        events.extend(rewinding.event_to_take_all_files_back().await?);
    }
    rewinding.control.session.journal.append(events).await
}
