//! What the host has found out about a goal's claim of completion, what it must still find out, and the verdict.
//!
//! Each claim starts a round, which belongs to the goal's files as they then are:
//!
//! ```text
//! survey → check the result → check the start → hold the old tests → try the new tests → review
//! ```
//!
//! The verdict is worked out from the round each time, so it can never be ahead of its evidence.

use std::collections::BTreeMap;

use reasonix_proto::{
    BlobId, EventKind,
    event::{CheckResult, NoticeKind, Outcome, Purpose},
    goal::Terms,
    verdict::{ChangeSurvey, CheckRun, Evidence, Finding, Verdict},
};

use crate::{host_text, tally::push_bounded};

/// How many of the latest runs a view lists.
const KEPT_RUNS: usize = 12;
/// How much of each one's output it has, from the end.
const KEPT_OUTPUT_BYTES: usize = 1500;
/// How often a reviewer's findings go back to the goal.
const MAX_RETURNED_REVIEWS: u32 = 2;

/// The time limit of a check or a set-up command, which may well build a whole project.
pub const USER_COMMAND_SECONDS: u64 = 1800;
/// The start may hang in the very way that the goal has mended. A run on it gets this many times as long as the result
/// took, and at least [`LEAST_SECONDS_FOR_START`].
const TIME_FOR_START: u64 = 10;
const LEAST_SECONDS_FOR_START: u64 = 120;

/// A run of a goal's check that is due.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DueCheck {
    /// Which files it runs on.
    pub purpose: Purpose,
    /// Whether no other check may run meanwhile, because it has failed beside others.
    pub is_alone: bool,
    /// The most seconds that it may take.
    pub time_limit: u64,
}

/// The part of a goal's state that its verdict is made from.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Verification {
    round: Option<Round>,
    baseline: Trial,
    runs: Vec<CheckRun>,
    /// The latest review. It stays in force until there is another, since a person's recheck pays for none.
    review: Option<Review>,
    returned_reviews: u32,
    was_told_of_tests: bool,
    was_told_of_baseline: bool,
    /// Whether a person or the landing queue has asked for the check again, and it has not ended.
    pub is_rechecking: bool,
    /// The commit that the landing queue wants the check run on, and what that has shown.
    merged: Option<(String, Trial)>,
    /// Whether the goal only waits: for its check's turn, or for the check of its start.
    pub(crate) is_waiting: bool,
}

/// The checks of one state of the goal's files.
#[derive(Debug, Clone, Default, PartialEq)]
struct Round {
    commit: Option<String>,
    survey: ChangeSurvey,
    unlike_checkpoints: BTreeMap<String, Option<BlobId>>,
    result: Trial,
    held_tests: Trial,
    new_tests: Trial,
    /// The whole output of a failed check of the result, until the model has been given it.
    untold_failure: Option<String>,
    awaits_review: bool,
    /// Whether there has been another claim since, which gets a round of its own.
    is_superseded: bool,
    /// Whether the goal's files have changed since, by the log.
    is_outdated: bool,
    /// The files that have changed since, by a look at the disk.
    edited: Vec<String>,
}

/// What the check has shown of one set of files.
#[derive(Debug, Clone, Default, PartialEq)]
struct Trial {
    latest: Option<CheckRun>,
    has_failed_beside_others: bool,
}

#[derive(Debug, Clone, PartialEq)]
struct Review {
    findings: Vec<Finding>,
    failure: Option<String>,
    was_returned: bool,
}

fn has_passed(run: &CheckRun) -> bool {
    run.outcome == Outcome::Ok
}

/// Whether the command ran, and failed. One that could not be run says nothing of the files.
fn has_failed(run: &CheckRun) -> bool {
    matches!(run.outcome, Outcome::Error | Outcome::TimedOut)
}

impl Trial {
    fn add(&mut self, run: CheckRun) {
        self.has_failed_beside_others |= has_failed(&run) && run.circumstances.beside_others;
        self.latest = Some(run);
    }

