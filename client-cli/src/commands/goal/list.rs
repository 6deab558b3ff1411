//! `rx goal list`.

use std::{io::Write, time::Duration};

use clap::Args;
use futures_util::future::join_all;
use reasonix_proto::{
    Code, Goal, Problem,
    method::{GoalList, HostList},
};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::{
    commands::arguments::JsonFlag,
    destination,
    destination::{InvalidSshHost, SshHost},
    exit::{CommandResult, Exit},
    link::{DaemonConnection, DaemonLink, SshPrompts, StartPolicy},
    view,
    view::{
        DIM, OutputStream, RED, report, style_of, table,
        table::{TableCell, plain},
        text,
    },
};

const HOST_TIMEOUT: Duration = Duration::from_secs(20);
const LATEST: usize = 20;
/// Of the older goals that are queued, this many are listed.
const MAX_QUEUED: usize = 100;

/// List the goals of every workspace
#[derive(Args)]
pub struct GoalListCommand {
    /// Keep the list up to date until Ctrl-C
    #[arg(long)]
    watch: bool,
    /// Also list goals that ended before the latest 20 were added, as --json always does
    #[arg(long)]
    all: bool,
    /// List only the goals of this group, and all of them
    #[arg(long, value_name = "NAME", conflicts_with = "all_hosts")]
    group: Option<String>,
    /// Also list those of the machines that the config names as `hosts`
    #[arg(long)]
    all_hosts: bool,
    #[command(flatten)]
    format: JsonFlag,
}

/// One machine's goals, or why they are unknown.
#[derive(PartialEq)]
struct HostGoals {
    host: Option<SshHost>,
    goals: Result<Vec<Goal>, Problem>,
}

