//! `rx goal wait`.

use std::{sync::Arc, time::Duration};

use clap::Args;
use reasonix_proto::{
    Code, Goal, Problem, SessionId, SessionView,
    method::{GoalGet, SessionGet, SessionWait},
    socket::Client,
};
use tokio::time::{Instant, timeout};

use super::several::GoalTargets;
use crate::{
    commands::arguments::JsonFlag,
    destination::environment,
    exit::{CommandResult, Exit},
    link,
    link::DaemonLink,
    view::report,
};

/// How long the daemon gets to answer after a time-out, since one of 0 still means "tell me how it stands".
const LAST_LOOK: Duration = Duration::from_secs(2);

/// Block until a goal is completed (exit 0), abandoned (1) or waiting (3)
///
/// With several goals, the exit code is that of the worst.
#[derive(Args)]
pub struct GoalWaitCommand {
    #[command(flatten)]
    targets: GoalTargets,
    /// Give up after this long, with exit code 1. The goal goes on
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Debug, thiserror::Error)]
#[error("give seconds, such as 90")]
struct InvalidSeconds;

fn seconds(text: &str) -> Result<Duration, InvalidSeconds> {
    text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or(InvalidSeconds)
}

impl GoalWaitCommand {
    pub async fn run(self) -> CommandResult {
        let began = Instant::now();
        let time_left = || self.timeout.map_or(Duration::MAX, |limit| limit.saturating_sub(began.elapsed()));
        let link = timeout(time_left().max(LAST_LOOK), DaemonLink::open()).await.map_err(|_| link::no_answer())??;
        let ids = self.targets.ids(&link, |_| true).await?;
        let mut awaited = if ids.len() > 1 { ids.clone() } else { Vec::new() };
        while !awaited.is_empty() && !time_left().is_zero() {
            for id in std::mem::take(&mut awaited) {
                let _ = settled_goal(&link, id, time_left()).await;
            }
            // A goal that has settled may be handed back while another is waited for. Unlike `goal.get`, this method
            // does not look at all of the goal's files.
            for id in &ids {
                let view = link.call(SessionGet { id: *id }).await;
                if view.is_ok_and(|view| view.goal().is_some_and(|goal| !has_settled(goal))) {
                    awaited.push(*id);
                }
            }
        }
        let show = |_, goal: &Goal| {
            if !self.format.json {
                out!("{}", report::status(goal));
            }
            Exit::of_session(&SessionView::Goal(goal.clone().into()))
        };
        self.targets.for_each(ids, &self.format, async |id| settled_goal(&link, id, time_left()).await, show).await
    }
}

fn has_settled(goal: &Goal) -> bool {
    goal.standing.is_settled() && !goal.is_in_landing_queue()
}

async fn settled_goal(link: &DaemonLink, id: SessionId, patience: Duration) -> Result<Goal, Problem> {
    let settle = async |client: Arc<Client>| {
        client.call(GoalGet { id }).await?;
        client.call(SessionWait { id, env: environment() }).await
    };
    if let Ok(view) = timeout(patience, link.retry_until_answered(settle)).await {
        return view?.goal().cloned().ok_or_else(|| Problem::not_a_goal(id));
    }
    let goal = timeout(LAST_LOOK, link.call(GoalGet { id })).await.map_err(|_| link::no_answer())??;
    if has_settled(&goal) {
        return Ok(goal);
    }
    let hint = format!("It goes on. Wait again, or watch it with `rx attach {id}`.");
    Err(Problem::new(Code::WrongState, format!("timed out: goal {id} is still {}", report::state(&goal)), hint))
}