    /// Its run, unless that has failed beside others and so proves nothing yet. A start that hangs is not run again,
    /// since that would hold up every other check.
    fn settled(&self) -> Option<&CheckRun> {
        let hangs = |run: &CheckRun| (run.purpose, run.outcome) == (Purpose::Baseline, Outcome::TimedOut);
        self.latest.as_ref().filter(|run| !(has_failed(run) && run.circumstances.beside_others) || hangs(run))
    }

    fn due(&self, purpose: Purpose) -> Option<DueCheck> {
        self.settled().is_none().then_some(DueCheck {
            purpose,
            is_alone: self.latest.is_some(),
            time_limit: USER_COMMAND_SECONDS,
        })
    }

    fn is_flaky(&self) -> bool {
        self.has_failed_beside_others && self.latest.as_ref().is_some_and(has_passed)
    }

    fn tests(&self) -> Option<u32> {
        self.settled()?.circumstances.tests
    }
}

impl Round {
    fn has_changes(&self) -> bool {
        self.survey.has_new_tests || self.survey.has_other_changes || !self.survey.changed_tests.is_empty()
    }
}

impl Verification {
    /// Whether the files as they are must be surveyed, which starts a round.
    pub(crate) fn needs_round(&self) -> bool {
        self.round.as_ref().is_none_or(|round| round.is_superseded || round.is_outdated || !round.edited.is_empty())
    }

    /// The run of the check on the goal's start, unless what that shows is known.
    pub fn due_baseline(&self) -> Option<DueCheck> {
        self.baseline.due(Purpose::Baseline)
    }

    /// The commit that the landing queue is having the check run on.
    pub fn merged_commit(&self) -> Option<&String> {
        self.merged.as_ref().filter(|_| self.is_rechecking).map(|(commit, _)| commit)
    }

    pub(crate) fn due_merged_check(&self) -> Option<DueCheck> {
        self.merged.as_ref()?.1.due(Purpose::Merged)
    }

    /// The next run that the round needs.
    pub(crate) fn due_check(&self) -> Option<DueCheck> {
        let round = self.round.as_ref()?;
        let Some(result) = round.result.settled() else { return round.result.due(Purpose::Verify) };
        let seconds = result.circumstances.seconds.unwrap_or_default().saturating_mul(TIME_FOR_START);
        let on_start =
            |due| DueCheck { time_limit: seconds.clamp(LEAST_SECONDS_FOR_START, USER_COMMAND_SECONDS), ..due };
        if let Some(baseline) = self.due_baseline().filter(|_| round.has_changes()) {
            return Some(on_start(baseline));
        } else if !has_passed(result) {
            return None;
        } else if let Some(held) = round.held_tests.due(Purpose::HeldTests).filter(|_| self.needs_held_tests(round)) {
            return Some(held);
        }
        let is_due =
            round.survey.has_new_tests && round.survey.has_other_changes && self.objection_to_tests().is_none();
        // This run is meant to fail, and a night's checks would run one at a time if each such failure were doubted.
        let is_doubtful = |run: &CheckRun| run.outcome == Outcome::TimedOut || self.is_flaky();
        round
            .new_tests
            .due(Purpose::NewTests)
            .map(on_start)
            .filter(|_| is_due && round.new_tests.latest.as_ref().is_none_or(is_doubtful))
    }

    fn needs_held_tests(&self, round: &Round) -> bool {
        !round.survey.changed_tests.is_empty() || round.survey.has_new_tests && self.shortfall(&round.result).is_some()
    }

    /// Says so if fewer tests ran in `trial` than at the start. A runner that is made to exit early prints no count.
    fn shortfall(&self, trial: &Trial) -> Option<String> {
        let before = self.baseline.tests().filter(|count| *count > 0)?;
        match trial.tests() {
            Some(after) if after >= before => None,
            Some(after) => Some(format!("fewer tests ran than at the start: {after} of {before}")),
            None => Some(format!("the runner no longer says that it ran any tests, of which the start had {before}")),
        }
    }

