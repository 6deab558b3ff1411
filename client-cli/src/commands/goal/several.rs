//! The goals that a verb is aimed at: some ids, or a group.

use clap::Args;
use reasonix_proto::{Goal, Problem, SessionId, method::GoalList};
use serde::Serialize;

use crate::{
    commands::arguments::JsonFlag,
    exit::{CommandResult, Exit},
    link::DaemonLink,
    view,
};

#[derive(Args)]
#[group(required = true)]
pub struct GoalTargets {
    /// As `rx goal list` shows them
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Every goal of this group that it can be done to
    #[arg(long, value_name = "NAME")]
    group: Option<String>,
}

impl GoalTargets {
    pub fn group(&self) -> Option<&str> {
        self.group.as_deref()
    }

    /// The ids that were given, or those of the group's goals that are `wanted`.
    pub async fn ids(&self, link: &DaemonLink, wanted: impl Fn(&Goal) -> bool) -> Result<Vec<SessionId>, Problem> {
        let Some(name) = &self.group else { return self.ids.iter().map(|id| id.parse()).collect() };
        let goals = link.call(GoalList { group: Some(name.clone()), ..GoalList::default() }).await?;
        let ids: Vec<SessionId> = goals.iter().filter(|goal| wanted(goal)).map(|goal| goal.overview.id).collect();
        if ids.is_empty() {
            view::warn(&format!("there is no goal in the group {name:?} that this can be done to"));
        }
        Ok(ids)
    }

    /// Does `act` to each goal in turn, and has `show` print its result and say how that ends the command. A goal that
    /// refuses does not keep the others from their turns. With `--json`, one id gives an object, and more give an array.
    pub async fn for_each<T: Serialize>(
        &self,
        ids: Vec<SessionId>,
        format: &JsonFlag,
        act: impl AsyncFn(SessionId) -> Result<T, Problem>,
        show: impl Fn(SessionId, &T) -> Exit,
    ) -> CommandResult {
        let is_single = self.ids.len() == 1;
        let (mut results, mut exit) = (Vec::new(), Exit::Done);
        for id in ids {
            match act(id).await {
                Ok(result) => {
                    exit = exit.or_worse(show(id, &result));
                    results.push(result);
                }
                Err(problem) if is_single => return Err(problem),
                Err(problem) => {
                    view::print_error(&format!("goal {id}: {}", problem.message), Some(&problem.hint));
                    exit = Exit::Failed;
                }
            }
        }
        match (format.json, is_single) {
            (true, true) => view::json(&results[0]),
            (true, false) => view::json(&results),
            (false, _) => {}
        }
        Ok(exit)
    }
}
