//! The `goal.*` methods that are more than a line.

use reasonix_base::{
    blocking,
    clock::{now, zone_of},
};
use reasonix_core::{Adjustment, Session, UserCommand, schedule};
use reasonix_proto::{
    Code, Environment, Goal, Problem, SessionId, SessionView,
    event::Stop,
    goal::Terms,
    input::Attention,
    method::{GoalAdd, GoalAttention, GoalCancel, GoalDiff, GoalResume},
    review::{Diff, Settlement},
};
use reasonix_workspace::diff;
use tokio::sync::oneshot;

use crate::{
    rpc::{Host, params, params::words},
    scheduler::NewSession,
    session::{SessionRequest, Settle},
};

pub fn of(view: SessionView) -> Result<Goal, Problem> {
    match view {
        SessionView::Goal(goal) => Ok(*goal),
        SessionView::Chat(chat) => Err(Problem::not_a_goal(chat.overview.id)),
    }
}

fn limits(max_steps: Option<u32>, budget: Option<f64>, max_time: Option<String>) -> Result<Adjustment, Problem> {
    if max_steps == Some(0) || budget.is_some_and(|budget| !(budget > 0.0 && budget.is_finite())) {
        return Err(Problem::new(
            Code::InvalidParams,
            "a budget must be above 0",
            "Give a larger one, or leave it out.",
        ));
    }
    Ok(Adjustment {
        max_steps,
        budget,
        max_seconds: max_time.as_deref().map(schedule::seconds).transpose()?,
        ..Adjustment::default()
    })
}

pub async fn add(host: Host, goal: GoalAdd) -> Result<Goal, Problem> {
    let env = goal.env.unwrap_or_else(reasonix_proto::environment);
    let now = now().to_zoned(zone_of(&env));
    goal.every.as_deref().map(schedule::period).transpose()?;
    if let Some(earlier) = goal.after {
        of(host.view(earlier).await?)?;
    }
    let terms = Terms {
        verify: goal.verify.map(|command| words("check", command)).transpose()?,
        priority: goal.priority.unwrap_or(0),
        after: goal.after,
        at: goal
            .at
            .map(|time| schedule::moment(&time, &now))
            .transpose()?
            .or(goal.every.as_ref().map(|_| now.timestamp())),
        every: goal.every,
        off_peak: goal.off_peak.unwrap_or(false),
        worktree: goal.worktree.unwrap_or(false),
        setup: goal.setup.map(|command| words("set-up command", command)).transpose()?,
        ..Terms::default()
    };
    let terms = limits(goal.max_steps, goal.budget, goal.max_time)?.applied_to(&terms);
    let (text, mode) = (Some(words("objective", goal.objective)?), goal.permission_mode);
    of(host
        .create(NewSession {
            folder: goal.workspace,
            text,
            env: Some(env),
            model: goal.model,
            effort: goal.effort,
            images: params::images(&host, goal.images).await?,
            plan: goal.plan,
            mode,
            unattended: goal.unattended,
            goal: Some(terms),
        })
        .await?)
}

pub async fn order(host: Host, id: SessionId, order: UserCommand, env: Option<Environment>) -> Result<Goal, Problem> {
    of(host.view(id).await?)?;
    of(host.send(id, SessionRequest::Order(order, env)).await?)
}

pub async fn resume(host: Host, resume: GoalResume) -> Result<Goal, Problem> {
    let adjustment = Adjustment {
        mode: resume.permission_mode,
        model: params::wish(resume.model, true),
        ..limits(resume.max_steps, resume.budget, resume.max_time)?
    };
    order(host, resume.id, UserCommand::Resume(adjustment), resume.env).await
}

/// Any run of a repeating goal stands for the series.
pub async fn cancel(host: Host, GoalCancel { mut id }: GoalCancel) -> Result<Goal, Problem> {
    loop {
        match of(host.view(id).await?)? {
            Goal { next_run: Some(next), standing, .. } if standing.has_ended() => id = next,
            _ => match order(host.clone(), id, UserCommand::Stop(Stop::Cancel), None).await {
                // It ended just now, and so has a next run.
                Err(_) if of(host.view(id).await?)?.next_run.is_some() => {}
                result => return result,
            },
        }
    }
}

/// What a chat or a goal has changed.
pub async fn diff(host: Host, request: GoalDiff) -> Result<Diff, Problem> {
    let view = host.view(request.id).await?;
    let (id, workspace) = (view.id(), view.overview().workspace.clone());
    if let Some(checkout) = view.goal().and_then(|goal| goal.checkout.clone()) {
        let failed = |error| {
            Problem::new(
                Code::Storage,
                format!("git cannot show the changes: {error}"),
                "Check that the repository is still there.",
            )
        };
        return blocking(move || diff::of_worktree(&workspace, &checkout, &request)).await.map_err(failed);
    }
    let events = host.events(id).await?;
    let changed = move || {
        Session::replay(id, &events).map(|session| diff::of_checkpoints(&session.changed, &host.store.blobs, &request))
    };
    Ok(blocking(changed).await.unwrap_or_default())
}

pub async fn settle(host: Host, id: SessionId, how: Settle) -> Result<Settlement, Problem> {
    let (report, done) = oneshot::channel();
    host.send(id, SessionRequest::Settle(how, Some(report))).await?;
    done.await.map_err(Problem::internal)
}

pub async fn attention(host: Host, GoalAttention { known }: GoalAttention) -> Result<Attention, Problem> {
    let mut changes = host.board.changes();
    loop {
        let now = Attention { waiting: host.board.waiting() };
        if Some(&now) != known.as_ref() {
            return Ok(now);
        }
        changes.changed().await.map_err(Problem::internal)?;
    }
}