impl GoalListCommand {
    pub async fn run(self) -> CommandResult {
        if self.all_hosts && destination::host().is_some() {
            return Err(Problem::new(Code::InvalidParams, "--all-hosts does not go with --host", "Leave one out."));
        }
        let (link, mut shown) = (DaemonLink::open().await?, None);
        let mut others = if self.all_hosts { hosts(&link).await? } else { Vec::new() };
        // One more than is shown, to learn whether there are more.
        let latest = (!self.all && !self.format.json && self.group.is_none()).then_some(LATEST + 1);
        // A terminal is redrawn even when no goal has changed, since the ages in the list have.
        let redraws = self.watch && !self.format.json && OutputStream::Out.is_terminal();
        loop {
            let goals = link
                .retry_until_answered(async |client| {
                    client.call(GoalList { latest, max_queued: Some(MAX_QUEUED), group: self.group.clone() }).await
                })
                .await?;
            let mut listings = vec![HostGoals { host: destination::host().cloned(), goals: Ok(goals) }];
            listings.extend(
                join_all(others.iter_mut().map(|(host, connection)| list_on_host(host, connection, latest))).await,
            );
            let is_cut = latest.is_some() && listings.iter_mut().map(HostGoals::drop_extra_goal).max() == Some(true);
            if redraws {
                // Clears the screen. `OutputStream` would strip the escape code as if it were a colour.
                let _ = std::io::stdout().write_all(b"\x1b[H\x1b[J");
            }
            if redraws || shown.as_ref() != Some(&listings) {
                let names_hosts = self.all_hosts || destination::host().is_some();
                match (self.format.json, &listings[0].goals) {
                    (true, Ok(goals)) if !names_hosts => view::json(goals),
                    (true, _) => view::json(&listings.iter().flat_map(HostGoals::json).collect::<Vec<_>>()),
                    (false, _) => print(&listings, names_hosts, is_cut),
                }
            }
            if !self.watch {
                return Ok(Exit::Done);
            }
            shown = Some(listings);
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

async fn hosts(link: &DaemonLink) -> Result<Vec<(SshHost, Option<DaemonConnection>)>, Problem> {
    let names = link.call(HostList {}).await?;
    if names.is_empty() {
        view::warn(r#"the config names no host. Add `hosts = ["box"]` under [daemon]"#);
    }
    let wrong = |name: &str, why: InvalidSshHost| {
        Problem::new(Code::Config, format!("{name:?} in `hosts` is not a host"), why.to_string())
    };
    names.iter().map(|name| Ok((name.parse().map_err(|why| wrong(name, why))?, None))).collect()
}

async fn list_on_host(host: &SshHost, kept: &mut Option<DaemonConnection>, latest: Option<usize>) -> HostGoals {
    let goals = async {
        let connection = match kept.take() {
            Some(connection) => connection,
            // The hosts are asked at the same time, so their `ssh`s cannot share the terminal to ask for passwords.
            None => host.dial(StartPolicy::Always, SshPrompts::Forbidden).await?.into(),
        };
        let goals = connection.client.call(GoalList { latest, max_queued: Some(MAX_QUEUED), group: None }).await?;
        *kept = Some(connection);
        Ok(goals)
    };
    let late = |_| Err(Problem::new(Code::Unreachable, format!("{host} did not answer in time"), "Try again."));
    HostGoals { host: Some(host.clone()), goals: timeout(HOST_TIMEOUT, goals).await.unwrap_or_else(late) }
}

impl HostGoals {
    /// Drops the extra goal that was asked for to learn whether there are more. Returns whether there may be more.
    fn drop_extra_goal(&mut self) -> bool {
        let Ok(goals) = &mut self.goals else { return false };
        let Some(spare) = goals.len().checked_sub(LATEST + 1) else { return false };
        if !goals[spare].is_pending() {
            goals.remove(spare);
        }
        true
    }

    fn json(&self) -> Vec<Value> {
        let mut entries = match &self.goals {
            Ok(goals) => goals.iter().map(|goal| json!(goal)).collect(),
            Err(problem) => vec![json!({"unreachable": problem.message})],
        };
        entries.iter_mut().for_each(|entry| entry["host"] = json!(self.host.as_ref().map(SshHost::to_string)));
        entries
    }

    fn rows(&self) -> Vec<Vec<TableCell>> {
        let host = plain(self.host.as_ref().map_or("(here)".into(), SshHost::to_string));
        let row = |goal: &Goal| {
            let overview = &goal.overview;
            vec![
                host.clone(),
                plain(overview.id),
                (style_of(goal), report::state(goal)),
                plain(overview.steps),
                plain(report::cost(&overview.spend)),
                plain(text::ago(overview.updated)),
                plain(text::folder_name(&overview.workspace)),
                plain(&goal.objective),
            ]
        };
        match &self.goals {
            Ok(goals) => goals.iter().map(row).collect(),
            Err(problem) => {
                let start = [host.clone(), plain("-"), (RED, "unreachable".into())];
                vec![[&start[..], &vec![plain("-"); 4], &[plain(&problem.message)]].concat()]
            }
        }
    }
}

fn print(listings: &[HostGoals], names_hosts: bool, is_cut: bool) {
    let (rows, skipped) = (listings.iter().flat_map(HostGoals::rows).collect::<Vec<_>>(), usize::from(!names_hosts));
    if rows.is_empty() {
        return out!("{}", text::hint("No goals yet. Add one with `rx goal add \"…\"`."));
    }
    let header = ["HOST", "ID", "STATE", "STEPS", "COST", "UPDATED", "WORKSPACE", "OBJECTIVE"];
    table::print(&header[skipped..], rows.iter().map(|row| &row[skipped..]));
    if is_cut {
        out!(
            "{DIM}{}{DIM:#}",
            text::hint("`rx goal list --all` also has older goals that have ended, and all that are queued.")
        );
    }
    let needs = listings.iter().flat_map(|HostGoals { host, goals }| {
        goals.iter().flatten().filter_map(|goal| report::status_needing_attention(host.as_ref(), goal))
    });
    let needs: Vec<String> = needs.collect();
    if !needs.is_empty() {
        out!("\n{}", needs.join("\n"));
    }
}
