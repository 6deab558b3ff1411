//! Merges goals on top of a branch, one after the other, and says why any does not fit.

use std::collections::{BTreeMap, HashMap};

use reasonix_core::{host_text::first_names, landing::Obstacle};
use reasonix_proto::{Goal, Problem, SessionId, review::Worktree};
use reasonix_session::SessionDirectory;
use reasonix_workspace::{
    git::{GitError, Merged, Repository},
    landing::branch::{self, Branch, MoveRefusal},
};

/// A goal that is to land, with what its merge needs.
pub struct Candidate {
    pub goal: Goal,
    pub worktree: Worktree,
    /// The goals that it builds on, and that have not landed.
    pub predecessors: Vec<SessionId>,
}

/// Why a goal is not in a stack.
#[derive(Debug, Clone)]
pub enum Exclusion {
    /// The goal itself can mend that.
    HandBack(Obstacle),
    /// Only a person can.
    Stop(String),
    /// It waits for another goal, which is on its way.
    Hold(String),
    /// The branch has all of its changes already.
    AlreadyThere,
}

/// A goal in a stack.
pub struct Layer {
    /// Its position among the candidates.
    pub candidate: usize,
    /// The files with it and all below it.
    pub tree: String,
}

/// Goals merged on top of a branch.
pub struct Stack {
    /// The branch's latest commit. `None` if it is yet to be made.
    pub branch_tip: Option<String>,
    /// The commit that the first goal goes on.
    pub bottom: String,
    pub bottom_tree: String,
    pub layers: Vec<Layer>,
    /// The others, by their positions among the candidates.
    pub excluded: BTreeMap<usize, Exclusion>,
}

/// Builds the stacks of one pass, and remembers what git has said, since each is much like the last.
pub struct Stacker {
    pub branch: String,
    /// In the order of their ids, which is also that of their dependencies.
    pub candidates: Vec<Candidate>,
    /// The goals that have been handed back and are on their way again, each with the files that conflicted.
    returning: BTreeMap<SessionId, Vec<String>>,
    changed_paths: Vec<Vec<String>>,
    merges: HashMap<(String, usize), Merged>,
}

impl Candidate {
    pub async fn of(goal: Goal, directory: &SessionDirectory) -> Option<Self> {
        let worktree = goal.checkout.clone().filter(Worktree::has_unlanded_changes)?;
        let earlier = directory.predecessors(&goal.overview.workspace, &goal.terms).await;
        let unlanded = earlier.iter().filter(|earlier| earlier.has_unlanded_changes());
        Some(Self { predecessors: unlanded.map(|earlier| earlier.overview.id).collect(), goal, worktree })
    }

    pub fn id(&self) -> SessionId {
        self.goal.overview.id
    }

    fn start(&self) -> &str {
        self.worktree.unlanded_since().unwrap_or(&self.worktree.base)
    }
}

impl Stack {
    pub fn tree_at(&self, height: usize) -> &String {
        height.checked_sub(1).map_or(&self.bottom_tree, |nth| &self.layers[nth].tree)
    }
}

impl Stacker {
    pub fn new(branch: String, candidates: Vec<Candidate>, returning: BTreeMap<SessionId, Vec<String>>) -> Self {
        Self { branch, candidates, returning, changed_paths: Vec::new(), merges: HashMap::new() }
    }

    pub fn changed_paths(&self, candidate: usize) -> &[String] {
        &self.changed_paths[candidate]
    }

    /// Stacks every candidate that fits on the branch as it is now, but for those that are `excluded` already.
    pub fn build(
        &mut self,
        repository: &Repository,
        mut excluded: BTreeMap<usize, Exclusion>,
    ) -> Result<Stack, GitError> {
        for (nth, candidate) in self.candidates.iter().enumerate().skip(self.changed_paths.len()) {
            let paths = repository.changed_paths(candidate.start(), &candidate.worktree.tip);
            self.changed_paths.push(paths.unwrap_or_else(|error| {
                excluded.insert(nth, Exclusion::Stop(format!("git cannot read its commits: {error}")));
                Vec::new()
            }));
        }
        loop {
            let stack = self.merge_all(repository, excluded.clone())?;
            let in_the_way = match &stack.branch_tip {
                Some(tip) if !stack.layers.is_empty() => {
                    Branch::named(repository, &self.branch).work_in_the_way(tip, stack.tree_at(stack.layers.len()))?
                }
                _ => Vec::new(),
            };
            if in_the_way.is_empty() {
                return Ok(stack);
            }
            for (height, layer) in stack.layers.iter().enumerate() {
                let mut files = repository.changed_paths(stack.tree_at(height), &layer.tree)?;
                files.retain(|path| in_the_way.contains(path));
                if !files.is_empty() {
                    excluded.insert(layer.candidate, Exclusion::Stop(MoveRefusal::WorkInTheWay(files).to_string()));
                }
            }
        }
    }

