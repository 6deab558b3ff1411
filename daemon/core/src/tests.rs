//! Every change of a goal's state, played through the real `decide` and `apply` with a fake clock.

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use reasonix_proto::{
    BlobId, Event, EventKind, Goal, Problem, QueueReason, SessionId, Standing, WaitReason,
    change::{Cause, FileChange, Version},
    event::*,
    goal::Terms,
    money::Money,
    review::{Worktree, WorktreeState},
};

use crate::{
    goal::{GoalTrigger, transition},
    price::OffPeak,
    queue::{GoalQueue, QueueLimits},
    *,
};

const QUEUED: [QueueReason; 4] = [QueueReason::Slot, QueueReason::Workspace, QueueReason::After, QueueReason::Time];
const WAITING: [WaitReason; 7] = {
    use WaitReason::*;
    [Input, Approval, Paused, Budget, Stalled, Provider, Storage]
};

#[test]
fn every_trigger_in_every_state() {
    use Standing::*;
    for (queued, held) in QUEUED.into_iter().flat_map(|from| QUEUED.map(|to| (from, to))) {
        for (waiting, blocked) in WAITING.into_iter().flat_map(|from| WAITING.map(|to| (from, to))) {
            let states = [Queued(queued), Active, Waiting(waiting), Completed, Abandoned];
            let (paused, requeued, blocks) =
                (Some(Waiting(WaitReason::Paused)), Some(Queued(QueueReason::Slot)), Some(Waiting(blocked)));
            for (trigger, expected) in [
                (GoalTrigger::Admit, [Some(Active), None, None, None, None]),
                (
                    GoalTrigger::Hold(held),
                    [Some(Queued(held)), (held == QueueReason::Time).then_some(Queued(held)), None, None, None],
                ),
                (GoalTrigger::Block(blocked), [blocks, blocks, None, None, None]),
                (GoalTrigger::Complete, [None, Some(Completed), None, None, None]),
                (GoalTrigger::GiveUp, [None, Some(Abandoned), None, None, None]),
                (GoalTrigger::Pause, [paused, paused, paused, None, None]),
                (GoalTrigger::Resume, [Some(Queued(queued)), Some(Active), requeued, None, None]),
                (GoalTrigger::Message, [Some(Queued(queued)), Some(Active), requeued, requeued, None]),
                (GoalTrigger::Cancel, [Some(Abandoned), Some(Abandoned), Some(Abandoned), None, None]),
            ] {
                assert_eq!(states.map(|from| transition(from, trigger)), expected, "{trigger:?}");
            }
        }
    }
}

pub(crate) fn origin(goal: Option<Terms>) -> Origin {
    Origin {
        workspace: "/work".into(),
        worktree: None,
        model: "m".into(),
        currency: Some("USD".into()),
        environment: BlobId(0),
        withheld: Vec::new(),
        added_folders: Vec::new(),
        authority: Default::default(),
        goal,
        parent: None,
        role: None,
    }
}

/// A goal, and the part of the daemon that has no I/O.
struct PlayedGoal {
    session: Session,
    log: Vec<Event>,
    inputs: DecisionInputs,
    predecessor: Option<Goal>,
}

impl PlayedGoal {
    /// The clock starts on a Friday at 00:30 UTC.
    fn new(id: u64, terms: Terms) -> Self {
        let time = "2026-12-25T00:30:00Z".parse().unwrap();
        let created = Event { seq: 1, time, kind: EventKind::SessionCreated(origin(Some(terms)).into()) };
        let inputs = DecisionInputs::at(time.to_zoned(TimeZone::UTC));
        let mut play = Self {
            session: Session::begin(SessionId(id), &created).unwrap(),
            log: vec![created],
            inputs,
            predecessor: None,
        };
        play.record(EventKind::UserMessage { text: "work".into(), images: Vec::new() });
        play
    }

    fn now(&self) -> Timestamp {
        self.inputs.now.timestamp()
    }

    fn pass(&mut self, minutes: i64) {
        self.inputs.now += SignedDuration::from_mins(minutes);
    }

