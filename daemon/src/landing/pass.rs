//! One pass over the goals that wait for a branch: stack them, check the top, move the branch, and deal with the rest.
//!
//! Only the move is an effect that must not happen twice. Each goal logs it first, and the next pass finishes or forgets
//! one that a crash has cut short. All else is simply done again.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex},
};

use futures_util::{StreamExt, TryStreamExt, stream};
use reasonix_base::{Redactor, blocking, lock};
use reasonix_core::landing::{
    LandingCommand, Obstacle, StackStep, StackedCheck, message::commit_message, next_for_stack,
};
use reasonix_proto::{
    Code, Goal, Problem, SessionId,
    event::{Outcome, Purpose},
    landing::{LandedWork, PreparedLanding},
    verdict::{CheckRun, Verdict},
};
use reasonix_session::{LandingLine, LandingTarget, SessionServices};
use reasonix_workspace::{
    git::{GitError, Repository},
    landing::{
        branch::{Attempt, Branch, MoveRefusal},
        message_hooks, whereabouts,
    },
};

use super::{
    LandingQueue,
    stack::{Candidate, Exclusion, Stack, Stacker, git_failure},
};

/// The names of the files that say which packages a project needs.
const DEPENDENCY_FILES: [&str; 8] =
    ["package.json", "pyproject.toml", "requirements", "setup.py", "setup.cfg", "Pipfile", "Gemfile", "composer.json"];
/// A goal that is told of its landing removes its worktree, which mostly waits for the disk.
const GOALS_FREED_AT_ONCE: usize = 32;

/// A command line, and the folder that it runs in.
type CheckKey = (String, Option<String>);

struct Pass<'a> {
    queue: &'a LandingQueue,
    target: &'a LandingTarget,
    repository: Arc<Repository>,
    redactor: Redactor,
    /// It is locked only while git works, on a blocking thread.
    stacker: Arc<Mutex<Stacker>>,
    /// The candidates' views, in the stacker's order.
    goals: Vec<Goal>,
    /// The end of the output of each check that has failed on a tree, and `None` for each that has passed.
    results: HashMap<(CheckKey, String), Option<String>>,
    messages: HashMap<usize, String>,
}

/// How the checking of one stack has ended.
enum StackVerdict {
    Good,
    /// These goals must be left out, and the rest stacked again.
    Without(Vec<(usize, Exclusion)>),
    /// A goal has changed or has left the queue, so the pass must begin again.
    Outdated,
}

/// Gives the goals that stay in the queue and wait for another, each with that reason.
pub async fn run(
    queue: &LandingQueue,
    target: &LandingTarget,
    line: &LandingLine,
) -> Result<BTreeMap<SessionId, String>, Problem> {
    let directory = &queue.services.directory;
    let mut queued = Vec::new();
    for id in &line.queued {
        queued.extend(directory.wait_for_recheck(*id).await.ok().and_then(|view| view.goal().cloned()));
    }
    queue.freshness.of_all(&mut queued).await;
    let mut candidates = Vec::new();
    for goal in queued.into_iter().filter(Goal::is_in_landing_queue) {
        candidates.extend(Candidate::of(goal, directory).await);
    }
    let Some(first) = candidates.first() else { return Ok(BTreeMap::new()) };
    let env = lock(&queue.environments).get(target).cloned();
    let (repository, redactor) = queue.open_repository(&first.goal, env).await?;
    let goals = candidates.iter().map(|candidate| candidate.goal.clone()).collect();
    let stacker = Arc::new(Mutex::new(Stacker::new(target.branch.clone(), candidates, line.returning.clone())));
    let mut pass =
        Pass { queue, target, repository, redactor, stacker, goals, results: HashMap::new(), messages: HashMap::new() };
    if pass.finish_move_that_was_cut_short().await? {
        return Ok(BTreeMap::new());
    }
    pass.note_own_results().await?;
    match pass.land_what_fits().await? {
        Some(stack) => pass.deal_with_the_rest(stack).await,
        None => Ok(BTreeMap::new()),
    }
}

fn check_of(goal: &Goal) -> Option<CheckKey> {
    Some((goal.terms.verify.clone()?, goal.terms.verify_in.clone()))
}

fn latest_run(goal: &Goal, purpose: Purpose) -> Option<&CheckRun> {
    goal.evidence.runs.iter().rfind(|run| run.purpose == purpose)
}

