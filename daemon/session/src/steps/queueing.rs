//! A goal's dealings with the queue: asking for its place, and queueing its next run.

use std::sync::Arc;

use reasonix_base::clock::now;
use reasonix_core::goal::GoalTrigger;
use reasonix_proto::{EventKind, SessionView, goal::Terms};
use reasonix_store::Store;
use reasonix_tools::SessionShell;

use super::{
    idle::{Idle, LONGEST_SLEEP, StepResult},
    inputs,
};
use crate::{
    control::SessionControl,
    shared::{NewSession, SessionDirectory, SessionFactory, SessionIndex},
};

/// Starts the goal if nothing holds it back, and else waits until something may have changed.
pub async fn ask_queue(
    control: &mut SessionControl,
    store: &Store,
    index: &SessionIndex,
    directory: &SessionDirectory,
    shell: &SessionShell,
) -> StepResult {
    let session = &mut control.session;
    session.env.refresh();
    // Listening begins before anything is looked at, so that no change falls in between.
    let milestones = index.milestones();
    let mut predecessors = Vec::new();
    for id in session.state().awaited_predecessors() {
        predecessors.extend(directory.goal(id).await.ok());
    }
    let SessionView::Goal(goal) = session.state().view() else { return Ok(None) };
    let obstacle = session.state().obstacle_to_start(&inputs::gather(session, store), &predecessors);
    let (trigger, why) =
        obstacle.unwrap_or_else(|| index.admit(&goal, session.config().max_active_goals, &store.ledger, now()));
    let until = why.until;
    session.move_goal(trigger, why);
    if !matches!(trigger, GoalTrigger::Hold(_)) {
        return Ok(None);
    }
    control.commit().await?;
    shell.sandbox.release().await;
    Ok(Some(Idle { milestones: Some(milestones), is_at_rest: goal.began.is_none(), ..Idle::until(until, now()) }))
}

/// Queues the next run of a repeating goal.
pub async fn queue_next_run(
    control: &mut SessionControl,
    terms: Terms,
    directory: &SessionDirectory,
    factory: &Arc<SessionFactory>,
) -> StepResult {
    // This run's end is on disk first, so that the two never overlap. It is not shown until the next run is known.
    if control.session.journal.flush().await.is_err() {
        control.commit().await?;
    }
    let session = &mut control.session;
    let (new, env) = (NewSession::like(session.state(), terms), session.env.with_secrets());
    // A crash may have come between making the next run and recording that.
    let next = match directory.next_run_of(session.id).await {
        Some(next) => Ok(next),
        None => factory.create(new, Some(env)).await.map(|view| view.id()),
    };
    match next {
        Ok(next) => {
            session.stage(EventKind::GoalRepeated { next });
            Ok(None)
        }
        Err(problem) => {
            session.warn_once(format!("the next run cannot be queued yet: {problem}"));
            control.commit().await?;
            Ok(Some(Idle::for_duration(LONGEST_SLEEP)))
        }
    }
}
