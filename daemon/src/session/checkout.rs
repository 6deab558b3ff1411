//! A goal's worktree, from its making to being applied, discarded or freed.

use std::{io, path::PathBuf};

use reasonix_base::blocking;
use reasonix_core::{
    UserCommand,
    goal::{Explanation, GoalTrigger},
};
use reasonix_proto::{
    Code, EventKind, Problem, SessionId, Standing, WaitReason,
    change::{FileChange, Scope, Target},
    event::Stop,
    review::{Settlement, Worktree, WorktreeState},
};
use reasonix_workspace::{WriteLock, merge, worktree};

use crate::session::{Leave, SessionRequest, SessionTask};

/// What a person, or `rx gc`, wants done with a goal's changes.
pub enum Settle {
    Apply,
    Discard,
    /// Free the folder, if it holds nothing that is not applied.
    Free,
}

fn git_failed(error: io::Error) -> Problem {
    Problem::new(Code::Storage, format!("git failed on the goal's worktree: {error}"), "Fix that, and try again.")
}

impl SessionTask {
    pub(super) fn checkout(&self) -> Option<Worktree> {
        self.journal.state().goal.as_ref()?.checkout.clone()
    }

    /// Takes the worktree one step nearer to ready.
    pub(super) async fn prepare(&mut self) -> Result<(), Leave> {
        self.commit().await?;
        let earlier = self.predecessors().await.pop().map(|(_, worktree)| worktree.tip);
        let state = self.journal.state();
        let (id, repository, path, known) =
            (self.id, state.origin.workspace.clone(), state.root().to_owned(), self.checkout());
        let prepared = blocking(move || match known {
            None => worktree::create(
                &repository,
                &path,
                id,
                &earlier.map_or_else(|| worktree::head(&repository), Ok)?,
                None,
            )
            .map_err(git_failed),
            Some(old) if old.state == WorktreeState::Removed => {
                let new =
                    worktree::create(&repository, &path, id, &old.tip, Some(old.branch.clone())).map_err(git_failed)?;
                Ok(Worktree { git_dir: new.git_dir, state: new.state, ..old })
            }
            // What the set-up command made is committed apart, so that it is never applied.
            Some(fresh) => {
                let tip = worktree::commit(&repository, &fresh, "Set the worktree up").map_err(git_failed)?;
                let moved = |commit: &String| if *commit == fresh.tip { tip.clone() } else { commit.clone() };
                Ok(Worktree {
                    base: moved(&fresh.base),
                    applied: moved(&fresh.applied),
                    tip,
                    state: WorktreeState::Ready,
                    ..fresh
                })
            }
        });
        match prepared.await {
            Ok(worktree) => self.journal.stage(EventKind::WorktreeChanged(worktree)),
            Err(problem) if self.host.store.is_nearly_full() => {
                self.show_storage_wait(&Problem::new(
                    Code::Storage,
                    format!("the disk is full: {problem}"),
                    "Free some space.",
                ));
                return self.idle(tokio::time::sleep(crate::session::LOOK_AGAIN * 5)).await;
            }
            Err(problem) => {
                let hint = format!("Fix that, then run `rx goal resume {id}`.");
                self.shift(GoalTrigger::Block(WaitReason::Stalled), Explanation::new(problem.message, hint));
            }
        }
        Ok(())
    }

    /// Whether the folder that the session works in has been removed under it.
    pub(super) fn has_lost_its_folder(&self) -> bool {
        let state = self.journal.state();
        if state.origin.worktree.is_some() { !state.root().join(".git").exists() } else { !state.root().is_dir() }
    }

    pub(super) fn stop_for_lost_folder(&mut self) {
        let (id, root) = (self.id, self.journal.state().root().display().to_string());
        let why = match self.checkout() {
            Some(old) => {
                self.journal.stage(EventKind::WorktreeChanged(Worktree { state: WorktreeState::Removed, ..old }));
                Explanation::new(
                    "its worktree is gone, with whatever was not committed",
                    format!("`rx goal resume {id}` checks its branch out again."),
                )
            }
            None => Explanation::new(
                format!("its folder, {root}, is gone"),
                "Put the folder back, and write to it or resume it.",
            ),
        };
        self.halt(WaitReason::Stalled, why);
    }