impl Pass<'_> {
    async fn git<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Repository) -> Result<T, GitError> + Send + 'static,
    ) -> Result<T, Problem> {
        let repository = self.repository.clone();
        blocking(move || work(&repository)).await.map_err(git_failure)
    }

    fn id(&self, candidate: usize) -> SessionId {
        self.goals[candidate].overview.id
    }

    /// Returns whether any goal has landed by that.
    async fn finish_move_that_was_cut_short(&self) -> Result<bool, Problem> {
        let prepared = |goal: &Goal| Some((goal.overview.id, goal.landing.as_ref()?.prepared.clone()?));
        let mut prepared: Vec<(SessionId, PreparedLanding)> = self.goals.iter().filter_map(prepared).collect();
        if prepared.is_empty() {
            return Ok(false);
        }
        // The goal at the top is the last to log a move, so without it no file has been touched.
        for (id, top) in prepared.iter().filter(|(_, landing)| landing.commit == landing.to) {
            if let Err(refusal) = self.move_branch(*id, top, Attempt::AfterCrash).await {
                tracing::info!("a move that was cut short is not finished: {refusal}");
            }
        }
        let branch = self.target.branch.clone();
        let landed = self.git(move |repository| {
            let tip = Branch::named(repository, &branch).tip();
            prepared
                .retain(|(_, landing)| tip.as_ref().is_some_and(|tip| repository.is_ancestor(&landing.commit, tip)));
            Ok(prepared)
        });
        let landed = landed.await?;
        self.record_landings(&landed).await.map(|()| !landed.is_empty())
    }

    /// A goal's own check need not be run again on the very files that it has passed on.
    async fn note_own_results(&mut self) -> Result<(), Problem> {
        let passed = |goal: &Goal| {
            let has_passed = matches!(goal.verdict, Verdict::Verified | Verdict::TestsChanged | Verdict::ReviewFailed);
            Some((
                check_of(goal).filter(|_| has_passed)?,
                latest_run(goal, Purpose::Verify)?.circumstances.commit.clone()?,
            ))
        };
        let commits: Vec<(CheckKey, String)> = self.goals.iter().take(1).filter_map(passed).collect();
        let trees = move |repository: &Repository| {
            Ok(commits
                .into_iter()
                .filter_map(|(check, commit)| Some(((check, repository.tree_of(&commit).ok()?), None)))
                .collect())
        };
        self.results = self.git(trees).await?;
        Ok(())
    }

    /// Gives the stack that has landed, which may be empty. `None` if the pass must begin again.
    async fn land_what_fits(&mut self) -> Result<Option<Stack>, Problem> {
        let mut excluded = BTreeMap::new();
        loop {
            let (stacker, left_out) = (self.stacker.clone(), excluded.clone());
            let stack = self.git(move |repository| lock(&stacker).build(repository, left_out)).await?;
            let verdict = match self.write_messages(&stack).await {
                StackVerdict::Good => self.check(&stack).await?,
                other => other,
            };
            match verdict {
                StackVerdict::Without(goals) => excluded.extend(goals),
                StackVerdict::Outdated => return Ok(None),
                StackVerdict::Good => return Ok(self.land(&stack).await?.then_some(stack)),
            }
        }
    }

    async fn write_messages(&mut self, stack: &Stack) -> StackVerdict {
        let mut refused = Vec::new();
        for candidate in stack.layers.iter().map(|layer| layer.candidate) {
            if !self.messages.contains_key(&candidate) {
                let mut message = commit_message(&self.goals[candidate]);
                self.redactor.redact(&mut message);
                match message_hooks::run(&self.repository, message).await {
                    Ok(message) => drop(self.messages.insert(candidate, message)),
                    Err(refusal) => refused.push((candidate, Exclusion::Stop(self.redacted(refusal)))),
                }
            }
        }
        if refused.is_empty() { StackVerdict::Good } else { StackVerdict::Without(refused) }
    }

    fn redacted(&self, words: impl ToString) -> String {
        let mut text = words.to_string();
        self.redactor.redact(&mut text);
        text
    }

    async fn check(&mut self, stack: &Stack) -> Result<StackVerdict, Problem> {
        let (mut keys, mut checks) = (Vec::new(), Vec::new());
        for (height, layer) in (1..).zip(&stack.layers) {
            let goal = &self.goals[layer.candidate];
            if let Some(key) = check_of(goal).filter(|key| !keys.contains(key)) {
                let passed_before = latest_run(goal, Purpose::Baseline).is_some_and(|run| run.outcome == Outcome::Ok);
                keys.push(key);
                checks.push(StackedCheck { first_height: height, passed_before });
            }
        }
        loop {
            let result = |check: usize, height| self.results.get(&(keys[check].clone(), stack.tree_at(height).clone()));
            match next_for_stack(stack.layers.len(), &checks, |check, height| {
                result(check, height).map(Option::is_none)
            }) {
                StackStep::Land => return Ok(StackVerdict::Good),
                StackStep::Run { check, height } => {
                    if let Some(verdict) = self.run_check(stack, &keys[check], height).await? {
                        return Ok(verdict);
                    }
                }
                StackStep::Blame { check, height: 0 } => {
                    let why =
                        format!("{} fails `{}` by itself. Mend the branch first", self.target.branch, keys[check].0);
                    let holders = self
                        .holders_of(stack, &keys[check])
                        .map(|(_, candidate)| (candidate, Exclusion::Stop(why.clone())));
                    return Ok(StackVerdict::Without(holders.collect()));
                }
                StackStep::Blame { check, height } => {
                    let output = result(check, height).cloned().flatten().unwrap_or_default();
                    let obstacle = Obstacle::FailingCheck { command: keys[check].0.clone(), output };
                    return Ok(StackVerdict::Without(vec![(
                        stack.layers[height - 1].candidate,
                        Exclusion::HandBack(obstacle),
                    )]));
                }
            }
        }
    }

    /// The goals of a stack that have this check, each with its height.
    fn holders_of<'a>(&'a self, stack: &'a Stack, key: &'a CheckKey) -> impl Iterator<Item = (usize, usize)> {
        let all = stack.layers.iter().enumerate().map(|(nth, layer)| (nth + 1, layer.candidate));
        all.filter(|(_, candidate)| check_of(&self.goals[*candidate]).as_ref() == Some(key))
    }

    /// The goal whose session runs a check, with its sandbox and its dependencies. One that has changed what the project
    /// depends on has installed that too.
    fn runner_of(&self, stack: &Stack, key: &CheckKey, height: usize) -> usize {
        let stacker = lock(&self.stacker);
        let has_own_packages = |candidate: usize| {
            let mut names = stacker.changed_paths(candidate).iter().filter_map(|path| path.rsplit('/').next());
            names.any(|name| DEPENDENCY_FILES.iter().any(|start| name.starts_with(start)))
        };
        let preference = |(own_height, candidate): &(usize, usize)| {
            (*own_height <= height, has_own_packages(*candidate), *own_height)
        };
        self.holders_of(stack, key).max_by_key(preference).map_or(0, |(_, candidate)| candidate)
    }

    /// Notes the result, and gives a verdict only if there is no result.
    async fn run_check(
        &mut self,
        stack: &Stack,
        key: &CheckKey,
        height: usize,
    ) -> Result<Option<StackVerdict>, Problem> {
        let (runner, tree, parent) =
            (self.runner_of(stack, key, height), stack.tree_at(height).clone(), stack.bottom.clone());
        let (id, files) = (self.id(runner), tree.clone());
        let commit = self.git(move |repository| repository.scratch_commit(&files, &parent)).await?;
        match self.queue.tell(id, LandingCommand::CheckMerged(commit.clone())).await {
            Err(problem) if matches!(problem.code, Code::WrongState | Code::NotFound) => {
                return Ok(Some(StackVerdict::Outdated));
            }
            told => told?,
        }
        let view = self.queue.services.directory.wait_for_recheck(id).await?;
        let Some(goal) = view.goal().filter(|goal| goal.is_in_landing_queue()) else {
            return Ok(Some(StackVerdict::Outdated));
        };
        let run = goal
            .evidence
            .runs
            .last()
            .filter(|run| run.purpose == Purpose::Merged && run.circumstances.commit == Some(commit));
        let failure = match run.map(|run| (run.outcome, run.output.clone())) {
            Some((Outcome::Ok, _)) => None,
            Some((Outcome::Error | Outcome::TimedOut, output)) => Some(output),
            other => {
                let cause = other
                    .map(|(_, output)| output)
                    .or(goal.overview.warnings.last().cloned())
                    .unwrap_or("it was stopped".into());
                return Ok(Some(StackVerdict::Without(vec![(
                    runner,
                    Exclusion::Stop(format!("its check could not be run on the merge: {cause}")),
                )])));
            }
        };
        self.results.insert((key.clone(), tree), failure);
        Ok(None)
    }

    /// Makes the stack's commits, and moves the branch to the last. Returns false if the pass must begin again.
    async fn land(&self, stack: &Stack) -> Result<bool, Problem> {
        let work: Vec<(String, String)> =
            stack.layers.iter().map(|layer| (layer.tree.clone(), self.messages[&layer.candidate].clone())).collect();
        let mut commits = vec![stack.bottom.clone()];
        let commits = self.git(move |repository| {
            for (nth, (tree, message)) in work.iter().enumerate() {
                commits.push(repository.commit_as_user(tree, &commits[nth], message)?);
            }
            Ok(commits)
        });
        let commits = commits.await?;
        let mut prepared = Vec::new();
        for (layer, pair) in stack.layers.iter().zip(commits.windows(2)) {
            let tip = lock(&self.stacker).candidates[layer.candidate].worktree.tip.clone();
            let (from, to) = (stack.branch_tip.clone(), commits[stack.layers.len()].clone());
            let landing = PreparedLanding { tip, commit: pair[1].clone(), parent: pair[0].clone(), from, to };
            match self.queue.tell(self.id(layer.candidate), LandingCommand::Prepare(landing.clone())).await {
                Err(problem) if matches!(problem.code, Code::WrongState | Code::NotFound) => return Ok(false),
                told => told?,
            }
            prepared.push((self.id(layer.candidate), landing));
        }
        let Some((id, top)) = prepared.last() else { return Ok(true) };
        match self.move_branch(*id, top, Attempt::First).await {
            Ok(()) => self.record_landings(&prepared).await.map(|()| true),
            Err(MoveRefusal::HasMoved | MoveRefusal::WorkInTheWay(_)) => Ok(false),
            Err(refusal) => Err(Problem::new(Code::WrongState, self.redacted(refusal), "")),
        }
    }

    /// Sessions that work in a checkout of the branch are kept from writing meanwhile.
    async fn move_branch(&self, id: SessionId, landing: &PreparedLanding, attempt: Attempt) -> Result<(), MoveRefusal> {
        let SessionServices { workspaces, store, places, tasks, .. } = &*self.queue.services;
        let (repository, name) = (self.repository.clone(), self.target.branch.clone());
        let (folder, repository, name) =
            blocking(move || (Branch::named(&repository, &name).checkout(), repository, name)).await;
        let write_lock = match folder? {
            Some(folder) => Some(workspaces.of(&folder, store, places).lock_for_writing(id).await),
            None => None,
        };
        let (PreparedLanding { from, to, .. }, redactor, keeps_daemon_up) =
            (landing.clone(), self.redactor.clone(), tasks.token());
        blocking(move || {
            write_lock.iter().for_each(|lock| drop(lock.job_changes(&redactor)));
            let moved = Branch::named(&repository, &name).move_forward(from.as_deref(), &to, attempt);
            write_lock.iter().for_each(|lock| lock.after_write(false, &redactor));
            drop(keeps_daemon_up);
            moved
        })
        .await
    }

    async fn record_landings(&self, landings: &[(SessionId, PreparedLanding)]) -> Result<(), Problem> {
        let record = |(id, PreparedLanding { tip, commit, parent, .. })| {
            self.record_landing(
                id,
                LandedWork { branch: self.target.branch.clone(), commit, parent: Some(parent), tip },
            )
        };
        stream::iter(landings.to_vec()).map(Ok).try_for_each_concurrent(GOALS_FREED_AT_ONCE, record).await
    }

    /// The branch has moved, so this is tried until the disk has room for it.
    async fn record_landing(&self, id: SessionId, work: LandedWork) -> Result<(), Problem> {
        loop {
            match self.queue.tell(id, LandingCommand::Land(work.clone())).await {
                Err(problem) if problem.code == Code::Storage => {
                    tokio::time::sleep(std::time::Duration::from_secs(1)).await
                }
                Err(problem) if problem.code == Code::Stopping => return Err(problem),
                _ => return Ok(()),
            }
        }
    }

    /// This comes after the move, so that a goal which is handed back meets what it did not fit with.
    async fn deal_with_the_rest(&self, stack: Stack) -> Result<BTreeMap<SessionId, String>, Problem> {
        let mut held = BTreeMap::new();
        for (candidate, exclusion) in stack.excluded {
            let id = self.id(candidate);
            // Goals that conflict in the same files are handed back one at a time, or all but one would conflict again.
            let hold = matches!(exclusion, Exclusion::HandBack(_))
                .then(|| lock(&self.stacker).hold_for_returning_goal(candidate));
            let command = match hold.flatten().unwrap_or(exclusion) {
                Exclusion::Hold(why) => {
                    held.insert(id, why);
                    continue;
                }
                Exclusion::Stop(why) => LandingCommand::Stop(why),
                Exclusion::HandBack(obstacle) => {
                    if let Obstacle::Conflicts(files) = &obstacle {
                        lock(&self.stacker).note_handed_back(id, files.clone());
                    }
                    LandingCommand::HandBack(obstacle)
                }
                Exclusion::AlreadyThere => {
                    let (record, branch) =
                        (lock(&self.stacker).candidates[candidate].worktree.clone(), self.target.branch.clone());
                    let found = self.git(move |repository| whereabouts::find_on(repository, &record, &branch)).await?;
                    found.map_or(
                        LandingCommand::Stop("it would change nothing on the branch".into()),
                        LandingCommand::Land,
                    )
                }
            };
            match self.queue.tell(id, command).await {
                Err(problem) if matches!(problem.code, Code::WrongState | Code::NotFound) => {}
                told => told?,
            }
        }
        Ok(held)
    }
}
