//! The landing queue, which takes goals onto the user's branches. It is host code, and no model runs it.
//!
//! The queue has no store of its own: a goal is in it if its log says so. Each branch that has such goals gets a task,
//! which makes one pass over them at a time.
//!
//! | Module | Job |
//! |---|---|
//! | `request` | `goal.land`: chooses the goals, queues them and reports on them |
//! | `pass` | Checks a stack of goals, moves the branch, and hands the rest back |
//! | `stack` | Merges goals on top of each other |
//! | `proposal` | Opens a pull request instead |

mod pass;
mod proposal;
mod request;
mod stack;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
};

use reasonix_base::{blocking, lock};
use reasonix_core::{UserCommand, landing::LandingCommand};
use reasonix_proto::{Code, Environment, Goal, Problem, SessionId};
use reasonix_session::{LandingLine, LandingTarget, OwnersRepository, SessionServices, git_problem, repository_of};
use reasonix_workspace::git::Repository;
pub use request::{land, wait_for_landing};
use tokio::sync::RwLock;
use tracing::{Instrument, info_span};

use crate::freshness::FreshnessCheck;

pub struct LandingQueue {
    services: Arc<SessionServices>,
    freshness: Arc<FreshnessCheck>,
    /// A request holds it while it queues its goals, so that no pass begins with only some of them.
    admitting: RwLock<()>,
    /// The branches that have a task.
    served: Mutex<BTreeSet<LandingTarget>>,
    /// The environment of the person who last asked for a landing on each branch. It is never stored.
    environments: Mutex<BTreeMap<LandingTarget, Environment>>,
    /// The goals that stay in the queue until another is back, each with that reason.
    held: Mutex<BTreeMap<SessionId, String>>,
}

impl LandingQueue {
    pub fn new(services: Arc<SessionServices>, freshness: Arc<FreshnessCheck>) -> Self {
        Self {
            services,
            freshness,
            admitting: RwLock::default(),
            served: Mutex::default(),
            environments: Mutex::default(),
            held: Mutex::default(),
        }
    }

    /// Gives each branch a task for as long as it has goals in the queue.
    pub async fn serve(self: Arc<Self>) {
        let SessionServices { index, tasks, stopping, .. } = &*self.services;
        let mut milestones = index.milestones();
        loop {
            for target in index.landing_targets() {
                if lock(&self.served).insert(target.clone()) {
                    let span = info_span!(parent: None, "landing", branch = target.branch);
                    // A move of the branch is on a blocking thread, and ends even if this task does not.
                    tasks.spawn(
                        stopping.clone().run_until_cancelled_owned(self.clone().serve_branch(target).instrument(span)),
                    );
                }
            }
            let _ = milestones.changed().await;
        }
    }

    async fn serve_branch(self: Arc<Self>, target: LandingTarget) {
        let index = &self.services.index;
        let mut milestones = index.milestones();
        // How the line stood when a pass last found nothing to do but wait.
        let mut waits_on: Option<LandingLine> = None;
        loop {
            let line = {
                let _admitted = self.admitting.write().await;
                index.landing_line(&target)
            };
            if line.queued.is_empty() {
                break;
            } else if waits_on.as_ref() == Some(&line) {
                let _ = milestones.changed().await;
                continue;
            }
            lock(&self.held).retain(|id, _| !line.queued.contains(id));
            let held = match pass::run(&self, &target, &line).await {
                Ok(held) => held,
                Err(problem) if problem.code == Code::Stopping => return,
                Err(problem) => {
                    tracing::warn!("{problem}");
                    for id in &line.queued {
                        let _ = self.tell(*id, LandingCommand::Stop(problem.message.clone())).await;
                    }
                    // A goal that cannot even be told, as on a full disk, is tried again after a pause.
                    if !index.landing_line(&target).queued.is_disjoint(&line.queued) {
                        tokio::time::sleep(std::time::Duration::from_secs(5)).await;
                    }
                    BTreeMap::new()
                }
            };
            waits_on = held.keys().eq(&line.queued).then_some(line);
            if waits_on.is_some() {
                lock(&self.held).extend(held);
                index.announce_milestone();
            }
        }
        lock(&self.served).remove(&target);
        // A goal may have come just before that.
        index.announce_milestone();
    }

    async fn tell(&self, id: SessionId, command: LandingCommand) -> Result<(), Problem> {
        self.services.directory.command(id, UserCommand::Landing(command), None).await.map(drop)
    }

    /// The repository of `goal`, as the person with `env` has it, or else as the goal's owner had it.
    async fn owners_repository(&self, goal: &Goal, env: Option<Environment>) -> Result<OwnersRepository, Problem> {
        let (session, services) = (self.services.directory.replay(goal.overview.id).await?, self.services.clone());
        Ok(blocking(move || {
            repository_of(&session, env, &services.store.blobs, services.configs.clone(), services.loans.clone())
        })
        .await)
    }

    async fn open_repository(
        &self,
        goal: &Goal,
        env: Option<Environment>,
    ) -> Result<(Arc<Repository>, reasonix_base::Redactor), Problem> {
        let OwnersRepository { access, env, redactor } = self.owners_repository(goal, env).await?;
        let files = goal.checkout.as_ref().map_or(&goal.overview.workspace, |worktree| &worktree.path);
        let repository = blocking(move || access.open()).await.map_err(|error| git_problem(error, files))?;
        Ok((repository.with_users_env(env).into(), redactor))
    }
}
