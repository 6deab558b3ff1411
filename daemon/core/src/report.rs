//! Sorts goals by what a person should do about each.

use std::collections::BTreeMap;

use reasonix_proto::{
    Goal, Standing, WaitReason,
    attention::AttentionReason,
    authority::RequestKind,
    landing::{ChangesOutcome, LandingStage},
    money::Money,
    report::{FailureCause, Report, ReportedGoal},
    verdict::Verdict,
};

use crate::{host_text::abridge, landing::message::subject};

const MAX_REASON_BYTES: usize = 300;
/// A command that is to be typed names at most this many goals.
const MAX_IDS_IN_COMMAND: usize = 12;

/// The lists of a [`Report`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Section {
    NeedsAnswer,
    NeedsLook,
    Ready,
    Landed,
    Failed,
    Unfinished,
    Closed,
}

/// The report on `goals`, which are in order of id. `group` is the group that they are all of, if one was asked for.
pub fn report_on(goals: &[Goal], group: Option<&str>) -> Report {
    let mut report = Report::default();
    let mut failures: BTreeMap<String, FailureCause> = BTreeMap::new();
    let mut spent: BTreeMap<&str, f64> = BTreeMap::new();
    for goal in goals {
        if let Some(cost) = &goal.overview.spend.cost {
            *spent.entry(&cost.currency).or_default() += cost.amount;
        }
        report.unpriced_requests += goal.overview.spend.unpriced;
        let (section, why) = section_of(goal);
        let why = why.map(|why| one_line(&why));
        let entry = ReportedGoal { id: goal.overview.id, subject: subject(&goal.objective), why };
        match section {
            Section::NeedsAnswer => report.needs_answer.push(entry),
            Section::NeedsLook => report.needs_look.push(entry),
            Section::Ready => report.ready.push(entry),
            Section::Landed => report.landed.push(entry),
            Section::Unfinished => report.unfinished.push(entry),
            Section::Closed => report.closed.push(entry),
            Section::Failed => {
                let cause = one_line(goal.detail.as_deref().unwrap_or("it has stopped"));
                let retry = || format!("`rx goal retry {}` starts it afresh.", entry.id);
                let hint = Some(goal.hint.clone().unwrap_or_else(retry));
                // Causes that differ only in their figures are alike.
                let kind = cause.replace(|c: char| c.is_ascii_digit(), "");
                failures.entry(kind).or_insert(FailureCause { cause, hint, goals: Vec::new() }).goals.push(entry);
            }
        }
    }
    report.failed = failures.into_values().collect();
    report.failed.sort_by_key(|failure| (std::cmp::Reverse(failure.goals.len()), failure.goals[0].id));
    let divided_by = |count: usize| {
        let share =
            |(currency, amount): (&&str, &f64)| Money { amount: amount / count as f64, currency: (*currency).into() };
        spent.iter().map(share).collect()
    };
    report.spent = divided_by(1);
    if !report.landed.is_empty() {
        report.spent_per_landed_goal = divided_by(report.landed.len());
    }
    report.next_command = next_command(&report, goals, group);
    report
}

