//! `rx goal wait`.

use std::{sync::Arc, time::Duration};

use clap::Args;
use reasonix_proto::{
    Code, Problem, SessionView,
    method::{GoalGet, SessionWait},
    socket::Client,
};
use tokio::time::timeout;

use crate::{
    commands::arguments::{JsonFlag, SessionIdArgument},
    destination::environment,
    exit::{CommandResult, Exit},
    link,
    link::DaemonLink,
    view,
    view::report,
};

/// Block until a goal is completed (exit 0), abandoned (1) or waiting (3)
#[derive(Args)]
pub struct GoalWaitCommand {
    #[command(flatten)]
    target: SessionIdArgument,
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
        let id = self.target.id()?;
        let wait = async {
            let settle = async |client: Arc<Client>| {
                client.call(GoalGet { id }).await?;
                client.call(SessionWait { id, env: environment() }).await
            };
            DaemonLink::open().await?.retry_until_answered(settle).await
        };
        let view = match timeout(self.timeout.unwrap_or(Duration::MAX), wait).await {
            Ok(view) => view?,
            // A last look, since a time-out of 0 still means "tell me how it stands".
            Err(_) => {
                let look =
                    timeout(Duration::from_secs(2), async { DaemonLink::open().await?.call(GoalGet { id }).await });
                SessionView::Goal(Box::new(look.await.map_err(|_| link::no_answer())??))
            }
        };
        let goal = view.goal().ok_or_else(|| Problem::not_a_goal(id))?;
        if !view.is_settled() {
            let hint = format!("It goes on. Wait again, or watch it with `rx attach {id}`.");
            return Err(Problem::new(
                Code::WrongState,
                format!("timed out: goal {id} is still {}", goal.standing),
                hint,
            ));
        }
        if self.format.json {
            view::json(goal)
        } else {
            out!("{}", report::status(goal))
        }
        Ok(Exit::of_session(&view))
    }
}
