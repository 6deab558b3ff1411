//! Holds what the log says of a stopped goal against its files and the user's repository, where people work by hand.

use reasonix_base::blocking;
use reasonix_proto::{
    EventKind, Problem,
    review::{Worktree, WorktreeState},
};
use reasonix_workspace::{
    changed_files,
    git::{GitError, RepositoryAccess},
    landing::{branch, whereabouts},
    worktree,
};

use super::settle::SettleStep;
use crate::shared::git_problem;

/// How many of the files that have changed since a check are named.
const MAX_NAMED_EDITS: usize = 5;

/// What a look at the user's repository has found.
#[derive(Default)]
struct RepositoryNews {
    events: Vec<EventKind>,
    is_branch_deleted: bool,
}

impl SettleStep<'_> {
    pub(super) async fn refresh(&mut self) -> Result<(), Problem> {
        self.notice_edits().await?;
        if self.notice_outcome().await? {
            self.worktree.control.session.warn_once("its branch was deleted, so the goal has been discarded".into());
            self.worktree.begin_removal(WorktreeState::Discarded).await?;
        }
        Ok(())
    }

    /// Records it if someone has changed the goal's files since they were checked, or has changed them back.
    async fn notice_edits(&mut self) -> Result<(), Problem> {
        self.worktree.mend_if_suspect().await?;
        let session = &mut self.worktree.control.session;
        let (state, access) = (session.state(), session.env.repository());
        let checked = state.goal.as_ref().and_then(|goal| goal.verification.checked_commit()).map(String::from);
        let mut edited = match (state.worktree().cloned(), checked) {
            (Some(record), Some(commit)) if record.state == WorktreeState::Ready => {
                let find =
                    move || access.open().and_then(|repository| worktree::edited_since(&repository, &record, &commit));
                blocking(find).await.map_err(|error| git_problem(error, state.root()))?
            }
            (Some(_), _) => return Ok(()),
            (None, _) => {
                let changed = state.changed.without_those_of_check();
                let now = blocking(move || changed_files::unlike_checkpoints(&changed, &access.checkout)).await;
                state.goal.as_ref().map(|goal| goal.verification.edited_in_place(&now)).unwrap_or_default()
            }
        };
        edited.truncate(MAX_NAMED_EDITS);
        session.stage_all(state.goal.as_ref().and_then(|goal| goal.verification.edits_event(edited)));
        Ok(())
    }

    /// Records it if the user has taken the goal's work by hand, or has taken it out again. Returns whether they have
    /// deleted the branch of a goal that has ended, and whose work is nowhere else.
    pub(super) async fn notice_outcome(&mut self) -> Result<bool, Problem> {
        let session = &mut self.worktree.control.session;
        let state = session.state();
        // The landing queue has the last word on a goal that is in it.
        let record = state.worktree().filter(|record| record.tip != record.base && !state.is_in_landing_queue());
        let (Some(goal), Some(record)) = (&state.goal, record.cloned()) else { return Ok(false) };
        let started_on = goal.terms.starting_branch();
        let branches: Vec<String> =
            started_on.into_iter().chain(goal.landing_branch().map(String::as_str)).map(String::from).collect();
        // People delete the branch of a pull request once that is merged, and before they have pulled the merge.
        let can_be_discarded = goal.standing().has_ended() && goal.landing.pull_request.is_none();
        let access = session.env.repository();
        let news = blocking(move || look_at_repository(access, record, branches))
            .await
            .map_err(|error| git_problem(error, state.root()))?;
        session.stage_all(news.events);
        Ok(news.is_branch_deleted && can_be_discarded)
    }
}

/// The work is looked for on `branches`, and on the branch that is checked out.
fn look_at_repository(
    access: RepositoryAccess,
    record: Worktree,
    mut branches: Vec<String>,
) -> Result<RepositoryNews, GitError> {
    branches.extend(branch::checked_out(&access).filter(|name| !branches.contains(name) && *name != record.branch));
    let (repository, mut news) = (access.open()?, RepositoryNews::default());
    if let Some(landed) = record.landed.as_ref().filter(|_| record.is_landed()) {
        if whereabouts::is_still_landed(&repository, landed) {
            return Ok(news);
        }
        branches.insert(0, landed.branch.clone());
    }
    for name in &branches {
        if let Some(found) = whereabouts::find_on(&repository, &record, name)? {
            news.events.push(EventKind::Landed(found));
            return Ok(news);
        }
    }
    let start = record.unlanded_since().unwrap_or(&record.base);
    if record.is_landed() {
        if record.state != WorktreeState::Discarded {
            worktree::ensure_exists(&repository, &record)?;
        }
        news.events.push(EventKind::LandingUndone);
    } else if record.applied == *start {
        news.is_branch_deleted =
            record.state != WorktreeState::Discarded && whereabouts::is_branch_deleted(&repository, &record);
    } else if !whereabouts::is_still_applied(&repository, &record)? {
        news.events.push(EventKind::WorktreeChanged(Worktree { applied: start.clone(), ..record }));
    }
    Ok(news)
}
