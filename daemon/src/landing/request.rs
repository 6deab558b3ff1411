//! `goal.land`: chooses the goals, puts them in the queue, and says what has come of each.

use std::{collections::BTreeMap, sync::Arc};

use reasonix_base::{blocking, lock};
use reasonix_core::{
    UserCommand,
    landing::{LandingCommand, message::subject},
};
use reasonix_proto::{
    Code, Environment, Goal, Problem, SessionId, Standing,
    landing::{ChangesOutcome, LandingReport, LandingResult, LandingStage},
    method::{GoalLand, GoalLandingWait},
    review::WorktreeState,
    verdict::Verdict,
};
use reasonix_session::{LandingTarget, SessionRequest, SessionServices, SettleAction, check_branch_name};
use reasonix_workspace::{landing::branch, root_for};

use super::{
    LandingQueue, proposal,
    stack::{Candidate, Exclusion, Stacker, git_failure},
};

/// A goal that a request is about.
struct Chosen {
    goal: Goal,
    target: LandingTarget,
}

pub async fn land(queue: Arc<LandingQueue>, request: GoalLand) -> Result<Vec<LandingReport>, Problem> {
    let chosen = with_targets(&queue, Box::pin(choose(&queue, &request)).await?, &request).await?;
    if request.pr {
        let mut reports = Vec::new();
        for each in &chosen {
            reports.push(propose(&queue, each, &request).await);
        }
        return Ok(reports);
    } else if request.dry_run {
        return rehearse(&queue, &chosen, request.env).await;
    }
    // A client that hangs up must not leave half of its goals queued.
    let chosen = tokio::spawn(enqueue(queue.clone(), chosen, request.env)).await.map_err(Problem::internal)??;
    let mut reports = Vec::new();
    for Chosen { goal, .. } in chosen {
        reports.push(report_as_it_stands(&queue.services.directory.goal(goal.overview.id).await?, None));
    }
    Ok(reports)
}

pub async fn wait_for_landing(
    queue: Arc<LandingQueue>,
    GoalLandingWait { ids, for_returned }: GoalLandingWait,
) -> Result<Vec<LandingReport>, Problem> {
    let SessionServices { directory, index, stopping, .. } = &*queue.services;
    let mut milestones = index.milestones();
    loop {
        // The index says cheaply who is still on their way. Only when nobody is are the views read.
        let is_open = |id: &SessionId| match index.landing_stage(*id) {
            Some(LandingStage::Queued) => for_returned || !lock(&queue.held).contains_key(id),
            stage => for_returned && stage.is_some(),
        };
        if !ids.iter().any(is_open) {
            break;
        } else if stopping.run_until_cancelled(milestones.changed()).await.is_none() {
            return Err(Problem::new(Code::Stopping, "the daemon was stopped", "The goals land when it next starts."));
        }
    }
    let mut reports = Vec::new();
    for id in ids {
        let hold = lock(&queue.held).get(&id).cloned();
        // A goal that has just landed is answered for once it has freed its worktree and its branch.
        let goal = directory.send(id, SessionRequest::settle_without_report(SettleAction::Mend)).await;
        let goal = match goal.ok().and_then(|view| view.goal().cloned()) {
            Some(goal) => goal,
            None => directory.goal(id).await?,
        };
        reports.push(report_as_it_stands(&goal, hold));
    }
    Ok(reports)
}

fn can_land_unasked(goal: &Goal) -> bool {
    let is_ready = goal.standing == Standing::Completed && goal.verdict == Verdict::Verified;
    goal.outcome == Some(ChangesOutcome::Pending) && (is_ready || goal.is_returning())
}

/// The goals that the request names, those that it asks for by their verdict, and the verified ones that any builds on.
async fn choose(queue: &LandingQueue, request: &GoalLand) -> Result<BTreeMap<SessionId, Goal>, Problem> {
    let directory = &queue.services.directory;
    if request.ids.is_empty() && request.all_in.is_none() && request.group.is_none() {
        return Err(Problem::new(Code::InvalidParams, "no goal is named", "Give ids, --all or --group."));
    }
    let mut chosen = BTreeMap::new();
    for id in &request.ids {
        chosen.insert(*id, named_goal(queue, *id).await?);
    }
    let mut others = Vec::new();
    if let Some(folder) = request.all_in.clone() {
        let workspace = blocking(move || root_for(&folder)).await?;
        others
            .extend(directory.latest_goals(0, 0).await.into_iter().filter(|goal| goal.overview.workspace == workspace));
    }
    if let Some(name) = &request.group {
        others.extend(directory.goals_of_group(name).await?);
    }
    others.retain(Goal::has_unlanded_changes);
    // A stale verdict holds again if the files are back as they were.
    queue.freshness.of_all(&mut others).await;
    for goal in others.into_iter().filter(can_land_unasked) {
        chosen.entry(goal.overview.id).or_insert(goal);
    }
    for goal in chosen.clone().into_values().filter(|_| !request.pr) {
        for earlier in directory.predecessors(&goal.overview.workspace, &goal.terms).await {
            let earlier = queue.freshness.of_goal(earlier).await;
            if can_land_unasked(&earlier) {
                chosen.entry(earlier.overview.id).or_insert(earlier);
            }
        }
    }
    Ok(chosen)
}

