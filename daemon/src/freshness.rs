//! Notices what people have done to a stopped goal's files and to its commits, before its verdict or its outcome is
//! shown.
//!
//! A stamp of the files is quick to take. Only when that has changed is the goal's session loaded for a proper look.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use futures_util::{StreamExt, stream};
use reasonix_base::{blocking, content_id, lock, paths::stamp_at};
use reasonix_proto::{BlobId, Goal, SessionId, review::WorktreeState, verdict::Verdict};
use reasonix_session::{SessionDirectory, SessionRequest, SettleAction};
use reasonix_workspace::{landing::whereabouts::stamps_of_branches, worktree};
use tokio::time::timeout;

/// How long a list waits for its goals to be looked at. The look goes on, and the next list has what it found.
const LONGEST_WAIT: Duration = Duration::from_millis(300);
/// After a look that took longer than that, lists go without one for this many times as long.
const REST_PER_WORK: u32 = 10;
/// Of the goals that have nothing left to take, a list looks only at this many latest ones.
const LATEST_SETTLED: usize = 20;

pub struct FreshnessCheck {
    directory: Arc<SessionDirectory>,
    latest_looks: Mutex<HashMap<SessionId, Look>>,
    /// It is locked during a look at a list's goals, and has the time before which there is no other.
    next_look: Arc<tokio::sync::Mutex<Instant>>,
}

#[derive(Clone, Copy)]
struct Look {
    /// The stamp that the goal's files had.
    stamp: BlobId,
    /// A look at a goal in the landing queue leaves out where its commits are, so it holds only while the goal is there.
    was_in_landing_queue: bool,
}

impl FreshnessCheck {
    pub fn new(directory: Arc<SessionDirectory>) -> Self {
        Self { directory, latest_looks: Mutex::default(), next_look: Arc::new(Instant::now().into()) }
    }

    /// The goal's view, as it is after a look at its files.
    pub async fn of_goal(&self, goal: Goal) -> Goal {
        let id = goal.overview.id;
        if !has_files_to_look_at(&goal) {
            lock(&self.latest_looks).remove(&id);
            return goal;
        }
        let (stamp, goal) = blocking(move || (stamp_of(&goal), goal)).await;
        let is_in_landing_queue = goal.is_in_landing_queue();
        let still_holds = |look: &Look| look.stamp == stamp && (is_in_landing_queue || !look.was_in_landing_queue);
        if lock(&self.latest_looks).get(&id).is_some_and(still_holds) {
            return goal;
        }
        // A goal that has gone back to work refuses, and needs no look.
        let view = self.directory.send(id, SessionRequest::settle_without_report(SettleAction::Refresh)).await;
        let Some(fresh) = view.ok().and_then(|view| view.goal().cloned()) else { return goal };
        lock(&self.latest_looks).insert(id, Look { stamp, was_in_landing_queue: is_in_landing_queue });
        fresh
    }

    /// Brings all of these views up to date, however long that takes.
    pub async fn of_all(&self, goals: &mut [Goal]) {
        let at_once = std::thread::available_parallelism().map_or(2, usize::from);
        let wanted: Vec<&mut Goal> = goals.iter_mut().filter(|goal| has_files_to_look_at(goal)).collect();
        stream::iter(wanted)
            .for_each_concurrent(at_once, |goal| async move { *goal = self.of_goal(goal.clone()).await })
            .await;
    }

    /// Brings the views of a list up to date, as far as that can be done without keeping its reader waiting.
    pub async fn of_list(self: Arc<Self>, goals: &mut [Goal]) {
        let first_of_latest = goals.len().saturating_sub(LATEST_SETTLED);
        let is_wanted = |(nth, goal): &(usize, &Goal)| {
            has_files_to_look_at(goal) && (*nth >= first_of_latest || goal.has_unlanded_changes())
        };
        let wanted: Vec<(usize, Goal)> =
            goals.iter().enumerate().rev().filter(is_wanted).map(|(nth, goal)| (nth, goal.clone())).collect();
        let next_look = self.next_look.clone().try_lock_owned().ok();
        let Some(mut next_look) = next_look.filter(|time| **time <= Instant::now() && !wanted.is_empty()) else {
            return;
        };
        let (found, mut views) = tokio::sync::mpsc::unbounded_channel();
        tokio::spawn(async move {
            let began = Instant::now();
            for (nth, goal) in wanted {
                let _ = found.send((nth, self.of_goal(goal).await));
            }
            if began.elapsed() > LONGEST_WAIT {
                *next_look = Instant::now() + began.elapsed() * REST_PER_WORK;
            }
            drop(next_look);
        });
        let take_views = async {
            while let Some((nth, goal)) = views.recv().await {
                goals[nth] = goal;
            }
        };
        let _ = timeout(LONGEST_WAIT, take_views).await;
    }
}

fn has_files_to_look_at(goal: &Goal) -> bool {
    let has_commits = goal.checkout.as_ref().is_some_and(|worktree| worktree.tip != worktree.base);
    goal.standing.is_settled() && !goal.rechecking && (goal.verdict != Verdict::Unchecked || has_commits)
}

/// A stamp of the files that the goal's verdict and its outcome depend on, and of what the log says of both.
fn stamp_of(goal: &Goal) -> BlobId {
    let overview = &goal.overview;
    let mut stamps: Vec<_> =
        overview.changed_files.iter().map(|path| stamp_at(&overview.workspace.join(path))).collect();
    if let Some(worktree) = &goal.checkout {
        let started_on = goal.terms.starting_branch();
        let landed_on = worktree.landed.as_ref().map(|landed| &*landed.branch);
        stamps.extend(stamps_of_branches(
            &overview.workspace,
            [Some(&*worktree.branch), started_on, landed_on].into_iter().flatten(),
        ));
        stamps.push((worktree.state == WorktreeState::Ready).then(|| worktree::stamp_of_files(&worktree.path)));
    }
    content_id(format!("{:?}", (stamps, overview.steps, &goal.checkout)).as_bytes())
}