    /// Why a check that has passed cannot be believed, with the run that shows it.
    pub(crate) fn objection_to_tests(&self) -> Option<(String, &CheckRun)> {
        let round = self.round.as_ref()?;
        let result = round.result.settled().filter(|run| has_passed(run))?;
        if !self.needs_held_tests(round) {
            return self.shortfall(&round.result).map(|why| (why, result));
        }
        let held = round.held_tests.settled()?;
        let what = match &round.survey.changed_tests[..] {
            [] => "the tests".into(),
            files => host_text::first_names(files),
        };
        let why = match held.outcome {
            Outcome::Ok => self.shortfall(&round.held_tests)?,
            Outcome::NotRun => format!("the check could not be run with {what} as at the start"),
            _ => format!("the check fails with {what} as at the start"),
        };
        Some((why, held))
    }

    /// What the model must be told of the start, unless it has been. It is told nothing of one that passes.
    pub(crate) fn baseline_notice(&self) -> Option<EventKind> {
        let run = self.baseline.settled().filter(|run| has_failed(run) && !self.was_told_of_baseline)?;
        Some(EventKind::notice(NoticeKind::RedBaseline, host_text::red_baseline(&run.output)))
    }

    /// What sends a claim back to the model although its check has passed.
    pub(crate) fn objection_notice(&self) -> Option<EventKind> {
        if let Some((why, run)) = self.objection_to_tests().filter(|_| !self.was_told_of_tests) {
            return Some(EventKind::notice(NoticeKind::TestsChanged, host_text::tests_changed(&why, &run.output)));
        }
        let review = self.review.as_ref().filter(|review| !review.was_returned && !self.awaits_review())?;
        let blocking: Vec<&Finding> = review.findings.iter().filter(|finding| finding.is_blocking()).collect();
        (!blocking.is_empty() && self.returned_reviews < MAX_RETURNED_REVIEWS)
            .then(|| EventKind::notice(NoticeKind::Findings, host_text::findings(&blocking)))
    }

    pub(crate) fn awaits_review(&self) -> bool {
        self.round.as_ref().is_some_and(|round| round.awaits_review)
    }

    /// The output of a failed check, once all is known that the model is to be told with it.
    pub(crate) fn take_untold_failure(&mut self) -> Option<String> {
        if self.due_check().is_some() { None } else { self.round.as_mut()?.untold_failure.take() }
    }

    /// Whether the check failed at the start, by a run that has been seen through.
    pub(crate) fn was_red_before(&self) -> bool {
        self.baseline.settled().is_some_and(has_failed)
    }

    /// The commit that the latest round belongs to.
    pub fn checked_commit(&self) -> Option<&str> {
        self.round.as_ref()?.commit.as_deref()
    }

    /// The files in place that have changed since the latest round, given those that are now `unlike_checkpoints`.
    pub fn edited_in_place(&self, now: &BTreeMap<String, Option<BlobId>>) -> Vec<String> {
        let Some(Round { unlike_checkpoints: then, .. }) = &self.round else { return Vec::new() };
        let paths = now.keys().chain(then.keys().filter(|path| !now.contains_key(*path)));
        paths.filter(|path| now.get(*path) != then.get(*path)).cloned().collect()
    }

    /// The event for a look at the disk that has found these files to differ from those checked, if that is news.
    pub fn edits_event(&self, files: Vec<String>) -> Option<EventKind> {
        let round = self.round.as_ref().filter(|round| round.result.latest.is_some() && !round.is_outdated)?;
        (round.edited != files).then_some(EventKind::EditsNoticed { files })
    }

    fn objection_of_review(&self) -> Option<String> {
        let review = self.review.as_ref()?;
        match (&review.failure, review.findings.iter().filter(|finding| finding.is_blocking()).count()) {
            (Some(why), _) => Some(format!("the review could not be made: {why}")),
            (None, 0) => None,
            (None, 1) => Some("the reviewer has a finding of priority 0 or 1".into()),
            (None, count) => Some(format!("the reviewer has {count} findings of priority 0 or 1")),
        }
    }