    fn record(&mut self, kind: EventKind) {
        self.log.push(Event { seq: self.session.seq + 1, time: self.now(), kind });
        self.session.apply(self.log.last().unwrap());
        let stored: Vec<Event> = serde_json::from_str(&serde_json::to_string(&self.log).unwrap()).unwrap();
        assert_eq!(Session::replay(self.session.id, &stored).as_ref(), Some(&self.session));
    }

    fn command(&mut self, command: UserCommand) -> Result<(), Problem> {
        self.session.events_for(command)?.into_iter().for_each(|event| self.record(event));
        Ok(())
    }

    fn goal(&self) -> Goal {
        self.session.view().goal().unwrap().clone()
    }

    /// Goes on until the world must do something, and says what, and where the goal stands.
    fn run(&mut self) -> String {
        let next = loop {
            match decide(&self.session, &self.inputs) {
                NextStep::Record(event) => self.record(event),
                NextStep::AskQueue => {
                    let (trigger, why) = self
                        .session
                        .obstacle_to_start(&self.inputs, self.predecessor.as_slice())
                        .unwrap_or((GoalTrigger::Admit, Default::default()));
                    let Some(event) = self.session.goal.as_ref().unwrap().event_for(trigger, why) else {
                        break NextStep::AskQueue;
                    };
                    self.record(event);
                }
                next => break next,
            }
        };
        format!("{}: {}", self.goal().standing, format!("{next:?}").split('(').next().unwrap())
    }

    /// A step that takes a minute and costs a cent.
    #[track_caller]
    fn step(&mut self, claim: Option<ClaimedStatus>, changes_a_file: bool) {
        assert_eq!(self.run(), "active: AskModel");
        self.record(EventKind::ModelAsked { step: self.session.steps + 1, window: None });
        self.pass(1);
        let mut reply = Reply::default();
        reply.charge.cost = Some(Money { amount: 0.01, currency: "USD".into() });
        reply.calls.push(Call { name: "tool".into(), arguments: "{}".into(), ..Call::default() });
        self.session.mend_calls(&mut reply);
        let (call, output) = (reply.calls[0].id.clone(), self.session.steps.to_string());
        self.record(EventKind::ModelReplied(reply));
        claim.into_iter().for_each(|status| self.record(EventKind::GoalClaimed { status, summary: String::new() }));
        let after = Some(Version { content: BlobId(self.session.seq.into()), mode: 0 });
        let changes = Vec::from_iter(changes_a_file.then(|| FileChange {
            path: "a".into(),
            before: None,
            after,
            by: Cause::Tool,
            new_folders: 0,
        }));
        self.record(EventKind::CallFinished(CallResult {
            call,
            outcome: Outcome::Ok,
            output,
            facts: Facts { changes: changes.into(), ..Facts::default() },
        }));
    }

    #[track_caller]
    fn check(&mut self, outcome: Outcome) {
        if self.run() == "active: CommitWorktree" {
            self.record(commit_finished(None));
        }
        assert_eq!(self.run(), "active: SurveyChanges");
        self.record(EventKind::ChangesSurveyed {
            commit: None,
            survey: Default::default(),
            unlike_checkpoints: Default::default(),
        });
        assert_eq!(self.run(), "active: RunCheck");
        self.record(EventKind::CheckFinished(CheckResult::plain(Purpose::Verify, outcome, "log".into())));
    }

    fn fail(&mut self, fault: Fault) {
        let failure = Failure { fault, message: "down".into(), hint: String::new() };
        self.session.failure_events(failure, None, None, self.now()).into_iter().for_each(|event| self.record(event));
    }
}

const DONE: Option<ClaimedStatus> = Some(ClaimedStatus::Completed);

fn resume() -> UserCommand {
    UserCommand::Resume(Adjustment::default())
}

#[test]
fn a_claim_completes_a_goal_only_when_its_check_passes() {
    let mut play = PlayedGoal::new(1, Terms { verify: Some("test".into()), ..Terms::default() });
    for changes_a_file in [false, false, false, false, true, false, false, false] {
        play.step(DONE, changes_a_file);
        play.check(Outcome::Error);
    }
    play.step(DONE, false);
    play.check(Outcome::TimedOut);
    assert_eq!((play.run().as_str(), play.goal().verified), ("waiting (stalled): Rest", Some(false)));

    play.command(resume()).unwrap();
    play.step(DONE, true);
    play.check(Outcome::Ok);
    assert_eq!((play.run().as_str(), play.goal().verified), ("completed: Rest", Some(true)));
    assert_eq!(play.command(resume()).unwrap_err().message, "goal 1 is completed");

    play.command(UserCommand::Say("more".into(), Adjustment::default())).unwrap();
    play.step(DONE, true);
    assert_eq!((play.run().as_str(), play.goal().verified), ("active: SurveyChanges", Some(false)));
}