fn one_line(text: &str) -> String {
    abridge(text, MAX_REASON_BYTES).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn section_of(goal: &Goal) -> (Section, Option<String>) {
    let stage = goal.landing.as_ref().map(|landing| landing.stage);
    let said = |words: &str| Some(words.to_owned());
    match (goal.standing, goal.overview.attention, goal.outcome) {
        (_, Some(AttentionReason::Approval | AttentionReason::Plan | AttentionReason::Input), _) => {
            (Section::NeedsAnswer, goal.detail.clone())
        }
        _ if stage == Some(LandingStage::Queued) => (Section::Unfinished, said("in the landing queue")),
        (Standing::Waiting(_) | Standing::Unrecognised, Some(_), _) => (Section::Failed, goal.detail.clone()),
        (Standing::Waiting(WaitReason::Paused), ..) => (Section::Unfinished, said("paused")),
        (standing, ..) if !standing.has_ended() => (Section::Unfinished, Some(standing.to_string())),
        (_, _, Some(ChangesOutcome::Landed)) => (Section::Landed, landing_place(goal)),
        (_, None, _) if goal.retried_as.is_some() => {
            (Section::Closed, goal.retried_as.map(|next| format!("retried as goal {next}")))
        }
        (_, _, Some(ChangesOutcome::Discarded)) => (Section::Closed, said("discarded")),
        (Standing::Abandoned, None, _) if goal.was_cancelled => (Section::Closed, said("cancelled")),
        (Standing::Abandoned, ..) if goal.was_cancelled => {
            (Section::NeedsLook, said("it was cancelled, and has changes"))
        }
        (Standing::Abandoned, ..) => {
            (Section::Failed, goal.summary.as_ref().map(|summary| format!("the model says: {summary}")))
        }
        (_, _, None) => (Section::Closed, said("it changed nothing")),
        (_, None, Some(ChangesOutcome::Pending)) if goal.pull_request.is_some() => {
            (Section::Closed, goal.pull_request.as_ref().map(|request| request.url.clone()))
        }
        // What a goal has written in place was applied by nobody's choice.
        (_, _, Some(ChangesOutcome::Applied)) if goal.terms.worktree || goal.verdict == Verdict::Verified => {
            (Section::Closed, said("applied to your files"))
        }
        _ if goal.verdict != Verdict::Verified => (Section::NeedsLook, Some(doubt_about(goal))),
        _ if stage == Some(LandingStage::Stopped) => {
            let why = goal.landing.as_ref().and_then(|landing| landing.detail.as_deref()).unwrap_or_default();
            (Section::NeedsLook, Some(format!("it did not land: {why}")))
        }
        _ => (Section::Ready, remarks_on(goal)),
    }
}

fn landing_place(goal: &Goal) -> Option<String> {
    let work = goal.checkout.as_ref()?.landed.as_ref()?;
    Some(format!("{} on {}", work.commit.get(..8)?, work.branch))
}

/// Why a completed goal is not verified.
fn doubt_about(goal: &Goal) -> String {
    let in_general = match goal.verdict {
        Verdict::Unchecked => "it has no check",
        Verdict::Failed => "its check fails",
        _ => "it is not verified",
    };
    goal.evidence.reason.clone().unwrap_or(in_general.into())
}

/// What a person may want to know of a verified goal before it lands.
fn remarks_on(goal: &Goal) -> Option<String> {
    let tally = &goal.overview.tally;
    let remarks = [
        (goal.fails_before == Some(false), "its check passes without its change too"),
        (goal.evidence.flaky, "its check is flaky"),
        (!goal.findings.is_empty(), "its reviewer has minor findings"),
        (!tally.refused.is_empty(), "some of its calls were refused"),
        (!tally.unknown.is_empty(), "a crash cut one of its commands short"),
    ];
    let true_ones: Vec<&str> = remarks.into_iter().filter(|(holds, _)| *holds).map(|(_, words)| words).collect();
    (!true_ones.is_empty()).then(|| true_ones.join("; "))
}

/// Answers come first, since those goals go on working while the rest is seen to. Landing takes one command.
fn next_command(report: &Report, goals: &[Goal], group: Option<&str>) -> Option<String> {
    let goal_of = |entry: &ReportedGoal| goals.iter().find(|goal| goal.overview.id == entry.id);
    if let Some(goal) = report.needs_answer.first().and_then(goal_of) {
        return Some(match &goal.overview.request {
            Some(request) if request.kind == RequestKind::Question => format!("rx say {} \"…\"", request.session),
            Some(_) => "rx inbox".into(),
            None => format!("rx goal show {}", goal.overview.id),
        });
    }
    if !report.ready.is_empty() {
        // A name that a shell would take apart is not put in a command.
        let is_plain =
            |name: &&str| name.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c)) && !name.starts_with('-');
        let targets = match group.filter(is_plain) {
            Some(name) => format!("--group {name}"),
            None if group.is_none() && report.ready.len() > MAX_IDS_IN_COMMAND => "--all".into(),
            None => report.ready.iter().map(|entry| entry.id.to_string()).collect::<Vec<_>>().join(" "),
        };
        return Some(format!("rx goal land {targets} --wait"));
    }
    let first_failed = || Some(format!("rx goal show {}", report.failed.first()?.goals[0].id));
    report.needs_look.first().map(|entry| format!("rx goal diff {}", entry.id)).or_else(first_failed)
}