    fn merge_all(&mut self, repository: &Repository, excluded: BTreeMap<usize, Exclusion>) -> Result<Stack, GitError> {
        let branch_tip = Branch::named(repository, &self.branch).tip();
        let first = &self.candidates[0];
        let first_start =
            || first.goal.terms.starts_from.as_ref().map_or(&first.worktree.base, |start| &start.commit).clone();
        let bottom = branch_tip.clone().unwrap_or_else(first_start);
        let mut stack =
            Stack { bottom_tree: repository.tree_of(&bottom)?, branch_tip, bottom, layers: Vec::new(), excluded };
        for nth in 0..self.candidates.len() {
            if !stack.excluded.contains_key(&nth) {
                match self.merge(repository, &stack, nth) {
                    Ok(tree) => stack.layers.push(Layer { candidate: nth, tree }),
                    Err(exclusion) => drop(stack.excluded.insert(nth, exclusion)),
                }
            }
        }
        Ok(stack)
    }

    /// The files with one more goal on top.
    fn merge(&mut self, repository: &Repository, stack: &Stack, nth: usize) -> Result<String, Exclusion> {
        self.wait_for_others(stack, nth)?;
        let (candidate, below) = (&self.candidates[nth], stack.tree_at(stack.layers.len()));
        let key = (below.clone(), nth);
        if !self.merges.contains_key(&key) {
            let mut merged = repository
                .merge(below, candidate.start(), &candidate.worktree.tip)
                .map_err(|error| Exclusion::Stop(format!("git cannot merge it: {error}")))?;
            let earlier_conflicts = candidate.goal.landing.as_ref().map_or(&[][..], |landing| &landing.conflicts);
            merged.conflicts.extend(branch::unresolved_files(repository, &candidate.worktree.tip, earlier_conflicts));
            self.merges.insert(key.clone(), merged);
        }
        match self.merges[&key].clone() {
            Merged { conflicts, .. } if !conflicts.is_empty() => {
                Err(Exclusion::HandBack(Obstacle::Conflicts(conflicts)))
            }
            Merged { tree, .. } if tree == *below => Err(Exclusion::AlreadyThere),
            Merged { tree, .. } => Ok(tree),
        }
    }

    /// A goal waits for those that it builds on. It also leaves alone the files whose conflicts another goal is resolving,
    /// or that one would conflict again.
    fn wait_for_others(&self, stack: &Stack, nth: usize) -> Result<(), Exclusion> {
        for earlier in &self.candidates[nth].predecessors {
            let position = self.candidates.iter().position(|other| other.id() == *earlier);
            let is_on_its_way = match position.map(|position| stack.excluded.get(&position)) {
                Some(None | Some(Exclusion::AlreadyThere)) => continue,
                Some(Some(exclusion)) => !matches!(exclusion, Exclusion::Stop(_)),
                None => self.returning.contains_key(earlier),
            };
            let why = format!("it builds on goal {earlier}, which has not landed");
            return Err(if is_on_its_way { Exclusion::Hold(why) } else { Exclusion::Stop(why) });
        }
        self.hold_for_returning_goal(nth).map_or(Ok(()), Err)
    }

    pub fn hold_for_returning_goal(&self, nth: usize) -> Option<Exclusion> {
        self.returning.iter().find_map(|(other, conflicts)| {
            let shared: Vec<String> =
                self.changed_paths[nth].iter().filter(|path| conflicts.contains(path)).cloned().collect();
            (!shared.is_empty()).then(|| {
                Exclusion::Hold(format!(
                    "it waits for goal {other} to resolve its conflicts in {}",
                    first_names(&shared)
                ))
            })
        })
    }

    pub fn note_handed_back(&mut self, id: SessionId, conflicts: Vec<String>) {
        self.returning.insert(id, conflicts);
    }
}

/// A failure of git's on the user's repository.
pub fn git_failure(error: GitError) -> Problem {
    Problem::new(reasonix_proto::Code::Storage, format!("git failed: {error}"), "Fix that, and land it again.")
}
