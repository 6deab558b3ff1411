//! A goal's way to a branch, and what has become of its changes, in words.

use reasonix_proto::{
    Goal,
    landing::{ChangesOutcome, Landing, LandingReport, LandingResult, LandingStage},
};

use super::text::one_line;

pub fn result(report: &LandingReport) -> String {
    let branch = one_line(report.branch.as_deref().unwrap_or("its branch"), 80);
    match report.result {
        LandingResult::Landed => {
            format!("landed on {branch} as {:.8}", one_line(report.commit.as_deref().unwrap_or_default(), 80))
        }
        LandingResult::Proposed => format!("proposed in {}", one_line(report.url.as_deref().unwrap_or_default(), 400)),
        LandingResult::WouldLand => format!("would land on {branch}"),
        LandingResult::Empty => "has no changes".into(),
        LandingResult::Queued => format!("queued for {branch}"),
        LandingResult::Returned => "handed back".into(),
        LandingResult::Left | LandingResult::Unrecognised => "not landed".into(),
    }
}

/// What has become of a worktree goal's changes, in a word or two. `None` while they only wait for a person.
pub fn outcome(goal: &Goal) -> Option<&'static str> {
    match (goal.landing.as_ref().map(|landing| landing.stage), goal.outcome) {
        (Some(LandingStage::Queued), _) => Some("landing"),
        (Some(LandingStage::Returned), _) => Some("handed back"),
        (_, Some(ChangesOutcome::Landed)) => Some("landed"),
        (_, Some(ChangesOutcome::Applied)) if goal.terms.worktree => Some("applied"),
        (_, Some(ChangesOutcome::Discarded)) => Some("discarded"),
        (Some(LandingStage::Stopped), _) => Some("not landed"),
        _ => goal.pull_request.as_ref().map(|_| "proposed"),
    }
}

/// Where a goal stands on its way to a branch, in a line.
pub fn progress(goal: &Goal) -> Option<String> {
    let landed = goal.checkout.as_ref().and_then(|worktree| worktree.landed.as_ref());
    let line = match (&goal.landing, landed, &goal.pull_request) {
        (Some(Landing { branch, stage, detail, .. }), ..) => match (stage, detail.as_deref().unwrap_or_default()) {
            (LandingStage::Wanted, _) => format!("it lands on {branch} once it is verified"),
            (LandingStage::Queued, _) => format!("it is in the queue for {branch}"),
            (LandingStage::Returned, why) => format!("it was handed back, because {why}"),
            (LandingStage::Stopped | LandingStage::Unrecognised, why) => {
                format!("it has not landed on {branch}: {why}")
            }
        },
        (_, Some(landed), _) => format!("it has landed on {} as {:.8}", landed.branch, landed.commit),
        (.., request) => format!("it is proposed in {}", request.as_ref()?.url),
    };
    Some(one_line(&line, 1000))
}