/// A goal that a person has named, with its files committed as they are now.
async fn named_goal(queue: &LandingQueue, id: SessionId) -> Result<Goal, Problem> {
    let directory = &queue.services.directory;
    let goal = queue.freshness.of_goal(directory.goal(id).await?).await;
    let refuse = |what: &str, hint: String| Err(Problem::new(Code::WrongState, format!("goal {id} {what}"), hint));
    if !goal.terms.worktree {
        refuse("worked in place", "Its changes are in your files already, so commit them with git.".into())
    } else if goal.is_in_landing_queue() || goal.is_returning() {
        Ok(goal)
    } else if goal.checkout.as_ref().is_some_and(|worktree| worktree.state == WorktreeState::Discarded) {
        refuse("was discarded", format!("`rx goal restore {id}` brings it back."))
    } else if let Some(request) = &goal.overview.request {
        refuse("waits for an answer", request.hint())
    } else if !goal.standing.is_settled() {
        refuse("is at work", format!("Wait for it with `rx goal wait {id}`."))
    } else {
        directory.send(id, SessionRequest::settle_without_report(SettleAction::Commit)).await?;
        directory.goal(id).await
    }
}

/// Each goal goes to the branch that was asked for, else to the one that it is on its way to, else to the one that it
/// started from, and else to the one that is checked out.
async fn with_targets(
    queue: &LandingQueue,
    goals: BTreeMap<SessionId, Goal>,
    request: &GoalLand,
) -> Result<Vec<Chosen>, Problem> {
    let mut chosen: Vec<Chosen> = Vec::new();
    let mut repositories = BTreeMap::new();
    for goal in goals.into_values() {
        let workspace = goal.overview.workspace.clone();
        if !repositories.contains_key(&workspace) {
            let (access, into) =
                (queue.owners_repository(&goal, request.env.clone()).await?.access, request.into.clone());
            let branches = blocking(move || {
                into.iter().try_for_each(|name| check_branch_name(&access, name))?;
                Ok::<_, Problem>((branch::checked_out(&access), branch::all_names(&access)))
            });
            repositories.insert(workspace.clone(), branches.await?);
        }
        let (checked_out, existing) = &repositories[&workspace];
        let started_on = goal.terms.starting_branch();
        let branch = (request.into.clone())
            .or(goal.landing.as_ref().map(|landing| landing.branch.clone()))
            .or(started_on.map(String::from).filter(|name| existing.contains(name)))
            .or(checked_out.clone().filter(|name| !name.starts_with("rx/")))
            .ok_or_else(|| {
                Problem::new(
                    Code::InvalidParams,
                    format!("goal {} started from no branch, and you are on none", goal.overview.id),
                    "Name one with --into.",
                )
            })?;
        chosen.push(Chosen { goal, target: LandingTarget { workspace, branch } });
    }
    Ok(chosen)
}

async fn enqueue(
    queue: Arc<LandingQueue>,
    chosen: Vec<Chosen>,
    env: Option<Environment>,
) -> Result<Vec<Chosen>, Problem> {
    let _admitting = queue.admitting.read().await;
    for Chosen { goal, target } in chosen.iter().filter(|each| each.goal.has_unlanded_changes()) {
        lock(&queue.environments).extend(env.clone().map(|env| (target.clone(), env)));
        let is_on_its_way = (goal.is_in_landing_queue() || goal.is_returning())
            && goal.landing.as_ref().is_some_and(|landing| landing.branch == target.branch);
        if !is_on_its_way {
            lock(&queue.held).remove(&goal.overview.id);
            let command = UserCommand::Landing(LandingCommand::Request(target.branch.clone()));
            queue.services.directory.command(goal.overview.id, command, env.clone()).await?;
        }
    }
    Ok(chosen)
}