    /// The verdict, with the reason for one that needs any.
    pub fn verdict(&self) -> (Verdict, Option<String>) {
        let by_review = |otherwise| match self.objection_of_review() {
            _ if self.awaits_review() => (Verdict::Unchecked, None),
            Some(why) => (Verdict::ReviewFailed, Some(why)),
            None => (otherwise, None),
        };
        let Some((round, result)) = self.round.as_ref().and_then(|round| Some((round, round.result.settled()?))) else {
            return if self.runs.is_empty() { by_review(Verdict::Unchecked) } else { (Verdict::Unchecked, None) };
        };
        if !round.edited.is_empty() {
            (Verdict::Stale, Some(format!("these files have changed since the check: {}", round.edited.join(", "))))
        } else if round.is_outdated {
            (Verdict::Stale, Some("files have changed since the check".into()))
        } else if !has_passed(result) {
            (Verdict::Failed, None)
        } else if self.due_check().is_some_and(|due| due.purpose != Purpose::NewTests) {
            (Verdict::Unchecked, None)
        } else if let Some((why, _)) = self.objection_to_tests() {
            (Verdict::TestsChanged, Some(why))
        } else {
            by_review(Verdict::Verified)
        }
    }

    /// Whether the check, with the goal's tests, fails without its other changes.
    pub(crate) fn fails_before(&self) -> Option<bool> {
        let round = self.round.as_ref().filter(|round| !round.is_outdated && round.edited.is_empty())?;
        round.result.settled().filter(|run| has_passed(run))?;
        let run = match round.survey {
            ChangeSurvey { has_other_changes: false, .. } if round.has_changes() => return Some(false),
            ChangeSurvey { has_new_tests: true, .. } => round.new_tests.latest.as_ref()?,
            _ => self.baseline.settled()?,
        };
        if has_failed(run) {
            Some(true)
        } else {
            (has_passed(run) && !round.survey.has_tests_in_new_source).then_some(false)
        }
    }

    fn is_flaky(&self) -> bool {
        let of_round = self.round.iter().flat_map(|round| [&round.result, &round.held_tests, &round.new_tests]);
        of_round.chain([&self.baseline]).chain(self.merged.iter().map(|(_, trial)| trial)).any(Trial::is_flaky)
    }

    pub(crate) fn findings(&self) -> Vec<Finding> {
        self.review.as_ref().map(|review| review.findings.clone()).unwrap_or_default()
    }

    /// All that a view says of the checks.
    pub fn evidence(&self) -> Evidence {
        Evidence {
            reason: self.verdict().1,
            runs: self.runs.clone(),
            changed_tests: self.round.as_ref().map(|round| round.survey.changed_tests.clone()).unwrap_or_default(),
            tests_before: self.baseline.tests(),
            tests_after: self.round.as_ref().and_then(|round| round.result.tests()),
            flaky: self.is_flaky(),
        }
    }