#[test]
fn each_budget_stops_the_next_request_until_it_is_raised() {
    for (terms, raised) in [
        (Terms { max_steps: 2, ..Terms::default() }, Adjustment { max_steps: Some(3), ..Adjustment::default() }),
        (
            Terms { budget: Some(0.015), ..Terms::default() },
            Adjustment { budget: Some(0.025), ..Adjustment::default() },
        ),
        (
            Terms { max_seconds: Some(90), ..Terms::default() },
            Adjustment { max_seconds: Some(150), ..Adjustment::default() },
        ),
    ] {
        let mut play = PlayedGoal::new(1, terms);
        play.step(None, false);
        // Neither a pause nor a daemon that was down counts as work.
        play.command(UserCommand::Stop(Stop::Interrupt)).unwrap();
        assert_eq!(play.run(), "waiting (paused): Rest");
        play.pass(600);
        play.command(resume()).unwrap();
        play.run();
        play.pass(600);
        play.record(EventKind::DaemonRestarted { crashed: true });
        play.step(None, false);
        assert_eq!(play.run(), "waiting (budget): Rest");
        assert!(play.command(resume()).is_err());
        play.command(UserCommand::Resume(raised)).unwrap();
        play.step(None, false);
        assert_eq!(play.run(), "waiting (budget): Rest");
    }
}

#[test]
fn the_days_budget_holds_a_goal_until_midnight() {
    let mut play = PlayedGoal::new(1, Terms::default());
    play.inputs.daily_budget = Some(DailyBudget { spent: Money { amount: 5.0, currency: "USD".into() }, limit: 5.0 });
    assert_eq!(play.run(), "waiting (budget): Sleep");
    play.pass(23 * 60);
    assert_eq!(play.run(), "waiting (budget): Sleep");
    play.pass(30);
    play.inputs.daily_budget = None;
    assert_eq!(play.run(), "active: AskModel");
}

#[test]
fn an_outage_is_retried_by_itself_and_a_bad_key_is_not() {
    let mut play = PlayedGoal::new(1, Terms::default());
    let mut seen = Vec::new();
    for _ in 0..12 {
        assert_eq!(play.run(), "active: AskModel");
        play.fail(Fault::Transient);
        seen.push(play.run());
        play.pass(1);
    }
    assert_eq!(seen, [vec!["active: Sleep"; 4], vec!["waiting (provider): Sleep"; 8]].concat());
    for fault in [Fault::Key, Fault::Balance] {
        play.run();
        play.fail(fault);
        play.run();
        play.pass(600);
        assert_eq!(play.run(), "waiting (provider): LookForProvider");
        play.command(resume()).unwrap();
    }
    play.run();
    play.fail(Fault::Transient);
    assert_eq!(play.run(), "active: Sleep", "a person's resume brings a full round of attempts");
}

#[test]
fn a_goal_waits_for_its_time_for_off_peak_hours_and_for_the_models_alarm() {
    let mut play =
        PlayedGoal::new(1, Terms { at: "2026-12-25T00:59:00Z".parse().ok(), off_peak: true, ..Terms::default() });
    play.inputs.off_peak = Some(OffPeak { factor: 0.5, peak_utc: vec!["Mon-Fri 01:00-04:00".parse().unwrap()] });
    assert_eq!(play.run(), "queued (time): AskQueue");
    play.pass(29);
    play.step(None, true);
    assert_eq!(play.run(), "queued (time): AskQueue");
    assert_eq!((play.goal().until, play.goal().holds_lease), ("2026-12-25T04:00:00Z".parse().ok(), true));
    play.pass(180);
    play.step(None, false);

    play.record(EventKind::AlarmSet { until: play.now() + SignedDuration::from_hours(1) });
    assert_eq!(play.run(), "queued (time): AskQueue");
    play.command(UserCommand::Say("now".into(), Adjustment::default())).unwrap();
    assert_eq!(play.run(), "active: AskModel");
}