    /// The worktrees that this one builds on, oldest first.
    async fn predecessors(&self) -> Vec<(SessionId, Worktree)> {
        let (mut chain, mut next) = (
            Vec::new(),
            self.journal.state().goal.as_ref().filter(|goal| !goal.goes_alone).and_then(|goal| goal.terms.after),
        );
        while let Some(id) = next.take()
            && let Some(goal) = self.host.view(id).await.ok().and_then(|view| view.goal().cloned())
            && goal.overview.workspace == self.journal.state().origin.workspace
            && goal.standing != Standing::Abandoned
            && let Some(worktree) = goal.checkout.filter(|worktree| worktree.state != WorktreeState::Discarded)
        {
            chain.insert(0, (id, worktree));
            next = goal.terms.after;
        }
        chain
    }

    /// Commits the worktree as it is, if the goal has one.
    pub(super) async fn commit_worktree(&mut self) -> Result<Option<Worktree>, Problem> {
        let Some(old) = self.checkout().filter(|old| old.state == WorktreeState::Ready) else {
            return Ok(self.checkout());
        };
        self.end_jobs().await;
        let state = self.journal.state();
        let subject: String = state
            .view()
            .title()
            .trim()
            .lines()
            .next()
            .unwrap_or_default()
            .chars()
            .filter(|c| !c.is_control())
            .take(72)
            .collect();
        let (repository, committing) = (state.origin.workspace.clone(), old.clone());
        let tip = blocking(move || worktree::commit(&repository, &committing, &subject)).await.map_err(git_failed)?;
        if tip != old.tip {
            self.journal.stage(EventKind::WorktreeChanged(Worktree { tip, ..old }));
        }
        Ok(self.checkout())
    }

    pub(super) async fn settle(&mut self, how: Settle) -> Result<Settlement, Problem> {
        let goal = self.journal.state().goal.as_ref().ok_or_else(|| Problem::not_a_goal(self.id))?;
        let (standing, in_place) = (goal.standing(), !goal.terms.worktree);
        let is_stopped = standing.is_settled() || goal.began.is_none() && matches!(how, Settle::Discard);
        match (how, self.checkout()) {
            _ if !is_stopped => Err(self.at_work("pause")),
            (Settle::Apply, _) if in_place => {
                let note = format!("goal {} worked in place, so its changes are in your files already", self.id);
                Ok(Settlement { warnings: vec![note], ..Settlement::default() })
            }
            (Settle::Discard, _) if in_place => self.discard_in_place().await,
            (Settle::Apply, _) => self.apply().await,
            (Settle::Discard, checkout) => {
                self.abandon().await?;
                self.remove_worktree(checkout, WorktreeState::Discarded).await
            }
            (Settle::Free, Some(old)) if standing.has_ended() && old.state == WorktreeState::Ready => {
                let is_whole = self.stranded().await.is_empty();
                let spent = self.commit_worktree().await?.filter(|now| is_whole && now.tip == now.applied);
                self.remove_worktree(spent, WorktreeState::Removed).await
            }
            (Settle::Free, _) => Ok(Settlement::default()),
        }
    }

    async fn stranded(&self) -> Vec<PathBuf> {
        let (repository, checkout) = (self.journal.state().origin.workspace.clone(), self.checkout());
        blocking(move || checkout.map(|checkout| worktree::stranded(&repository, &checkout)).unwrap_or_default()).await
    }

    pub(super) async fn note_applied(&mut self, applied: String) -> Result<(), Problem> {
        let noted = self.checkout().map(|old| EventKind::WorktreeChanged(Worktree { applied, ..old }));
        self.journal.append(noted.into_iter().collect()).await
    }

    async fn abandon(&mut self) -> Result<(), Problem> {
        let state = self.journal.state();
        let has_ended = state.goal.as_ref().is_some_and(|goal| goal.standing().has_ended());
        let events = if has_ended { Vec::new() } else { state.obey(UserCommand::Stop(Stop::Cancel))? };
        self.journal.append(events).await
    }

    async fn discard_in_place(&mut self) -> Result<Settlement, Problem> {
        self.abandon().await?;
        while let reasonix_core::NextStep::Record(event) = reasonix_core::decide(self.journal.state(), &self.outlook())
        {
            self.journal.stage(event);
        }
        let report = self.rewind(Target::Turn(1), Scope::Files, false).await?;

        Ok(Settlement {
            files: report.restored.into_iter().map(|change| change.path).collect(),
            with: Vec::new(),
            left: report.left,
            warnings: report.warnings,
        })
    }