fn report_on(Chosen { goal, target }: &Chosen, result: LandingResult, detail: Option<String>) -> LandingReport {
    let (id, subject, branch) = (goal.overview.id, subject(&goal.objective), Some(target.branch.clone()));
    LandingReport { id, subject, result, branch, commit: None, url: None, detail }
}

/// `hold` is why the goal waits in the queue for another, if it does.
fn report_as_it_stands(goal: &Goal, hold: Option<String>) -> LandingReport {
    let landed =
        goal.checkout.as_ref().filter(|worktree| worktree.is_landed()).and_then(|worktree| worktree.landed.as_ref());
    let (result, detail) = match (landed, &goal.landing) {
        (Some(_), _) => (LandingResult::Landed, None),
        _ if goal.is_in_landing_queue() => (LandingResult::Queued, hold),
        (_, Some(landing)) if goal.is_returning() => (LandingResult::Returned, landing.detail.clone()),
        (_, Some(landing)) if landing.stage == LandingStage::Stopped => (LandingResult::Left, landing.detail.clone()),
        _ if goal.outcome.is_none() => (LandingResult::Empty, None),
        _ if goal.outcome == Some(ChangesOutcome::Discarded) => (LandingResult::Left, Some("it was discarded".into())),
        _ => {
            let words = [Some(format!("it is {}", goal.standing)), goal.detail.clone()]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(": ");
            (LandingResult::Left, Some(goal.hint.iter().fold(words, |words, hint| format!("{words}. {hint}"))))
        }
    };
    let branch = landed.map(|landed| &landed.branch).or(goal.landing.as_ref().map(|landing| &landing.branch)).cloned();
    let commit = landed.map(|landed| landed.commit.clone());
    LandingReport { id: goal.overview.id, subject: subject(&goal.objective), result, branch, commit, url: None, detail }
}

/// The report on a goal of which nothing is to be merged, if this is one.
fn report_without_merge(chosen: &Chosen) -> Option<LandingReport> {
    (!chosen.goal.has_unlanded_changes() || chosen.goal.is_returning()).then(|| report_as_it_stands(&chosen.goal, None))
}

async fn propose(queue: &LandingQueue, chosen: &Chosen, request: &GoalLand) -> LandingReport {
    let (None, Some(record)) = (report_without_merge(chosen), &chosen.goal.checkout) else {
        return report_as_it_stands(&chosen.goal, None);
    };
    if request.dry_run {
        return report_on(
            chosen,
            LandingResult::WouldLand,
            Some(format!("{} would be pushed, with a pull request", record.branch)),
        );
    }
    match proposal::propose(queue, &chosen.goal, record, &chosen.target.branch, request.env.clone()).await {
        Ok(url) => LandingReport { url: Some(url), ..report_on(chosen, LandingResult::Proposed, None) },
        Err(problem) => report_on(chosen, LandingResult::Left, Some(problem.message)),
    }
}

/// Merges as a pass would, and runs no check.
async fn rehearse(
    queue: &LandingQueue,
    chosen: &[Chosen],
    env: Option<Environment>,
) -> Result<Vec<LandingReport>, Problem> {
    let mut reports: Vec<LandingReport> = chosen.iter().filter_map(report_without_merge).collect();
    let mut by_target: BTreeMap<&LandingTarget, (Vec<&Chosen>, Vec<Candidate>)> = BTreeMap::new();
    for each in chosen.iter().filter(|each| report_without_merge(each).is_none()) {
        let (goals, candidates) = by_target.entry(&each.target).or_default();
        goals.push(each);
        candidates.extend(Candidate::of(each.goal.clone(), &queue.services.directory).await);
    }
    for (target, (goals, candidates)) in by_target {
        let (repository, _) = queue.open_repository(&goals[0].goal, env.clone()).await?;
        let mut stacker =
            Stacker::new(target.branch.clone(), candidates, queue.services.index.landing_line(target).returning);
        let stack = blocking(move || stacker.build(&repository, BTreeMap::new())).await.map_err(git_failure)?;
        reports.extend(goals.iter().enumerate().map(|(nth, each)| match stack.excluded.get(&nth) {
            None | Some(Exclusion::AlreadyThere) => report_on(each, LandingResult::WouldLand, None),
            Some(Exclusion::HandBack(obstacle)) => report_on(
                each,
                LandingResult::Left,
                Some(format!("{}, so it would be handed back", obstacle.describe(&target.branch))),
            ),
            Some(Exclusion::Stop(why) | Exclusion::Hold(why)) => {
                report_on(each, LandingResult::Left, Some(why.clone()))
            }
        }));
    }
    reports.sort_by_key(|report| report.id);
    Ok(reports)
}