#[test]
fn a_goal_follows_one_that_completes_and_asks_about_one_that_does_not() {
    for (status, expected) in
        [(ClaimedStatus::Completed, "active: AskModel"), (ClaimedStatus::Abandoned, "waiting (input): Rest")]
    {
        let (mut first, mut second) = (
            PlayedGoal::new(1, Terms::default()),
            PlayedGoal::new(2, Terms { after: Some(SessionId(1)), ..Terms::default() }),
        );
        second.predecessor = Some(first.goal());
        assert_eq!(second.run(), "queued (after): AskQueue");
        second.command(UserCommand::Stop(Stop::Interrupt)).unwrap();
        second.run();
        second.command(resume()).unwrap();
        assert_eq!(second.run(), "queued (after): AskQueue");
        first.step(Some(status), false);
        first.run();
        second.predecessor = Some(first.goal());
        assert_eq!(second.run(), expected);
        second.command(resume()).unwrap();
        assert_eq!(second.run(), "active: AskModel");
    }
}

#[test]
fn a_repeating_goal_is_followed_by_one_more_unless_it_is_cancelled() {
    let terms = Terms { every: Some("1h".into()), at: "2026-12-25T00:00:00Z".parse().ok(), ..Terms::default() };
    let mut play = PlayedGoal::new(1, terms.clone());
    // Five runs were missed, and this one makes up for them all.
    play.pass(300);
    play.step(DONE, false);
    assert_eq!(play.run(), "completed: QueueNextRun");
    let NextStep::QueueNextRun(next) = decide(&play.session, &play.inputs) else { unreachable!() };
    assert_eq!((next.at, next.follows), ("2026-12-25T06:00:00Z".parse().ok(), Some(SessionId(1))));
    play.record(EventKind::GoalRepeated { next: SessionId(2) });
    assert_eq!(play.run(), "completed: Rest");

    let mut cancelled = PlayedGoal::new(1, terms);
    cancelled.command(UserCommand::Stop(Stop::Cancel)).unwrap();
    assert_eq!(cancelled.run(), "abandoned: Rest");
}

#[test]
fn the_queue_goes_by_priority_then_age_whoever_asks_first() {
    let mut queue = GoalQueue::default();
    let plays = [(1, 0), (2, 5), (3, 0), (4, -1)]
        .map(|(id, priority)| PlayedGoal::new(id, Terms { priority, worktree: true, ..Terms::default() }));
    plays.iter().for_each(|play| assert!(queue.update(&play.goal())));
    let limits = QueueLimits { max_active: 2, now: plays[0].now(), money_left: &|_| None };
    assert_eq!(queue.due_goals(&limits).ids, [SessionId(2), SessionId(1)]);
    let admitted = [4, 3, 1, 2].map(|id| queue.admit(SessionId(id), &limits).0 == GoalTrigger::Admit);
    assert_eq!(admitted, [false, false, true, true]);
}

fn worktree(state: WorktreeState) -> Worktree {
    let commit = || "a".to_owned();
    Worktree {
        path: "/tree".into(),
        branch: "rx/1".into(),
        git_dir: "/git".into(),
        base: commit(),
        tip: commit(),
        applied: commit(),
        state,
        uncommitted: None,
        ignored: Vec::new(),
        first_attempt: None,
        landed: None,
    }
}

fn goal_with_worktree(terms: Terms) -> PlayedGoal {
    let mut play = PlayedGoal::new(1, Terms { worktree: true, ..terms });
    assert_eq!(play.run(), "active: PrepareWorktree");
    play.record(EventKind::WorktreeChanged(worktree(WorktreeState::Ready)));
    play
}

fn commit_finished(failure: Option<&str>) -> EventKind {
    EventKind::WorktreeCommitFinished { failure: failure.map(String::from) }
}