    pub(super) async fn remove_worktree(
        &mut self,
        checkout: Option<Worktree>,
        state: WorktreeState,
    ) -> Result<Settlement, Problem> {
        if let Some(old) = checkout.filter(|old| old.state != WorktreeState::Discarded) {
            self.end_jobs().await;
            let (repository, gone) = (self.journal.state().origin.workspace.clone(), old.clone());
            blocking(move || worktree::remove(&repository, &gone, state == WorktreeState::Discarded))
                .await
                .map_err(git_failed)?;
            self.journal.stage(EventKind::WorktreeChanged(Worktree { state, ..old }));
        }
        Ok(Settlement::default())
    }

    async fn apply(&mut self) -> Result<Settlement, Problem> {
        let (id, root) = (self.id, self.journal.state().origin.workspace.clone());
        let own =
            self.commit_worktree().await?.filter(|own| own.state != WorktreeState::Discarded).ok_or_else(|| {
                Problem::new(
                    Code::WrongState,
                    format!("goal {id} has no worktree to apply"),
                    "It has not started, or it was discarded.",
                )
            })?;
        let mut earlier = self.predecessors().await;
        earlier.retain(|(_, worktree)| worktree.applied != worktree.tip);
        let site = self.host.site(&root);
        let turn = site.try_turn(id).map_err(|holder| {
            Problem::new(
                Code::WrongState,
                format!("session {holder} holds the write lock of {}", root.display()),
                "Try again when its command ends.",
            )
        });
        let turn = match turn {
            Ok(turn) => turn,
            Err(busy) => tokio::time::timeout(crate::session::LONGEST_NAP, site.turn(id)).await.map_err(|_| busy)?,
        };
        let all = earlier.iter().map(|(_, worktree)| worktree).chain([&own]);
        let ranges: Vec<(String, String)> =
            all.map(|worktree| (worktree.applied.clone(), worktree.tip.clone())).collect();
        let (blobs, keys) = (self.host.store.blobs.clone(), self.setting.redactor());
        let changes = blocking(move || merge::plan(&root, &ranges, &blobs, &keys)).await.map_err(|problem| {
            match problem.code {
                Code::Conflict => Problem {
                    hint: format!("Change them and apply again, or merge by hand: `git merge {}`.", own.branch),
                    ..problem
                },
                _ => problem,
            }
        })?;
        self.journal.append(vec![EventKind::ApplyStarted { commit: own.tip, changes: changes.clone() }]).await?;
        let mut settlement = self.write_applied(turn, changes).await;
        self.journal.flush().await?;
        for (other, worktree) in earlier {
            self.host.send(other, SessionRequest::AppliedWith(worktree.tip)).await?;
            settlement.with.push(other);
        }
        let stranded = self.stranded().await.into_iter();
        settlement.warnings.extend(
            stranded.map(|folder| format!("files in a submodule cannot be applied, and stay in {}", folder.display())),
        );
        let goal = self.journal.state().goal.as_ref().filter(|_| !settlement.files.is_empty());
        settlement.warnings.extend(goal.and_then(|goal| {
            match goal.standing() {
                Standing::Completed => (goal.terms.verify.is_some() && goal.verified != Some(true))
                    .then(|| format!("goal {id} has not passed its check since its files last changed")),
                standing => Some(format!("goal {id} is {standing}, so this may be unfinished work")),
            }
        }));
        Ok(settlement)
    }

    /// Finishes an apply that a crash cut short.
    pub(super) async fn resume_apply(&mut self, changes: Vec<FileChange>) -> Result<(), Leave> {
        let site = self.host.site(&self.journal.state().origin.workspace);
        let turn = self.host.stopping.run_until_cancelled(site.turn(self.id)).await.ok_or(Leave)?;
        self.write_applied(turn, changes).await;
        Ok(())
    }

    async fn write_applied(&mut self, turn: WriteLock, changes: Vec<FileChange>) -> Settlement {
        let root = self.journal.state().origin.workspace.clone();
        let lease = self.lease_warning(&root);
        let written = self.write_versions(turn, root, changes).await;

        let settlement = Settlement {
            files: written.changes.iter().map(|change| change.path.clone()).collect(),
            with: Vec::new(),
            left: written.left.clone(),
            warnings: lease.into_iter().collect(),
        };
        self.journal.stage(EventKind::ApplyFinished { left: written.left });
        settlement
    }
}