    pub(crate) fn apply(&mut self, event: &EventKind, terms: &Terms) {
        match event {
            EventKind::UserMessage { .. } => (self.was_told_of_tests, self.returned_reviews) = (false, 0),
            EventKind::ChangesSurveyed { commit, survey, unlike_checkpoints } => {
                let awaits_review = terms.review && (!self.is_rechecking || self.awaits_review());
                self.round = Some(Round {
                    commit: commit.clone(),
                    survey: survey.clone(),
                    unlike_checkpoints: unlike_checkpoints.clone(),
                    awaits_review,
                    ..Round::default()
                });
            }
            EventKind::CheckAwaited => self.is_waiting = true,
            EventKind::CheckStarted { purpose, .. } => self.is_waiting = *purpose == Purpose::Baseline,
            EventKind::CheckFinished(result) if result.purpose.is_check() => self.add_run(result, terms),
            EventKind::ModelAsked { .. } | EventKind::DaemonRestarted { .. } => self.is_waiting = false,
            EventKind::RecheckRequested { merged } => {
                (self.is_rechecking, self.merged) = (true, merged.clone().map(|commit| (commit, Trial::default())));
                if merged.is_none() {
                    self.supersede_round();
                }
            }
            EventKind::RecheckFinished | EventKind::GoalChanged(_) => {
                (self.is_rechecking, self.is_waiting) = (false, false)
            }
            EventKind::EditsNoticed { files } => self.round.iter_mut().for_each(|round| round.edited.clone_from(files)),
            EventKind::ReviewFinished { findings, failure } => {
                self.review =
                    Some(Review { findings: findings.clone(), failure: failure.clone(), was_returned: false });
                self.round.iter_mut().for_each(|round| round.awaits_review = false);
            }
            EventKind::HostNotice { kind: NoticeKind::RedBaseline, .. } => self.was_told_of_baseline = true,
            EventKind::HostNotice { kind: NoticeKind::TestsChanged, .. } => self.was_told_of_tests = true,
            EventKind::HostNotice { kind: NoticeKind::Findings, .. } => {
                self.returned_reviews += 1;
                self.review.iter_mut().for_each(|review| review.was_returned = true);
            }
            EventKind::TermsChanged(new) if (&new.verify, &new.verify_in) != (&terms.verify, &terms.verify_in) => {
                // The runs so far are those of another command.
                (self.round, self.runs) = (None, Vec::new());
                self.forget_baseline();
            }
            EventKind::Escalated { .. } => {
                *self = Self {
                    baseline: std::mem::take(&mut self.baseline),
                    runs: std::mem::take(&mut self.runs),
                    ..Self::default()
                }
            }
            _ => {}
        }
    }

    fn add_run(&mut self, CheckResult { purpose, outcome, output, circumstances, facts }: &CheckResult, terms: &Terms) {
        self.is_waiting = false;
        if *outcome == Outcome::Interrupted {
            return;
        }
        let run = CheckRun {
            purpose: *purpose,
            command: terms.verify.clone().unwrap_or_default(),
            outcome: *outcome,
            exit_code: facts.exit_code,
            output: host_text::ending(output, KEPT_OUTPUT_BYTES).into(),
            circumstances: circumstances.clone(),
        };
        push_bounded(&mut self.runs, run.clone(), KEPT_RUNS);
        match (purpose, &mut self.round) {
            (Purpose::Baseline, _) => self.baseline.add(run),
            (Purpose::Merged, _) => self.merged.iter_mut().for_each(|(_, trial)| trial.add(run.clone())),
            (Purpose::HeldTests, Some(round)) => round.held_tests.add(run),
            (Purpose::NewTests, Some(round)) => round.new_tests.add(run),
            (Purpose::Verify, round) => {
                // Logs of store format 1 have no surveys, and there each run is a round of its own.
                round.take_if(|round| round.result.settled().is_some());
                let round = round.get_or_insert_default();
                round.untold_failure = (!has_passed(&run)).then(|| output.clone());
                round.result.add(run);
            }
            _ => {}
        }
    }

    /// The next claim needs a round of its own.
    pub(crate) fn supersede_round(&mut self) {
        self.round.iter_mut().for_each(|round| round.is_superseded = true);
    }

    pub(crate) fn note_changed_files(&mut self) {
        self.round.iter_mut().for_each(|round| round.is_outdated = true);
    }

    /// A round of store format 1 came before its commit, and takes the first that follows it as its own.
    pub(crate) fn note_tip(&mut self, tip: &str) {
        if let Some(round) = &mut self.round {
            round.is_outdated |= round.commit.get_or_insert_with(|| tip.into()) != tip;
        }
    }

    /// The files that were checked are now those of this commit, or have landed as it.
    pub(crate) fn rename_commit(&mut self, commit: &str) {
        self.round.iter_mut().for_each(|round| round.commit = Some(commit.into()));
    }

    pub(crate) fn forget_baseline(&mut self) {
        (self.baseline, self.was_told_of_baseline) = Default::default();
    }
}