#[test]
fn a_goal_ends_only_after_its_hooks_and_its_commit_each_time() {
    let mut play = goal_with_worktree(Terms { verify: Some("test".into()), ..Terms::default() });
    play.inputs.has_stop_hooks = true;
    assert_eq!(play.run(), "active: RunCheck");
    play.record(EventKind::CheckFinished(CheckResult::plain(Purpose::Baseline, Outcome::Ok, String::new())));
    for _ in 0..2 {
        play.step(DONE, true);
        play.check(Outcome::Ok);
        assert_eq!(play.run(), "active: RunStopHooks");
        play.record(EventKind::StopHooksFinished);
        play.record(EventKind::DaemonRestarted { crashed: true });
        assert_eq!(play.run(), "active: CommitWorktree");
        play.record(commit_finished(None));
        assert_eq!(play.run(), "completed: Rest");
        play.command(UserCommand::Say("more".into(), Adjustment::default())).unwrap();
    }
}

#[test]
fn a_commit_that_fails_keeps_a_goal_from_completing_but_not_from_being_cancelled() {
    let mut play = goal_with_worktree(Terms::default());
    play.step(DONE, true);
    assert_eq!(play.run(), "active: CommitWorktree");
    play.record(commit_finished(Some("the index is locked")));
    assert_eq!(play.run(), "waiting (stalled): Rest");
    assert_eq!(play.goal().detail.unwrap(), "its work could not be committed: the index is locked");

    play.command(UserCommand::Stop(Stop::Cancel)).unwrap();
    assert_eq!(play.run(), "waiting (stalled): CommitWorktree");
    play.record(commit_finished(Some("the index is locked")));
    assert_eq!(play.run(), "abandoned: Rest");
}

#[test]
fn a_worktree_is_put_right_before_the_model_is_asked() {
    for (state, condition, expected) in [
        (WorktreeState::Ready, WorktreeCondition::Sound, "active: AskModel"),
        (WorktreeState::Ready, WorktreeCondition::Suspect, "active: MendWorktree"),
        (WorktreeState::Ready, WorktreeCondition::Unfit, "active: RefitWorktree"),
        (WorktreeState::Ready, WorktreeCondition::RepositoryMissing, "waiting (stalled): Rest"),
        (WorktreeState::Making, WorktreeCondition::Sound, "active: PrepareWorktree"),
        (WorktreeState::Fresh, WorktreeCondition::Suspect, "active: PrepareWorktree"),
    ] {
        let mut play = goal_with_worktree(Terms { setup: Some("make".into()), ..Terms::default() });
        play.record(EventKind::WorktreeChanged(worktree(state)));
        play.inputs.worktree = condition;
        assert_eq!(play.run(), expected, "{state:?}, {condition:?}");
    }
}

#[test]
fn a_removal_that_was_cut_short_is_finished_and_one_that_failed_is_not() {
    let mut play = goal_with_worktree(Terms::default());
    play.command(UserCommand::Stop(Stop::Interrupt)).unwrap();
    play.run();
    let removed = EventKind::WorktreeChanged(worktree(WorktreeState::Discarded));
    for end in [EventKind::WorktreeRemovalFailed { why: "it is busy".into() }, removed] {
        play.record(EventKind::WorktreeRemovalStarted { state: WorktreeState::Discarded });
        assert_eq!(play.run(), "waiting (paused): RemoveWorktree");
        play.record(end);
        assert_eq!(play.run(), "waiting (paused): Rest");
    }
}

#[test]
fn no_request_is_sent_without_a_folder_or_room_on_the_disk() {
    let mut play = PlayedGoal::new(1, Terms::default());
    play.inputs.is_disk_full = true;
    assert_eq!(play.run(), "active: WaitForDisk");
    play.inputs.is_folder_missing = true;
    assert_eq!(play.run(), "active: ReportMissingFolder");
}

#[test]
fn only_a_goal_that_lacks_its_provider_or_its_key_keeps_looking_for_one() {
    for (fault, expected) in
        [(Fault::Unconfigured, "LookForProvider"), (Fault::Key, "LookForProvider"), (Fault::Fatal, "Rest")]
    {
        let mut play = PlayedGoal::new(1, Terms::default());
        play.run();
        play.fail(fault);
        assert_eq!(play.run(), format!("waiting (provider): {expected}"));
    }
}
