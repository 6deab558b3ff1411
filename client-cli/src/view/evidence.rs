//! A goal's verdict, and the evidence for it, in words.

use anstyle::Style;
use reasonix_proto::{
    Goal,
    event::{Outcome, Purpose},
    verdict::{CheckRun, Verdict},
};

use super::{DIM, GREEN, RED, YELLOW, text::one_line};

/// How many lines of a failed run's output are shown, from its end. A run that has passed shows its last.
const SHOWN_LINES: usize = 6;
const WIDTH: usize = 100;

pub fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Verified => "verified",
        Verdict::TestsChanged => "tests changed",
        Verdict::ReviewFailed => "review failed",
        Verdict::Failed => "check failed",
        Verdict::Stale => "stale",
        Verdict::Unchecked | Verdict::Unrecognised => "not verified",
    }
}

/// Whether the verdict is one that a person should look into.
pub fn needs_look(verdict: Verdict) -> bool {
    !matches!(verdict, Verdict::Verified | Verdict::Unchecked)
}

/// A line for each run of the check, with the end of its output below it. Runs that a later one on the same kind of
/// files has replaced show no output.
pub fn runs(goal: &Goal) -> Vec<String> {
    let mut lines = Vec::new();
    for (nth, run) in goal.evidence.runs.iter().enumerate() {
        lines.push(headline(run));
        if goal.evidence.is_latest_of_its_kind(nth) {
            let is_trouble = run.outcome != Outcome::Ok && !is_meant_to_fail(run);
            let trailer = run.exit_code.map(|code| format!("[exit {code}]"));
            let output = run.output.lines().filter(|line| !line.trim().is_empty() && Some(*line) != trailer.as_deref());
            let mut end: Vec<&str> = output.rev().take(if is_trouble { SHOWN_LINES } else { 1 }).collect();
            end.reverse();
            lines.extend(end.into_iter().map(|line| format!("  {DIM}{}{DIM:#}", one_line(line, WIDTH))));
        }
    }
    lines
}

fn is_meant_to_fail(run: &CheckRun) -> bool {
    matches!(run.purpose, Purpose::Baseline | Purpose::NewTests)
}

fn headline(run: &CheckRun) -> String {
    let style = match run.outcome {
        _ if is_meant_to_fail(run) => Style::new(),
        Outcome::Ok => GREEN,
        _ => RED,
    };
    let ending = run.exit_code.map_or_else(|| run.outcome.to_string().replace('_', " "), |code| format!("exit {code}"));
    let commit = run
        .circumstances
        .commit
        .iter()
        .map(|commit| format!(", at {}", one_line(commit.get(..8).unwrap_or(commit), 8)));
    let beside =
        (run.circumstances.beside_others && run.outcome != Outcome::Ok).then(|| ", beside other checks".into());
    format!("{style}{ending}{style:#} on {}{}", run.purpose.subject(), commit.chain(beside).collect::<String>())
}

/// What the runs show together.
pub fn conclusions(goal: &Goal) -> Vec<String> {
    let evidence = &goal.evidence;
    let warning = |text: &str| format!("{YELLOW}{}{YELLOW:#}", one_line(text, 400));
    let count = match (evidence.tests_before, evidence.tests_after) {
        (Some(before), Some(after)) => Some(format!("{before} ran before, {after} after")),
        (_, after) => after.map(|after| format!("{after} ran")),
    };
    let bite = goal.fails_before.map(|fails| {
        if fails {
            "the check fails without the goal's work".into()
        } else {
            warning("the check passes without the goal's work too")
        }
    });
    let changed = evidence.changed_tests.iter().take(3).map(|path| {
        let text = format!("it changed {path}");
        if goal.verdict == Verdict::Verified {
            format!("{}; the old version passes too", one_line(&text, WIDTH))
        } else {
            warning(&text)
        }
    });
    let more = evidence
        .changed_tests
        .len()
        .checked_sub(3)
        .filter(|more| *more > 0)
        .map(|more| format!("{DIM}… and {more} more{DIM:#}"));
    let flaky = evidence.flaky.then(|| warning("flaky: the check failed beside others, and passed alone"));
    count.into_iter().chain(bite).chain(changed).chain(more).chain(flaky).collect()
}
